"""Observations, in slots of some hours by the start of their scan.

A scan's observations are committed long after its start, so no point in time separates the exported from the rest.
Instead each slot has files of fixed names, and is written again whenever it has changed. A row cannot be doubled.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial

from django.db.models import Count, Max, Min, Q, Sum
from django.utils import timezone

from classification.reported_urls import PublicView
from core.clock import is_ahead
from reports.export.kinds import Kind, ObservationRow
from reports.export.tables import Part, Row
from scans.limits import cutoffs
from scans.models import Domain, Observation
from scans.models.measurements import ObservationQuerySet
from schedules.models import Job

SLOT = timedelta(hours=6)  # fits twice in the margin of the class content, so a purge can remove whole files
PAGE = 500
_FIRST_STAGE = timedelta(days=1)  # a job records its start only with its first results
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def settled_before() -> datetime:
    """Gives the time before which no more observations will arrive."""
    latest = timezone.now() - _FIRST_STAGE
    running: datetime | None = Job.objects.filter(judged=False).aggregate(first=Min("started_at"))["first"]
    return min(latest, running or latest)


def was_settled_too_soon(settled: datetime) -> bool:
    """Did `settled_before` give this while the clock was ahead?"""
    return is_ahead(settled + _FIRST_STAGE)


def _slot(moment: datetime) -> datetime:
    return moment - (moment - _EPOCH) % SLOT


def _in_slot(kind: Kind, start: datetime) -> ObservationQuerySet:
    return Observation.objects.filter(data_class=kind.data_class, kind=kind.name, collected_at__lt=start + SLOT)


def _pages(kind: Kind, start: datetime) -> Iterator[dict[str, list[Row]]]:
    """Reads a slot in short queries. A long one would keep the purge from dropping partitions or clearing the log."""
    ordered = _in_slot(kind, start).order_by("collected_at", "domain_id")
    at, last_id = max(start, cutoffs()[kind.data_class]), 0
    while True:
        rest = ordered.filter(collected_at__gte=at).exclude(collected_at=at, domain_id__lte=last_id)
        if not (page := list(rest[:PAGE].with_json("domain_id", "collected_at", "failure"))):
            return
        owners = Domain.objects.filter(pk__in={row[0] for row in page})
        details = owners.values_list("pk", "name", "zone__name", "registrar", "registered_at")
        about = {row[0]: row[1:] for row in details}
        public = PublicView(list(about) if kind.name == "content" else [])  # exports are for researchers
        rows = defaultdict(list)
        for last_id, at, failure, data in page:
            data = public.measurements(last_id, kind.name, data)
            observation = ObservationRow(last_id, at, *about[last_id], data, failure)
            for table, row in kind.rows(observation):
                rows[table].append((observation.domain, at, *row))
        yield rows


def _filled_slots(data_class: str, start: datetime) -> Iterator[datetime]:
    times = Observation.objects.filter(data_class=data_class).order_by("collected_at")
    while first := times.filter(collected_at__gte=start).values_list("collected_at", flat=True).first():
        yield _slot(first)
        start = _slot(first) + SLOT


def history_parts(kind: Kind, since: datetime | None, doubtful: Collection[str]) -> Iterator[Part]:
    """Yields the slots from `since` on, and the earlier ones whose keys are given."""
    oldest = _slot(cutoffs()[kind.data_class])
    named = {datetime.fromisoformat(key.partition("@")[2]) for key in doubtful if key.startswith(f"{kind.name}@")}
    first = max(oldest, _slot(since or oldest))
    for start in sorted(named.union(_filled_slots(kind.data_class, first))):
        # The sum and the latest time tell when one row has been erased and another has come.
        sums = Count("domain_id"), Sum("domain_id"), Max("collected_at")
        mark = list(_in_slot(kind, start).filter(collected_at__gte=start).aggregate(*sums).values())
        # The rows of an interim result are written again when their scan ends.
        unfinished = Job.objects.filter(judged=False, started_at__gte=start, started_at__lt=start + SLOT)
        if interim := unfinished.filter(Q(interim=True) | ~Q(previous="")).count():
            mark = [*mark, interim]
        yield Part(
            key=f"{kind.name}@{start.isoformat()}",
            mark=" ".join(map(str, mark)),
            tables=kind.tables,
            day=start.date(),
            pages=partial(_pages, kind, start),
            hour=start.hour,
        )
