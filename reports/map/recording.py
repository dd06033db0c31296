"""Writes sightings. An object's digest tells whether its relations need a look, which they rarely do."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from classification.events import Judged
from core import bulk
from core.clock import is_later
from reports.map.locks import writing_map
from reports.map.sightings import DOMAIN, HOSTS, Key, Sighting, Sightings
from reports.models import MapObject, Relation
from scans.limits import cutoffs
from scans.models import Domain
from scans.probes.names import parent_of

_CHUNK = 5000
_PRECISION = timedelta(hours=1)  # of the last sighting of something that domains share
_ROTATION = timedelta(days=1)  # a shared host's address that is back within this time was never gone
_RELATION = ["source", "source_kind", "data_class", "target_kind", "target", "first_seen"]


class Known(NamedTuple):
    last_seen: datetime
    digest: int


def _digest(sighting: Sighting) -> int:
    text = repr((sorted(sighting.targets), sorted(sighting.complete)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def _link_hosts_to_our_domains(sightings: Sightings) -> None:
    """A server fails with the registration that its name is under."""
    above: dict[Key, list[str]] = defaultdict(list)
    for key in sightings:
        name = key[0] if key[1] in HOSTS and key[2] != "smtp" else ""
        while name:
            above[key].append(name)
            name = parent_of(name)
    ours: set[str] = set()
    for chunk in bulk.chunks({name for names in above.values() for name in names}, _CHUNK):
        ours.update(Domain.objects.filter(name__in=chunk).values_list("name", flat=True))
    for key, names in above.items():
        sightings[key].complete.add(DOMAIN)
        if nearest := next((name for name in names if name in ours), None):
            sightings[key].targets.add((DOMAIN, nearest))


def _known(keys: Collection[Key]) -> dict[Key, Known]:
    columns = MapObject.objects.values_list("name", "kind", "data_class", "last_seen", "digest")
    chunks = bulk.chunks({key[0] for key in keys}, _CHUNK)
    return {row[:3]: Known(*row[3:]) for chunk in chunks for row in columns.filter(name__in=chunk)}


def record(judged: Iterable[Judged]) -> None:
    sightings = Sightings()
    for each in sorted(judged, key=lambda each: each.at):
        sightings.add_scan(each.domain.name, each.at, each.facts)
    if sightings:
        write(sightings)


def write(sightings: Sightings) -> None:
    _link_hosts_to_our_domains(sightings)
    digests, limits = {key: _digest(sighting) for key, sighting in sightings.items()}, cutoffs()
    with writing_map():
        known = _known(sightings)
        objects, relations, changed, misdated = [], [], {}, []
        for key, seen in sightings.items():
            before = known.get(key)
            if before and before.last_seen < limits[key[2]]:  # a late purge must not bring its past back to life
                MapObject.objects.filter(pk=key).delete()
                Relation.objects.filter(source=key[0], source_kind=key[1], data_class=key[2]).delete()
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
            elif key[1] != DOMAIN and seen.last - before.last_seen < _PRECISION:
                continue
            objects.append((*key, seen.first, seen.last, digests[key]))
        _bring_to_present(misdated, sightings)
        relations += _reconcile(changed, sightings)
        bulk.insert(Relation, _RELATION, relations)
        bulk.insert(
            MapObject,
            ["name", "kind", "data_class", "first_seen", "last_seen", "digest"],
            objects,
            "(name, kind, data_class) DO UPDATE SET last_seen = excluded.last_seen, digest = excluded.digest",
        )


def _bring_to_present(keys: Collection[Key], sightings: Sightings) -> None:
    """What is dated in the future happened before these sightings."""
    now = timezone.now()
    for chunk in bulk.chunks(keys, _CHUNK):
        at, names = min(sightings[key].first for key in chunk), {key[0] for key in chunk}
        MapObject.objects.filter(name__in=names, first_seen__gt=now).update(first_seen=at)
        for field in ("first_seen", "last_seen", "ended_at"):
            Relation.objects.filter(source__in=names, **{f"{field}__gt": now}).update(**{field: at})


def _reconcile(changed: dict[Key, datetime], sightings: Sightings) -> list[tuple[Any, ...]]:
    """Updates the relations of these objects, given when each was seen before. Returns those that are new."""
    updates: list[tuple[int, datetime | None, datetime | None]] = []
    new = {key: set(sightings[key].targets) for key in changed}
    for chunk in bulk.chunks(changed, _CHUNK):
        lately = min(sightings[key].last for key in chunk) - _ROTATION
        open_or_rotating = Q(ended_at=None) | (Q(ended_at__gt=lately) & ~Q(source_kind=DOMAIN))
        for row in Relation.objects.filter(open_or_rotating, source__in={key[0] for key in chunk}).order_by("-pk"):
            key, target = (row.source, row.source_kind, row.data_class), (row.target_kind, row.target)
            if key not in changed:
                continue
            seen = sightings[key]
            if target in seen.targets:
                if row.last_seen and target in new[key]:
                    updates.append((row.pk, None, None))
                new[key].discard(target)
            elif not row.ended_at and (row.target_kind in seen.complete or not row.last_seen):
                # If the scan could not tell, the relation stays, and only stops being seen.
                ended_at = seen.last if row.target_kind in seen.complete else None
                updates.append((row.pk, row.last_seen or changed[key], ended_at))
    bulk.update(Relation, ["last_seen", "ended_at"], updates)
    return [(*key, *target, sightings[key].first) for key, targets in new.items() for target in targets]


def source_last_seen() -> Subquery:
    """For a query on relations."""
    same = {"name": OuterRef("source"), "kind": OuterRef("source_kind"), "data_class": OuterRef("data_class")}
    return Subquery(MapObject.objects.filter(**same).values("last_seen"))


def end_relations(names: Collection[str], at: datetime) -> None:
    """These registrations are over. The caller holds the domains' row locks, which keep their verdicts out."""
    for chunk in bulk.chunks(names, _CHUNK):
        relations = Relation.objects.filter(source__in=chunk, source_kind=DOMAIN, ended_at=None)
        relations.update(last_seen=Coalesce("last_seen", source_last_seen()), ended_at=at)
        MapObject.objects.filter(name__in=chunk, kind=DOMAIN).update(digest=0)
