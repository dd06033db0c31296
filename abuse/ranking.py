"""Works out a case's place in the queue and its deadline."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from abuse.models import Case
from abuse.models.cases import Origin
from classification.signals import REPORTED, abuse_signals
from scans.models import Domain

_NEW_REGISTRATION = timedelta(days=30)
_BONUS = 10


@dataclass(frozen=True, slots=True)
class Urgency:
    rank_weight: int
    deadline_days: int


def _urgency(problem: str) -> Urgency:
    if signal := abuse_signals().get(problem):
        return Urgency(signal.rank_weight, signal.deadline_days)
    if problem == REPORTED:
        return Urgency(rank_weight=60, deadline_days=1)
    return Urgency(rank_weight=25, deadline_days=7)  # a related domain, or a signal whose plug-in was removed


def deadline_for(problem: str) -> datetime:
    return timezone.now() + timedelta(days=_urgency(problem).deadline_days)


def rank_of(case: Case, domain: Domain) -> int:
    """Ranks a case from 0 to 100: its weight times its score, plus a bonus for a reported, new or malicious name."""
    score = 1 if case.score is None else case.score
    rank = round(_urgency(case.problem).rank_weight * score)
    if case.problem != REPORTED and domain.reported_at is not None:
        rank += _BONUS
    registered_at = domain.redelegated_at or domain.registered_at or domain.new_at
    if registered_at and timezone.now() - registered_at < _NEW_REGISTRATION:
        rank += _BONUS
    if case.origin == Origin.MALICIOUS:
        rank += _BONUS
    return rank
