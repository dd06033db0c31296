"""Reads stored registration risk, for the classifier and for records, which have it before any scan."""

from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from classification.classifiers.abuse_registration_risk import judge
from classification.inputs import Risk, RiskReason
from classification.models import RiskScore
from classification.results import Missing
from classification.signals import AbusePolicy
from scans.limits import cutoffs
from scans.models import Domain, Registration
from scans.models.domains import NEW_FOR

LABEL = "abuse.registration_risk"
FLAGGED = "abuse.flagged"
NOT_SCORED = Missing("only new registrations are scored", absent=True)
_NOT_NEW = Risk(0.0, (RiskReason("It was registered over 30 days ago, and only new names are scored.", False),))


def load(domains: Sequence[Domain]) -> dict[int, Risk]:
    """Gives the risk by domain id. An old name with a known holder has none, which takes no row to say."""
    rows = RiskScore.objects.filter(domain__in=domains, scored_at__gte=cutoffs()["web"])
    found = {
        pk: Risk(score, tuple(RiskReason(*reason) for reason in reasons))
        for pk, score, reasons in rows.values_list("pk", "score", "reasons")
        if score is not None
    }
    new_since = timezone.now() - NEW_FOR
    old = [each for each in domains if each.registered_at and each.registered_at < new_since]
    with_holder = {each.pk for each in old if each.contact}
    with_holder.update(Registration.objects.filter(domain__in=old).values_list("pk", flat=True))
    return dict.fromkeys(with_holder, _NOT_NEW) | found


def labels_of(risk: Risk, policy: AbusePolicy, with_restricted: bool) -> dict[str, Any]:
    result = judge(risk, policy)
    reasons = [reason.text for reason in risk.reasons] if with_restricted else result.reasons
    return {LABEL: result.fired, f"{LABEL}_score": result.score, f"{LABEL}_reasons": reasons}
