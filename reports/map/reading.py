"""The map as it is now, or as it was at the end of a day. Nothing that has expired is in it."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from reports.map.extraction import ADDRESS, CERTIFICATE, DOMAIN, HOSTS, NETWORK
from reports.map.recording import source_last_seen
from reports.models import MapObject, Relation
from reports.models.map import NodeKind
from scans.limits import cutoffs
from scans.models import Domain

COUNT_LIMIT = 10_000  # counting stops here, so that a page stays quick
# Which kinds of object may depend directly on each kind.
SOURCES = {
    DOMAIN: HOSTS,
    **dict.fromkeys(HOSTS, (DOMAIN,)),
    ADDRESS: (DOMAIN, *HOSTS),
    NETWORK: (ADDRESS,),
    CERTIFICATE: (DOMAIN, *HOSTS),
}
_NAMES_IN_QUERY = 100  # a longer list becomes a subquery
_PLURALS = {ADDRESS: "addresses"}


def plural(kind: str) -> str:
    return _PLURALS.get(kind, f"{NodeKind(kind).label}s")


class Node(NamedTuple):
    """An object on the map."""

    kind: str
    name: str


@dataclass(frozen=True, slots=True)
class Lifetime:
    first_seen: datetime | None  # None: before the oldest data that is kept
    last_seen: datetime


@dataclass(frozen=True, slots=True)
class Edge:
    """A relation: the source depends on the target."""

    source: Node
    target: Node
    first_seen: datetime | None
    last_seen: datetime
    ended_at: datetime | None


class MapView:
    def __init__(self, day: date | None = None) -> None:
        self.day = day
        self.cutoffs = cutoffs()
        self.moment = datetime.combine(day, time.max, UTC) if day else None
        self.history = self._unexpired()
        self.relations = self._in_force(self.history)

    def _expired(self, field: str) -> Q:
        older = (Q(data_class=name, **{f"{field}__lt": cutoff}) for name, cutoff in self.cutoffs.items())
        return Q(*older, _connector=Q.OR)

    def _unexpired(self) -> QuerySet[Relation]:
        rows = Relation.objects.exclude(self._expired("last_seen"))
        lapsed = MapObject.objects.filter(self._expired("last_seen"))
        if lapsed.exists():  # only when the purge is late
            same = {"name": OuterRef("source"), "kind": OuterRef("source_kind"), "data_class": OuterRef("data_class")}
            rows = rows.exclude(Exists(lapsed.filter(**same)))
        return rows

    def _in_force(self, rows: QuerySet[Relation]) -> QuerySet[Relation]:
        gone = Domain.objects.filter(name=OuterRef("source"), active=False)
        if self.moment:
            gone = gone.exclude(cancelled_at__gt=self.moment)
            kept = [name for name, cutoff in self.cutoffs.items() if cutoff <= self.moment]
            rows = rows.filter(data_class__in=kept).exclude(first_seen__gt=self.moment)
            rows = rows.exclude(ended_at__lte=self.moment)
        else:
            rows = rows.filter(ended_at=None)
        return rows.filter(~Q(source_kind=DOMAIN) | ~Exists(gone))

    def _start(self, first_seen: datetime | None, data_class: str) -> datetime | None:
        return first_seen if first_seen and first_seen >= self.cutoffs[data_class] else None

    def links(self, rows: QuerySet[Relation], limit: int) -> list[Edge]:
        return [
            Edge(
                Node(row.source_kind, row.source),
                Node(row.target_kind, row.target),
                self._start(row.first_seen, row.data_class),
                row.seen,
                row.ended_at,
            )
            for row in rows.annotate(seen=Coalesce("last_seen", source_last_seen()))[:limit]
        ]

    def seen(self, node: Node) -> Lifetime | None:
        rows = MapObject.objects.filter(name=node.name, kind=node.kind).exclude(self._expired("last_seen"))
        if not (found := list(rows)):
            return None
        starts = [self._start(row.first_seen, row.data_class) for row in found]
        first_seen = None if None in starts else min(filter(None, starts))
        return Lifetime(first_seen, max(row.last_seen for row in found))

    def exists(self, node: Node) -> bool:
        """Was it on the map at any time that is still kept?"""
        return bool(self.seen(node)) or self.history.filter(target=node.name, target_kind=node.kind).exists()

    def named(self, name: str) -> list[Node]:
        return [Node(kind, name) for kind in NodeKind.values if self.exists(Node(kind, name))]

    def needs(self, *nodes: Node, limit: int = 500) -> list[Edge]:
        """Lists what these nodes depend on directly."""
        rows = self.relations.filter(source__in=[node.name for node in nodes])
        links = self.links(rows.order_by("target_kind", "target"), limit)
        return sorted((each for each in links if each.source in nodes), key=lambda each: _place(each.target))

    def changes(self, node: Node, limit: int = 100) -> list[Edge]:
        """Lists what it has depended on at any time, the newest first."""
        return self.links(self.history.filter(source=node.name, source_kind=node.kind).order_by("-pk"), limit)

    def _pointing_at(self, node: Node, kind: str) -> QuerySet[Relation]:
        return self.relations.filter(target=node.name, target_kind=node.kind, source_kind=kind)

    def users(self, node: Node, kind: str, after: str = "", limit: int = 100) -> list[Edge]:
        """Lists the objects of one kind that depend on it directly, by name."""
        return self.links(self._pointing_at(node, kind).filter(source__gt=after).order_by("source"), limit)

    def count_users(self, node: Node, kind: str) -> int:
        """Counts its direct dependents of one kind, up to one more than COUNT_LIMIT."""
        return self._pointing_at(node, kind).values("pk")[: COUNT_LIMIT + 1].count()

    def _last_steps(self, node: Node) -> list[QuerySet[Relation]]:
        """Finds, for each way in which a domain can depend on the node, the relations that start at those domains."""
        found = []
        frontier = [(each, self._pointing_at(node, each)) for each in SOURCES[node.kind]]
        while frontier:
            kind, rows = frontier.pop(0)
            if kind == DOMAIN:
                found.append(rows)
            elif between := list(rows.values_list("source", flat=True)[: _NAMES_IN_QUERY + 1]):
                # Given the names, the database can read a hub's domains in the order of its index.
                targets = between if len(between) <= _NAMES_IN_QUERY else rows.values("source")
                onward = self.relations.filter(target_kind=kind, target__in=targets)
                frontier += [(each, onward.filter(source_kind=each)) for each in SOURCES[kind]]
        return found

    def dependent_domains(self, node: Node, after: str = "", limit: int = 100) -> dict[str, list[Node]]:
        """Lists the domains that depend on it, directly or not, by name, each with what it uses to get there."""
        steps = self._last_steps(node)
        pages = [rows.filter(source__gt=after).order_by("source").values_list("source").distinct() for rows in steps]
        # The database sorts the merged names too, since its order of text may not be Python's.
        names = {name for page in pages for (name,) in page[:limit]}
        ordered = Relation.objects.filter(source__in=names).order_by("source").values_list("source", flat=True)
        found: dict[str, list[Node]] = {name: [] for name in ordered.distinct()[:limit]}
        for rows in steps:
            for source, *target in rows.filter(source__in=found).values_list("source", "target_kind", "target"):
                found[source].append(Node(*target))
        return {name: sorted(set(ways), key=_place) for name, ways in found.items()}

    def count_dependent_domains(self, node: Node) -> int:
        """Counts the domains that depend on it, directly or not, up to one more than COUNT_LIMIT."""
        names: set[str] = set()
        for rows in self._last_steps(node):
            names.update(rows.values_list("source", flat=True).distinct()[: COUNT_LIMIT + 1])
            if len(names) > COUNT_LIMIT:
                return COUNT_LIMIT + 1
        return len(names)


def _place(node: Node) -> tuple[int, str]:
    return _ORDER[node.kind], node.name


_ORDER = {kind: place for place, kind in enumerate(NodeKind.values)}
