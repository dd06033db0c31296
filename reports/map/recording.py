"""Writes what scans saw to the map. A node's relations are compared only when its digest has changed."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from classification.judged import Judged
from core import bulk
from core.clock import is_later
from reports.map.extraction import DOMAIN, HOSTS, MapUpdate, NodeKey, SeenNode
from reports.map.locks import writing_map
from reports.models import MapObject, Relation
from scans.host_keys import host_key
from scans.limits import cutoffs
from scans.models import Domain
from scans.probes.names import parent_of

_CHUNK = 5000
_PRECISION = timedelta(hours=1)  # of `last_seen`, for a node that domains share
_ROTATION = timedelta(days=1)  # a shared host's address that is back within this time was never gone
_RELATION = ["source", "source_kind", "data_class", "target_kind", "target", "first_seen"]


class StoredNode(NamedTuple):
    last_seen: datetime
    digest: int


def _digest(seen: SeenNode) -> int:
    text = repr((sorted(seen.targets), sorted(seen.complete)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def _link_hosts_to_our_domains(update: MapUpdate) -> None:
    """Makes each server depend on the registration that its name is under, since it fails with that."""
    above: dict[NodeKey, list[str]] = defaultdict(list)
    for key in update:
        name = key.name if key.kind in HOSTS and key.data_class != "smtp" else ""
        while name:
            above[key].append(name)
            name = parent_of(name)
    ours: set[str] = set()
    for chunk in bulk.chunks({name for names in above.values() for name in names}, _CHUNK):
        ours.update(Domain.objects.filter(name__in=chunk).values_list("name", flat=True))
    for key, names in above.items():
        update[key].complete.add(DOMAIN)
        if nearest := next((name for name in names if name in ours), None):
            update[key].targets.add((DOMAIN, nearest))


def _known(keys: Collection[NodeKey]) -> dict[NodeKey, StoredNode]:
    columns = MapObject.objects.values_list("name", "kind", "data_class", "last_seen", "digest")
    found = {}
    for names in bulk.chunks({key.name for key in keys}, _CHUNK):
        for name, kind, data_class, last_seen, digest in columns.filter(name__in=names):
            found[NodeKey(name, kind, data_class)] = StoredNode(last_seen, digest)
    return found


def record(judged: Iterable[Judged]) -> None:
    update = MapUpdate()
    for each in sorted(judged, key=lambda each: each.at):
        update.add_scan(each.domain.name, each.at, each.facts)
    if update:
        write(update)


def write(update: MapUpdate) -> None:
    _link_hosts_to_our_domains(update)
    digests = {key: _digest(seen) for key, seen in update.items()}
    limits = cutoffs()
    with writing_map():
        known = _known(update)
        objects = []  # rows of MapObject
        relations = []  # new rows of Relation
        changed = {}  # the nodes whose relations differ, with when each was seen before
        misdated = []
        for key, seen in update.items():
            before = known.get(key)
            if before and before.last_seen < limits[key.data_class]:  # expired, but the purge is late
                MapObject.objects.filter(pk=key).delete()
                Relation.objects.filter(source=key.name, source_kind=key.kind, data_class=key.data_class).delete()
                before = None
            if before is None:
                relations += [(*key, *target, seen.first) for target in seen.targets]
            elif is_later(before.last_seen, seen.last):  # a later scan has overtaken this one
                continue
            elif seen.last < before.last_seen:  # the clock was ahead
                changed[key] = seen.first
                misdated.append(key)
            elif digests[key] != before.digest:
                changed[key] = before.last_seen
            elif key.kind != DOMAIN and seen.last - before.last_seen < _PRECISION:
                continue
            host = host_key(key.name) if key.kind in HOSTS else None
            objects.append((*key, seen.first, seen.last, digests[key], host))
        _correct_future_times(misdated, update)
        relations += _reconcile(changed, update)
        bulk.insert(Relation, _RELATION, relations)
        bulk.insert(
            MapObject,
            ["name", "kind", "data_class", "first_seen", "last_seen", "digest", "host_key"],
            objects,
            "(name, kind, data_class) DO UPDATE SET last_seen = excluded.last_seen, digest = excluded.digest",
        )


def _correct_future_times(keys: Collection[NodeKey], update: MapUpdate) -> None:
    """Moves these nodes' times that lie in the future back to the time of this update."""
    now = timezone.now()
    for chunk in bulk.chunks(keys, _CHUNK):
        at = min(update[key].first for key in chunk)
        names = {key.name for key in chunk}
        MapObject.objects.filter(name__in=names, first_seen__gt=now).update(first_seen=at)
        for field in ("first_seen", "last_seen", "ended_at"):
            Relation.objects.filter(source__in=names, **{f"{field}__gt": now}).update(**{field: at})


def _reconcile(changed: dict[NodeKey, datetime], update: MapUpdate) -> list[tuple[Any, ...]]:
    """Updates the relations of these objects, given when each was seen before. Returns those that are new."""
    updates: list[tuple[int, datetime | None, datetime | None]] = []
    new = {key: set(update[key].targets) for key in changed}
    for chunk in bulk.chunks(changed, _CHUNK):
        lately = min(update[key].last for key in chunk) - _ROTATION
        open_or_rotating = Q(ended_at=None) | (Q(ended_at__gt=lately) & ~Q(source_kind=DOMAIN))
        for row in Relation.objects.filter(open_or_rotating, source__in={key.name for key in chunk}).order_by("-pk"):
            key = NodeKey(row.source, row.source_kind, row.data_class)
            target = (row.target_kind, row.target)
            if key not in changed:
                continue
            seen = update[key]
            if target in seen.targets:
                if row.last_seen and target in new[key]:
                    updates.append((row.pk, None, None))
                new[key].discard(target)
            elif not row.ended_at and (row.target_kind in seen.complete or not row.last_seen):
                # If the scan could not tell, the relation stays, and only stops being seen.
                ended_at = seen.last if row.target_kind in seen.complete else None
                updates.append((row.pk, row.last_seen or changed[key], ended_at))
    bulk.update(Relation, ["last_seen", "ended_at"], updates)
    return [(*key, *target, update[key].first) for key, targets in new.items() for target in targets]


def source_last_seen() -> Subquery:
    """Selects when a relation's source was last seen, for use in a query on relations."""
    same = {"name": OuterRef("source"), "kind": OuterRef("source_kind"), "data_class": OuterRef("data_class")}
    return Subquery(MapObject.objects.filter(**same).values("last_seen"))


def end_relations(names: Collection[str], at: datetime) -> None:
    """Ends the relations of registrations that are over. The caller holds these domains' row locks."""
    for chunk in bulk.chunks(names, _CHUNK):
        relations = Relation.objects.filter(source__in=chunk, source_kind=DOMAIN, ended_at=None)
        relations.update(last_seen=Coalesce("last_seen", source_last_seen()), ended_at=at)
        MapObject.objects.filter(name__in=chunk, kind=DOMAIN).update(digest=0)
