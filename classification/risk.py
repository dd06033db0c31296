"""Reads stored registration risk, for the classifier and for records, which have it before any scan."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from classification.classifiers.abuse_registration_risk import SIGNAL, judge
from classification.inputs import Risk, RiskReason
from classification.models import RiskScore
from classification.policy import current_thresholds
from classification.results import Missing
from classification.signals import AbusePolicy
from scans.limits import cutoffs
from scans.models import Domain, Registration
from scans.models.domains import NEW_FOR

LABEL = "abuse.registration_risk"
FLAGGED = "abuse.flagged"
NOT_SCORED = Missing("only new registrations are scored", absent=True)
_NOT_NEW = Risk(0.0, (RiskReason("It was registered over 30 days ago, and only new names are scored.", False),))
FILTERED = (LABEL, FLAGGED)  # a domain may have these with no profile


def scored() -> QuerySet[RiskScore]:
    return RiskScore.objects.filter(scored_at__gte=cutoffs()["web"], score__isnull=False)


def decoded(score: float | None, reasons: list[Any]) -> Risk:
    return Risk(score or 0.0, tuple(RiskReason(*reason) for reason in reasons))


def load(domains: Sequence[Domain]) -> dict[int, Risk]:
    """Gives the risk by domain id. An old name with a known holder has none, which takes no row to say."""
    rows = scored().filter(domain__in=domains)
    found = {pk: decoded(score, reasons) for pk, score, reasons in rows.values_list("pk", "score", "reasons")}
    new_since = timezone.now() - NEW_FOR
    old = [each for each in domains if each.registered_at and each.registered_at < new_since]
    with_holder = {each.pk for each in old if each.contact}
    with_holder.update(Registration.objects.filter(domain__in=old).values_list("pk", flat=True))
    return dict.fromkeys(with_holder, _NOT_NEW) | found


def labels_of(risk: Risk, policy: AbusePolicy, with_restricted: bool) -> dict[str, Any]:
    result = judge(risk, policy)
    reasons = [reason.text for reason in risk.reasons] if with_restricted else result.reasons
    return {LABEL: result.fired, f"{LABEL}_score": result.score, f"{LABEL}_reasons": reasons}


def latest_labels(domains: Sequence[Domain], *, with_restricted: bool = False) -> dict[int, dict[str, Any]]:
    """Gives by domain id the labels that go over its profile's, which has the risk only from the next scan on."""
    if not (risks := load(domains)):
        return {}
    policy = AbusePolicy(current_thresholds(), ())
    found = {pk: labels_of(risk, policy, with_restricted) for pk, risk in risks.items()}
    return {pk: labels | {FLAGGED: True} if labels[LABEL] else labels for pk, labels in found.items()}


def with_scores(name: str, values: Sequence[Any], by_profile: Q) -> Q:
    """Corrects a filter on the values of a profile's label, so that it agrees with `latest_labels`."""
    if name not in FILTERED:
        return by_profile
    threshold = current_thresholds()[SIGNAL]
    risky = scored().filter(score__gte=threshold).values("pk")
    overruled = scored().values("pk") if name == LABEL else risky
    by_profile &= ~Q(Exists(overruled.filter(pk=OuterRef("pk"))))
    if any(value is True for value in values):  # these are few, and an OR would keep their indexes from being used
        by_profile = Q(pk__in=Domain.objects.filter(by_profile).order_by().values("pk").union(risky, all=True))
    if name == LABEL and any(value is False for value in values):
        return by_profile | Q(Exists(overruled.filter(pk=OuterRef("pk"), score__lt=threshold)))
    return by_profile
