"""The map. Something that is still seen stays, but loses a `first_seen` that is older than the limit."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from reports.map.locks import writing_map
from reports.models import Hub, MapObject, Relation
from reports.models.map import NodeKind
from retention.holdings import Due, Holding, Rows, Subject, register
from retention.rows import delete_slice
from scans.host_keys import at_or_under

_SLICE = 500
_HOSTS = (NodeKind.NAME_SERVER, NodeKind.MAIL_SERVER, NodeKind.REDIRECT_TARGET)


def _own_objects(subject: Subject, data_class: str) -> list[MapObject]:
    # The class is no part of the queries, or SQLite would go through all objects of that class.
    named = MapObject.objects.filter(name__in=subject.names, kind=NodeKind.DOMAIN)
    under = MapObject.objects.filter(at_or_under("host_key", subject.domain.name))
    hosts = (each for each in under if subject.owns_host(each.name))
    return [each for each in (*named, *hosts) if each.data_class == data_class]


def _own_hubs(subject: Subject) -> Q:
    under = Hub.objects.filter(name__endswith=subject.domain.name).values_list("name", flat=True)
    hosts = set(filter(subject.owns_host, under))
    return Q(kind=NodeKind.DOMAIN, name__in=subject.names) | Q(kind__in=_HOSTS, name__in=hosts)


class Map(Holding):
    name = "objects and relations of the map"
    models = (MapObject, Relation)

    def __init__(self, data_class: str) -> None:
        self.data_class = data_class
        self.objects = MapObject.objects.filter(data_class=data_class)
        self.relations = Relation.objects.filter(data_class=data_class)

    def oldest(self) -> datetime | None:
        times = [
            rows.filter(**{f"{field}__isnull": False}).order_by(field).values_list(field, flat=True).first()
            for rows in (self.objects, self.relations)
            for field in ("first_seen", "last_seen")
        ]
        return min(filter(None, times), default=None)

    def _lapsed(self, due: Due) -> QuerySet[Relation]:
        """Finds the relations that expire with their source, because they have no `last_seen` of their own."""
        sources = self.objects.filter(last_seen__lt=due.before)
        same = sources.filter(name=OuterRef("source"), kind=OuterRef("source_kind"))
        return self.relations.filter(Exists(same), source__in=sources.values("name"), last_seen=None)

    def count(self, due: Due) -> int:
        old = Q(first_seen__lt=due.before) | Q(last_seen__lt=due.before)
        lapsed = self._lapsed(due).filter(first_seen=None)
        return self.objects.filter(old).count() + self.relations.filter(old).count() + lapsed.count()

    def purge(self, due: Due) -> int:
        with writing_map():
            return (
                delete_slice(self.relations.filter(last_seen__lt=due.before))
                or self._remove(self.objects.filter(last_seen__lt=due.before))
                or self._forget_start(self.relations.filter(first_seen__lt=due.before))
                or self._forget_start(self.objects.filter(first_seen__lt=due.before))
            )

    def _forget_start(self, rows: QuerySet[Any]) -> int:
        return rows.filter(pk__in=rows.values("pk")[: 4 * _SLICE]).update(first_seen=None)

    def _remove(self, objects: QuerySet[MapObject]) -> int:
        """Deletes a slice of these objects, with the relations that start there."""
        picked = list(objects.values_list("kind", "name")[:_SLICE])
        removed = 0
        for kind in {kind for kind, _ in picked}:
            names = [name for each, name in picked if each == kind]
            removed += self.relations.filter(source_kind=kind, source__in=names).delete()[0]
            removed += self.objects.filter(kind=kind, name__in=names).delete()[0]
        return removed

    def erase(self, subject: Subject) -> Iterator[int]:
        """Removes the domain, its hosts, and whatever only they led to. Other domains' relations to them stay."""
        pending = {(each.kind, each.name) for each in _own_objects(subject, self.data_class)}
        removed = 0
        with writing_map():
            while pending:
                kind, name = pending.pop()
                own = self.relations.filter(source_kind=kind, source=name)
                targets = set(own.exclude(target_kind=NodeKind.DOMAIN).values_list("target_kind", "target"))
                removed += self._remove(self.objects.filter(kind=kind, name=name))
                removed += Hub.objects.filter(kind=kind, name=name).delete()[0]
                for target_kind, target in targets:
                    if not self.relations.filter(target_kind=target_kind, target=target).exists():
                        pending.add((target_kind, target))
        yield removed

    def download(self, subject: Subject, cutoff: datetime) -> Iterable[dict[str, Any]]:
        for each in _own_objects(subject, self.data_class):
            if each.last_seen < cutoff:
                continue
            own = self.relations.filter(source_kind=each.kind, source=each.name).exclude(last_seen__lt=cutoff)
            for row in own.values("source_kind", "source", "target_kind", "target", "first_seen", "last_seen"):
                first = row["first_seen"] if row["first_seen"] and row["first_seen"] >= cutoff else None
                yield {**row, "first_seen": first, "last_seen": row["last_seen"] or each.last_seen}


for _class in ("dns", "smtp", "web"):
    register(Map(_class))
    register(
        Rows(
            Hub,
            _class,
            domain=_own_hubs,
            where=Q(data_class=_class),
            name="most depended-on servers",
        )
    )
