"""The map's relations and the dashboards' counts. Their rows change, so their files are always made afresh."""

from collections.abc import Iterator
from datetime import date, datetime
from functools import partial
from typing import Any

from django.db.models import Count, Max, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from reports.counts.freshness import current_snapshot
from reports.export.tables import Column, Part, Row, Table
from reports.models import MapObject, Relation, Snapshot, Tally
from reports.models.counts import TallyState
from reports.models.map import NodeKind
from scans.limits import cutoffs
from scans.models import Zone
from schedules.models import Run

_PAGE = 5000

RELATION_COLUMNS = (
    Column("domain", "string", "The source, if that is a domain"),
    Column("source_kind", "string", ", ".join(NodeKind.values)),
    Column("source", "string", "The object that depends on the target"),
    Column("target_kind", "string", "As `source_kind`"),
    Column("target", "string", "What it depends on"),
    Column("first_seen", "timestamp", "Null: longer ago than data is kept"),
    Column("last_seen", "timestamp", "The last scan that confirmed it"),
    Column("ended_at", "timestamp", "When it was found to be gone. Null while it lasts"),
)
COUNTS = Table(
    "daily_counts",
    "web",
    "The dashboards' figures for each day. Choose one `scope`, and add up rows that have the same key.",
    (
        Column("scope", "string", "all, zone or registrar. Each domain is counted once in each"),
        Column("zone", "string", "Null in the scope all, and for names that were only scanned by hand"),
        Column("registrar", "string", "Null outside the scope registrar, and where it is not known"),
        Column("measure", "string", "A label, or domains, or findings"),
        Column("product", "string", "Whose version this is, for a label that is a version"),
        Column("state", "string", ", ".join(TallyState.values)),
        Column("label_value", "string", "Null unless the state is value"),
        Column("domains", "bigint", "How many"),
        Column("collected_at", "timestamp", "Set where the value is a server's own text, which expires"),
    ),
    snapshot=True,
)
_RELATIONS = "The map's relations that {} scans found, past ones too. Its one partition is the day of the copy."
SUMMARIES = [
    *(
        Table(f"{name}_relations", name, _RELATIONS.format(name), RELATION_COLUMNS, True, ("first_seen", "last_seen"))
        for name in ("dns", "smtp", "web")
    ),
    COUNTS,
]


def _paged(rows: QuerySet[Any], *fields: str) -> Iterator[list[Row]]:
    last = 0
    while page := list(rows.filter(pk__gt=last).order_by("pk").values_list("pk", *fields)[:_PAGE]):
        last = page[-1][0]
        yield [row[1:] for row in page]


def _cutoff(table: Table, horizon: datetime | None) -> datetime:
    cutoff = cutoffs()[table.data_class]
    return max(cutoff, horizon or cutoff)


def _relations(table: Table, horizon: datetime | None) -> Iterator[dict[str, list[Row]]]:
    cutoff = _cutoff(table, horizon)
    source = MapObject.objects.filter(
        name=OuterRef("source"), kind=OuterRef("source_kind"), data_class=table.data_class
    )
    rows = Relation.objects.filter(data_class=table.data_class)
    rows = rows.annotate(seen=Coalesce("last_seen", Subquery(source.values("last_seen"))))
    for page in _paged(rows, "source_kind", "source", "target_kind", "target", "first_seen", "seen", "ended_at"):
        kept: list[Row] = []
        for kind, name, *target, first, last, ended in page:
            if last and last >= cutoff:
                first = first if first and first >= cutoff else None
                kept.append((name if kind == NodeKind.DOMAIN else None, kind, name, *target, first, last, ended))
        yield {table.name: kept}


def _scope(zone_id: int | None, registrar: str | None) -> str:
    if zone_id is None:
        return "all"
    return "zone" if registrar is None else "registrar"


def _counts(day: date, horizon: datetime | None) -> Iterator[dict[str, list[Row]]]:
    cutoff = _cutoff(COUNTS, horizon)
    zones = dict(Zone.objects.values_list("pk", "name"))
    fields = "zone_id", "registrar", "measure", "product", "state", "value", "count", "collected_at"
    for page in _paged(Tally.objects.filter(day=day), *fields):
        rows: list[Row] = []
        for zone_id, registrar, measure, product, state, value, count, at in page:
            if at and at < cutoff:
                product, state, at = "", TallyState.OTHER.value, None
            scope = _scope(zone_id, registrar)
            key = scope, zones.get(zone_id), registrar or None, measure, product or None, state
            rows.append((*key, value if state == TallyState.VALUE else None, count, at))
        yield {COUNTS.name: rows}


def summary_part(table: Table, day: date, horizon: datetime | None = None) -> Part:
    """Describes a summary table's file. What was collected before `horizon` is left out, expired or not."""
    if table is COUNTS:
        taken = Snapshot.objects.filter(day=day).values_list("taken_at", flat=True).first()
        return Part(f"{table.name}@{day}", str(taken), [table], day, partial(_counts, day, horizon))
    mark = (
        Relation.objects.filter(data_class=table.data_class).aggregate(Count("pk"), Max("pk"), Count("ended_at"))
        | MapObject.objects.filter(data_class=table.data_class).aggregate(Max("last_seen"))
        | Run.objects.aggregate(Sum("finished"))  # a slow scan confirms relations without moving the latest time
    )
    today = timezone.now().date()
    pages = partial(_relations, table, horizon)
    return Part(table.name, " ".join(map(str, mark.values())), [table], today, pages, alone=True)


def summary_parts() -> Iterator[Part]:
    current_snapshot()
    for table in SUMMARIES:
        today = timezone.now().date()
        if table is COUNTS:
            for day in Snapshot.objects.filter(day__lte=today).order_by("day").values_list("day", flat=True):
                yield summary_part(table, day)
        else:
            yield summary_part(table, today)
