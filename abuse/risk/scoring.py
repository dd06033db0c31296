"""Scores stored registrations, and opens a case for a risky one.

Whatever may change a score only marks the name as pending. So an import that is killed half way loses no score.
"""

import logging
from collections.abc import Collection, Iterable
from typing import Any

from django.db import transaction
from django.utils import timezone

from abuse import cases
from abuse.lifecycle import lock_domains
from abuse.models import Case
from abuse.risk import candidates
from abuse.risk.background import Background
from abuse.risk.weights import assess, current_weights
from classification.classifiers.abuse_registration_risk import SIGNAL, judge
from classification.models import RiskScore
from classification.policy import current_policy
from core import bulk
from core.alarms import clear_alarm, raise_alarm

log = logging.getLogger(__name__)

BATCH = 1000  # names in one transaction
_ALARM = "scoring registrations"


def mark_pending(domain_ids: Iterable[int], **_: Any) -> None:
    now = timezone.now()
    rows = ((pk, now, now, (), True) for pk in sorted(domain_ids))
    columns = ["domain", "added_at", "scored_at", "reasons", "pending"]
    bulk.insert(RiskScore, columns, rows, "(domain_id) DO UPDATE SET pending = true")


def score_again(domain_ids: Collection[int]) -> None:
    """Scores these domains now, whatever their age."""
    mark_pending(domain_ids)
    for batch in bulk.chunks(sorted(domain_ids), BATCH):
        _score(batch)


def score_pending(**_: Any) -> None:
    """Scores all that waits for it. A fault raises an alarm and is not passed on, since the import itself is done."""
    pending = RiskScore.objects.filter(pending=True).order_by("pk").values_list("pk", flat=True)
    last_id = 0
    has_failed = False
    while batch := list(pending.filter(pk__gt=last_id)[:BATCH]):
        last_id = batch[-1]
        try:
            _score(batch)
        except Exception:
            log.exception("scoring registrations failed")
            has_failed = True
    if has_failed:
        raise_alarm(_ALARM, "Some registrations could not be scored, and are tried again. The log has the cause.")
    else:
        clear_alarm(_ALARM)


@transaction.atomic
def _score(domain_ids: list[int]) -> None:
    domains = {domain.pk: domain for domain in lock_domains(domain_ids)}
    _leave_decided(domain_ids)
    # Locked, so that a name which is marked again meanwhile stays pending. One that was erased has no row.
    rows = RiskScore.objects.filter(pk__in=domain_ids, pending=True).order_by("pk").select_for_update()
    now = timezone.now()
    batch = candidates.stored(list(rows.values_list("pk", flat=True)), now)
    policy = current_policy()
    background = Background(batch, policy)
    weights = current_weights()
    risks = {each.domain_id or 0: assess(each, background, weights) for each in batch}
    scored = [(pk, now, risk.score, risk.reasons, False) for pk, risk in risks.items()]
    bulk.update(RiskScore, ["scored_at", "score", "reasons", "pending"], scored)
    for pk, risk in risks.items():
        result = judge(risk, policy)
        if result.fired and domains[pk].active:
            cases.raise_signal(domains[pk], SIGNAL, reasons=result.reasons or (), score=result.score)


def _leave_decided(domain_ids: list[int]) -> None:
    """Lets a name with a verdict keep its score. A late signal would only put it before the analysts again."""
    decided = Case.objects.filter(domain__in=domain_ids, former_holder=False).exclude(verdict="")
    RiskScore.objects.filter(pk__in=decided.values("domain"), score__isnull=False).update(pending=False)


def forget(domain_ids: Collection[int], **_: Any) -> None:
    """Drops the scores of names that have a new holder."""
    RiskScore.objects.filter(pk__in=domain_ids).delete()
