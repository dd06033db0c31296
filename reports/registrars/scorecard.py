"""One registrar's figures beside those of the zones in which it has domains."""

from dataclasses import dataclass
from datetime import date, datetime

from django.db.models import Sum

from reports.counts.freshness import current_snapshot
from reports.counts.reading import Scope, trend_days
from reports.models import Tally
from reports.models.counts import TallyState
from reports.registrars.indicators import INDICATORS, SCORE, averages
from reports.registrars.shown import fault_kinds

TREND_DAYS = 365


@dataclass(frozen=True, slots=True)
class Figure:
    label: str
    title: str
    is_percentage: bool
    domains: int  # the registrar's own for which it is known
    own: float | None
    zone: float | None
    change: float | None  # of `own`, since the first day of the trend

    @property
    def lead(self) -> float | None:
        return _difference(self.own, self.zone)


@dataclass(frozen=True, slots=True)
class TrendPoint:
    day: date
    own: float | None
    zone: float | None


@dataclass(frozen=True, slots=True)
class FaultCount:
    code: str
    severity: str
    title: str
    advice: str
    domains: int


@dataclass(frozen=True, slots=True)
class Scorecard:
    """It holds no count of the zone's domains, with which the others' average could be worked out."""

    registrar: str
    counted_at: datetime
    domains: int
    figures: list[Figure]
    trend: list[TrendPoint]
    faults: list[FaultCount]


def _difference(value: float | None, other: float | None) -> float | None:
    return None if value is None or other is None else round(value - other, 1)


def fault_counts(registrar: str, day: date) -> list[FaultCount]:
    """Counts the domains with each kind of fault: the most severe first, and then the commonest."""
    rows = Scope(registrar=registrar).tallies().filter(day=day, measure=Tally.FINDINGS, state=TallyState.VALUE)
    counts = dict(rows.values_list("value").annotate(Sum("count")))
    found = []
    for kinds in fault_kinds().values():
        present = sorted((kind for kind in kinds if kind.code in counts), key=lambda kind: -counts[kind.code])
        found += [FaultCount(kind.code, kind.severity, kind.title, kind.advice, counts[kind.code]) for kind in present]
    return found


def scorecard(registrar: str) -> Scorecard | None:
    """Gives None until the zone has been counted."""
    if not (snapshot := current_snapshot()):
        return None
    today = snapshot.day
    own_tallies = Scope(registrar=registrar).tallies()
    sizes = dict(own_tallies.filter(day=today, measure=Tally.DOMAINS).values_list("zone_id").annotate(Sum("count")))
    zone_tallies = Tally.objects.filter(registrar=None, zone_id__in=list(sizes))

    days = trend_days(today, TREND_DAYS)
    own_scores = averages(own_tallies.filter(day__in=days), "day", [SCORE])
    zone_scores = averages(zone_tallies.filter(day__in=days), "day", [SCORE])
    scored_days = sorted(day for day, _ in own_scores)
    trend = [TrendPoint(day, own_scores[day, SCORE].value, zone_scores[day, SCORE].value) for day in scored_days]

    first = scored_days[0] if scored_days else today
    own = averages(own_tallies.filter(day__in={first, today}), "day")
    zone = averages(zone_tallies.filter(day=today), "day")
    figures = [
        Figure(
            label=each.label,
            title=each.title,
            is_percentage=bool(each.good),
            domains=own[today, each].domains,
            own=own[today, each].value,
            zone=zone[today, each].value,
            change=None if first == today else _difference(own[today, each].value, own[first, each].value),
        )
        for each in INDICATORS
    ]
    return Scorecard(registrar, snapshot.taken_at, sum(sizes.values()), figures, trend, fault_counts(registrar, today))
