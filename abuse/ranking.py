"""Works out what leads a case, its place in the queue and its deadline."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from abuse.models import Case, CaseSignal
from abuse.models.cases import Abuse, Origin, Verdict
from classification.signals import RELATED, REPORTED, abuse_signals

_NEW_REGISTRATION = timedelta(days=30)
_BONUS = 10


@dataclass(frozen=True, slots=True)
class Urgency:
    rank_weight: int
    deadline_days: int


def _urgency(name: str) -> Urgency:
    if signal := abuse_signals().get(name):
        return Urgency(signal.rank_weight, signal.deadline_days)
    if name == REPORTED:
        return Urgency(rank_weight=60, deadline_days=1)
    return Urgency(rank_weight=25, deadline_days=7)  # a related domain, a rule, or a plug-in that was removed


def _weight(signal: CaseSignal) -> int:
    return round(_urgency(signal.name).rank_weight * (1 if signal.score is None else signal.score))


def leading_first(signals: Sequence[CaseSignal]) -> list[CaseSignal]:
    """Sorts signals by how much they say of the incident. A report says only that there is one."""

    def order(signal: CaseSignal) -> tuple[bool, bool, int, str]:
        is_dismissed = signal.verdict == Verdict.DISMISSED
        return is_dismissed, signal.name in (REPORTED, RELATED), -_weight(signal), signal.name

    return sorted(signals, key=order)


def usual_abuse(signals: Sequence[CaseSignal]) -> str:
    """Returns the kind of abuse that a case is confirmed as, unless the analyst chooses another."""
    kinds = [signal.abuse for signal in leading_first(signals) if signal.abuse not in ("", Abuse.OTHER)]
    # A name like a brand's says less than what a report says is done with it.
    return min(kinds, key=lambda kind: kind == Abuse.IMPERSONATION, default=Abuse.OTHER)


def deadline_for(name: str) -> datetime:
    return timezone.now() + timedelta(days=_urgency(name).deadline_days)


def rank_of(case: Case, signals: Sequence[CaseSignal], is_much_visited: bool) -> int:
    """Ranks a case by its weightiest signal. A second ground and a new, malicious or much-visited name add to that."""
    rank = max(map(_weight, signals), default=0)
    if len(signals) > 1:
        rank += _BONUS
    registered_at = case.domain.registered_at or case.domain.redelegated_at or case.domain.new_at
    if registered_at and timezone.now() - registered_at < _NEW_REGISTRATION:
        rank += _BONUS
    if case.origin == Origin.MALICIOUS:
        rank += _BONUS
    if is_much_visited:
        rank += _BONUS
    return rank
