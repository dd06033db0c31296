"""Suggests a threshold for each signal from the analysts' verdicts."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from django.db.models import Count, F
from django.db.models.functions import Floor

from abuse.models import CaseSignal
from abuse.models.cases import Verdict
from scans.limits import cutoffs

WANTED_PERCENT = 90
MIN_VERDICTS = 20

Verdicts = Counter[tuple[int, str]]  # by the score in hundredths, and the verdict


@dataclass(frozen=True, slots=True)
class Suggestion:
    """What the verdicts say of a signal's threshold. The counts are of cases that the present threshold opens."""

    threshold: float | None  # None if no threshold reaches the wanted precision
    is_change: bool = False
    percent: float = 0  # the precision at that threshold
    spared: int = 0  # dismissed cases that it would not have opened
    lost: int = 0  # and confirmed ones


def verdicts_by_signal() -> dict[str, Verdicts]:
    decided = CaseSignal.objects.exclude(verdict="").filter(score__isnull=False, case__opened_at__gte=cutoffs()["web"])
    # Without the small addition, 0.29 would be 28 hundredths.
    rows = decided.annotate(step=Floor(F("score") * 100 + 1e-6)).values_list("name", "step", "verdict")
    found: dict[str, Verdicts] = defaultdict(Counter)
    for name, step, verdict, count in rows.annotate(count=Count("pk")).order_by():
        found[name][int(step), verdict] = count
    return found


def _from(verdicts: Mapping[tuple[int, str], int], step: int, verdict: str) -> int:
    return sum(count for (score, given), count in verdicts.items() if score >= step and given == verdict)


def suggest(verdicts: Verdicts, present: float) -> Suggestion | None:
    """Finds the lowest threshold at which enough cases were decided, and nine in ten confirmed.

    It is under the present one only if cases were decided at such scores. Returns None if there are too few verdicts.
    """
    if verdicts.total() < MIN_VERDICTS:
        return None
    now = round(present * 100)
    # Under the present threshold, only a score that was confirmed is a reason to go down.
    lower = {step for step, verdict in verdicts if step < now and verdict == Verdict.CONFIRMED}
    for step in (*sorted(lower), *range(now, 101)):
        confirmed = _from(verdicts, step, Verdict.CONFIRMED)
        dismissed = _from(verdicts, step, Verdict.DISMISSED)
        if confirmed + dismissed < MIN_VERDICTS:
            break
        spared = _from(verdicts, now, Verdict.DISMISSED) - dismissed
        lost = _from(verdicts, now, Verdict.CONFIRMED) - confirmed
        percent = 100 * confirmed / (confirmed + dismissed)
        # The cases that a lower threshold adds must be as good by themselves.
        adds_too_many_false = step < now and 100 * lost / (lost + spared) < WANTED_PERCENT
        if percent >= WANTED_PERCENT and not adds_too_many_false:
            return Suggestion(step / 100, step != now, percent, max(spared, 0), max(lost, 0))
    return Suggestion(None)
