"""The index of revisit records, packed into one row for each domain and hour."""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db import connection, transaction

from core import bulk
from scans.models import RevisitList
from scans.warc_names import FILE_ID_BYTES, file_id, file_name, start_of_hour

_ID_BYTES = 6
# The capture's id, microseconds into the hour, the file's id, and the offset.
_ENTRY = struct.Struct(f"<{_ID_BYTES}sI{FILE_ID_BYTES}sI")
_MICROSECOND = timedelta(microseconds=1)
_EVER = datetime.min.replace(tzinfo=UTC)


class Revisit(NamedTuple):
    """A fetch that found the body of a capture again. Its record has only the status and headers."""

    domain: int
    capture: int
    collected_at: datetime
    file: str
    offset: int


def _pack(revisit: Revisit) -> bytes:
    into_hour = (revisit.collected_at - start_of_hour(revisit.collected_at)) // _MICROSECOND
    return _ENTRY.pack(revisit.capture.to_bytes(_ID_BYTES), into_hour, file_id(revisit.file), revisit.offset)


def unpack(row: RevisitList, captures: Collection[int] | None = None) -> Iterator[Revisit]:
    """Yields the row's revisits, or only those of these captures."""
    for capture_id, into_hour, file, offset in _ENTRY.iter_unpack(row.entries):
        capture = int.from_bytes(capture_id)
        if captures is None or capture in captures:
            at = row.collected_at + into_hour * _MICROSECOND
            yield Revisit(row.domain_id, capture, at, file_name(row.collected_at, file), offset)


def add(revisits: Iterable[Revisit]) -> None:
    rows: dict[tuple[int, datetime], bytes] = defaultdict(bytes)
    for revisit in revisits:
        rows[revisit.domain, start_of_hour(revisit.collected_at)] += _pack(revisit)
    binary = connection.data_types["BinaryField"]  # SQLite would make text of them
    bulk.insert(
        RevisitList,
        ["domain", "collected_at", "entries"],
        [(*key, entries) for key, entries in sorted(rows.items())],
        f"(domain_id, collected_at) DO UPDATE SET entries = CAST(old.entries || excluded.entries AS {binary})",
    )


def find(domains: Iterable[int], since: datetime = _EVER, captures: Collection[int] | None = None) -> list[Revisit]:
    """Lists these domains' revisits from `since` on, or only those of these captures. The oldest comes first."""
    rows = RevisitList.objects.filter(collected_at__gte=start_of_hour(since))
    found: list[Revisit] = []
    for chunk in bulk.chunks(set(domains), 5000):
        for row in rows.filter(domain__in=chunk).iterator():
            found += (each for each in unpack(row, captures) if each.collected_at >= since)
    return sorted(found, key=lambda each: each.collected_at)


@transaction.atomic
def remove(revisits: Collection[Revisit]) -> None:
    unwanted = set(revisits)
    for domain, hour in sorted({(each.domain, start_of_hour(each.collected_at)) for each in unwanted}):
        rows = RevisitList.objects.filter(domain=domain, collected_at=hour)
        kept = [each for row in rows.select_for_update() for each in unpack(row) if each not in unwanted]
        if kept:
            rows.update(entries=b"".join(map(_pack, kept)))
        else:
            rows.delete()
