"""Stores and reads what scans collected."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.utils import timezone

from core import bulk
from scans.models import Certificate, Observation, SharedMeasurement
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


def class_of(kind: str) -> str:
    return "web" if kind == Observation.LABELS else scan_types()[kind].data_class.name


def prepare_partitions(collected: Sequence[NewObservation]) -> None:
    """Creates the partitions that these observations will go to."""
    ensure_partitions({(class_of(each.kind), each.collected_at) for each in collected})


def store_observations(collected: Sequence[NewObservation]) -> None:
    """Inserts or replaces observations. Call `prepare_partitions` first, outside the transaction."""
    rows = []
    for each in collected:
        key = each.domain_id, each.collected_at, each.kind, class_of(each.kind)
        rows.append((*key, bulk.to_json(each.data), each.failure[:200]))
    bulk.upsert(Observation, ["domain", "collected_at", "kind", "data_class"], ["data", "failure"], rows)


def read_observations(wanted: Collection[tuple[int, datetime, str]]) -> dict[int, dict[str, StoredObservation]]:
    """Reads observations, each wanted as (domain id, time, kind). The caller has checked that none has expired."""
    found: dict[int, dict[str, StoredObservation]] = defaultdict(dict)
    if wanted:
        keys = set(wanted)
        domains, times, kinds = map(set, zip(*keys, strict=True))
        rows = Observation.objects.filter(
            domain_id__in=domains, collected_at__in=times, kind__in=kinds, data_class__in={class_of(k) for k in kinds}
        )
        for domain_id, at, kind, *stored in rows.values_list("domain_id", "collected_at", "kind", "data", "failure"):
            if (domain_id, at, kind) in keys:
                found[domain_id][kind] = StoredObservation(*stored)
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
        bulk.insert(
            Certificate,
            ["sha256", "der", "collected_at"],
            [(sha256, certificates[sha256], now) for sha256 in missing],
            "(sha256) DO UPDATE SET collected_at = excluded.collected_at",
        )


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
            ["name", "value", "collected_at"],
            [(host, self.scan_type, key, *entry, now) for (host, key), entry in sorted(latest.items())],
        )


def _digest(name: str) -> str:
    return hashlib.blake2b(name.encode(), digest_size=16).hexdigest()
