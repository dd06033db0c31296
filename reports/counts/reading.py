"""Reads tallies. The work depends on the number of days and values, and not on that of the domains."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from django.db.models import Q, QuerySet, Sum

from reports.models import Snapshot, Tally
from reports.models.counts import TallyState
from scans.limits import cutoffs

MAX_POINTS = 31


@dataclass(frozen=True, slots=True)
class Scope:
    """Limits figures to one zone, one registrar or both. None means all of them."""

    zone: int | None = None
    registrar: str | None = None

    def tallies(self) -> QuerySet[Tally]:
        rows = Tally.objects.filter(registrar=self.registrar)
        if self.zone is None and self.registrar is not None:  # no tally covers a registrar in all zones
            return rows
        return rows.filter(zone_id=self.zone)


class Cell(NamedTuple):
    state: str
    value: str = ""


Figures = dict[date, Counter[Cell]]  # of one measure


def figures(scope: Scope, measures: Collection[str], days: Collection[date], product: str = "") -> dict[str, Figures]:
    """Reads the counts, by measure and day. A value that is past its limit counts among the others, purged or not."""
    found: dict[str, Figures] = {name: defaultdict(Counter) for name in measures}
    rows = scope.tallies().filter(day__in=days, measure__in=measures, product=product)
    expired = Q(collected_at__lt=cutoffs()["web"])
    unexpired = rows.exclude(expired).values_list("measure", "day", "state", "value", "count")
    for measure, day, state, value, count in unexpired:
        found[measure][day][Cell(state, value)] += count
    for measure, day, count in rows.filter(expired).values_list("measure", "day", "count"):
        found[measure][day][Cell(TallyState.OTHER)] += count
    return found


def spread(days: Sequence[date]) -> list[date]:
    """Picks at most MAX_POINTS evenly spaced days, with the first and the last."""
    if len(days) <= MAX_POINTS:
        return list(days)
    return [days[point * (len(days) - 1) // (MAX_POINTS - 1)] for point in range(MAX_POINTS)]


def trend_days(last: date, period: int | None) -> list[date]:
    first = last - timedelta(days=period) if period else date.min
    snapshots = Snapshot.objects.filter(day__range=(first, last))
    return spread(list(snapshots.order_by("day").values_list("day", flat=True)))


def zone_sizes(day: date) -> dict[int, int]:
    rows = Tally.objects.filter(day=day, measure=Tally.DOMAINS, registrar=None, zone_id__isnull=False)
    return dict(rows.values_list("zone_id").annotate(Sum("count")))


def registrar_sizes(day: date, zone: int | None) -> dict[str, int]:
    rows = Tally.objects.filter(day=day, measure=Tally.DOMAINS, registrar__isnull=False)
    if zone is not None:
        rows = rows.filter(zone_id=zone)
    return dict(rows.values_list("registrar").annotate(Sum("count")))
