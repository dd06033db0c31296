"""Stores and reads what scans collected."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from core import bulk
from scans.host_keys import certificate_keys, host_key
from scans.models import Certificate, CertificateName, Observation, SharedMeasurement
from scans.models.measurements import ObservationQuerySet
from scans.packing import baselines
from scans.packing.baselines import Key, Packed
from scans.partitions import ensure_partitions
from scans.scan_types import scan_types


class NewObservation(NamedTuple):
    domain_id: int
    collected_at: datetime
    kind: str
    data: Any  # facts, or anything else that JSON can hold
    failure: str = ""


class StoredObservation(NamedTuple):
    data: str
    failure: str


class _Row(NamedTuple):
    packed: Packed
    failure: str


def class_of(kind: str) -> str:
    return "web" if kind == Observation.LABELS else scan_types()[kind].data_class.name


def prepare_partitions(collected: Sequence[NewObservation]) -> None:
    """Creates the partitions that these observations will go to."""
    ensure_partitions({(class_of(each.kind), each.collected_at) for each in collected})


def store_observations(collected: Sequence[NewObservation]) -> None:
    """Inserts or replaces observations. Call `prepare_partitions` first, outside the transaction."""
    if not collected:
        return
    by_key = {Key(each.domain_id, each.collected_at, each.kind, class_of(each.kind)): each for each in collected}
    with transaction.atomic(savepoint=False):
        packed = baselines.pack({key: bulk.to_json(each.data) for key, each in by_key.items()})
        new = {key: _Row(packed[key], each.failure[:200]) for key, each in by_key.items()}
        old = _stored_before(by_key)
        # A scan's final result often repeats its interim one.
        changed = [(*key, *row.packed, row.failure) for key, row in new.items() if row != old.get(key)]
        bulk.upsert(Observation, Key._fields, [*Packed._fields, "failure"], changed)
        baselines.trim_replaced([(row.packed, packed[key]) for key, row in old.items()])


def _among(keys: Collection[Key]) -> ObservationQuerySet:
    """Selects these observations, and perhaps some others."""
    domains, times, kinds, classes = map(set, zip(*keys, strict=True))
    return Observation.objects.filter(
        domain_id__in=domains, collected_at__in=times, kind__in=kinds, data_class__in=classes
    )


def _stored_before(keys: Collection[Key]) -> dict[Key, _Row]:
    rows = _among(keys).values_list(*Key._fields, *Packed._fields, "failure")
    found = {}
    for *fields, data, timings, baseline_id, failure in rows:
        if (key := Key(*fields)) in keys:
            found[key] = _Row(Packed(data, timings, baseline_id), failure)
    return found


def read_observations(wanted: Collection[tuple[int, datetime, str]]) -> dict[int, dict[str, StoredObservation]]:
    """Reads observations, each wanted as (domain id, time, kind). The caller has checked that none has expired."""
    found: dict[int, dict[str, StoredObservation]] = defaultdict(dict)
    if wanted:
        keys = {Key(domain_id, at, kind, class_of(kind)) for domain_id, at, kind in wanted}
        for *fields, failure, data in _among(keys).with_json(*Key._fields, "failure"):
            if (key := Key(*fields)) in keys:
                found[key.domain_id][key.kind] = StoredObservation(data, failure)
    return found


def decode_facts(stored: Mapping[str, StoredObservation]) -> dict[str, Any]:
    """Decodes the facts of each scan type, leaving out those whose probe failed."""
    types = scan_types()
    return {kind: types[kind].decode(each.data) for kind, each in stored.items() if kind in types and not each.failure}


def store_certificates(certificates: Mapping[str, bytes]) -> None:
    now = timezone.now()
    for chunk in bulk.chunks(sorted(certificates), 5000):
        fresh = Certificate.objects.filter(sha256__in=chunk, collected_at__gt=now - timedelta(hours=12))
        missing = sorted(set(chunk) - set(fresh.values_list("sha256", flat=True)))
        if not missing:
            continue
        rows = [(sha256, certificates[sha256], now) for sha256 in missing]
        names = [(sha256, key) for sha256 in missing for key in sorted(certificate_keys(certificates[sha256]))]
        with transaction.atomic():
            seen_again = "(sha256) DO UPDATE SET collected_at = excluded.collected_at"
            bulk.insert(Certificate, ["sha256", "der", "collected_at"], rows, seen_again)
            bulk.insert(CertificateName, ["certificate", "host_key"], names, "DO NOTHING")


class SharedStore:
    """One scan type's shared measurements that were made since a given time."""

    def __init__(self, scan_type: str, since: datetime) -> None:
        self.scan_type = scan_type
        self.since = since

    def recall(self, hosts: Collection[str]) -> dict[str, bytes]:
        rows = SharedMeasurement.objects.filter(scan_type=self.scan_type, collected_at__gte=self.since)
        return {
            name: bytes(value)
            for chunk in bulk.chunks(hosts, 5000)
            for name, value in rows.filter(host__in=chunk).values_list("name", "value")
        }

    def remember(self, entries: Collection[tuple[str, str, bytes]]) -> None:
        now = timezone.now()
        latest = {(host, _digest(name)): (name, value) for host, name, value in entries}
        bulk.upsert(
            SharedMeasurement,
            ["host", "scan_type", "key"],
            ["name", "value", "collected_at", "host_key"],
            [(host, self.scan_type, key, *entry, now, host_key(host)) for (host, key), entry in sorted(latest.items())],
        )


def _digest(name: str) -> str:
    return hashlib.blake2b(name.encode(), digest_size=16).hexdigest()
