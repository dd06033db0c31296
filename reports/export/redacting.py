"""Purge and erasure in one export. They go by the files that are there, whether the manifest names them or not."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from reports.export import parquet
from reports.export.history import SLOT
from reports.export.manifest import load_manifest
from reports.export.quotes import QUOTES
from reports.export.store import DataFile, ExportStore
from reports.export.summaries import COUNTS, SUMMARIES, summary_part
from reports.export.tables import Table
from reports.export.writing import note_redaction, write_definitions, write_part
from scans.limits import data_classes

_SUMMARIES = {table.name: table for table in SUMMARIES}


@dataclass(frozen=True)
class RowFilter:
    """Selects rows of a file. `mask` turns a batch with these columns into booleans."""

    columns: list[str]
    mask: Callable[[Any], Any]


def _older(table: Table, moment: datetime) -> RowFilter:
    return RowFilter(
        [*table.times], lambda batch: reduce(pc.or_kleene, [pc.less(batch[c], moment) for c in table.times])
    )


def _newer(table: Table, moment: datetime) -> RowFilter:
    return RowFilter([table.times[0]], lambda batch: pc.greater_equal(batch[table.times[0]], moment))


def _under(hosts: Any, domain: str) -> Any:
    return pc.or_(pc.equal(hosts, domain), pc.ends_with(hosts, f".{domain}"))


def _both(one: RowFilter, other: RowFilter) -> RowFilter:
    return RowFilter([*one.columns, *other.columns], lambda batch: pc.and_kleene(one.mask(batch), other.mask(batch)))


def _about(table: Table, domain: str, names: Collection[str]) -> RowFilter:
    def own(batch: Any) -> Any:
        return pc.is_in(batch["domain"], value_set=pa.array(list(names)))

    def naming(batch: Any) -> Any:
        return pc.or_kleene(*(pc.match_substring(batch[c], domain, ignore_case=True) for c in counted))

    def quoting(batch: Any) -> Any:  # a domain that redirects to the erased one has that one's title as its own
        return pc.or_kleene(own(batch), _under(batch["page_host"], domain))

    if table.name == COUNTS.name:
        counted = ["product", "label_value"]
        return RowFilter(counted, naming)
    if table.name == QUOTES:
        return RowFilter(["domain", "page_host"], quoting)
    if table.name in _SUMMARIES:
        return RowFilter(["source"], lambda batch: _under(batch["source"], domain))
    return RowFilter(["domain"], own)


class ExportedClass:
    """One data class in one export. Whoever changes it holds the lock, and has changed the database first."""

    def __init__(self, location: str, data_class: str) -> None:
        self.store = ExportStore(location)
        self.manifest = load_manifest(self.store)
        known = data_classes()  # the tables of a plug-in that was removed still have to go
        self.tables = [
            table
            for table in self.manifest.tables.values()
            if (table.data_class if table.data_class in known else "web") == data_class
        ]

    def oldest(self) -> datetime | None:
        found = []
        for table in self.tables:
            files = self.store.data_files(table.name)
            for file in files if table.snapshot else files[:1]:
                found.append(parquet.oldest_in(self.store, file.path, table.times))
        return min(filter(None, found), default=None)

    def _due(self, before: datetime) -> Iterator[tuple[Table, DataFile]]:
        for table in self.tables:
            for file in self.store.data_files(table.name):
                if table.snapshot or file.starts_at < before:
                    oldest = parquet.oldest_in(self.store, file.path, table.times)
                    if oldest and oldest < before:
                        yield table, file

    def _count(self, file: DataFile, row_filter: RowFilter) -> int:
        return parquet.count_rows(self.store, file.path, row_filter.columns, row_filter.mask)

    def _to_purge(
        self, before: datetime, at_most: datetime, future: datetime | None
    ) -> Iterator[tuple[Table, DataFile, RowFilter]]:
        for table, file in self._due(before):
            yield table, file, _older(table, at_most)
        if future:
            for table in self.tables:
                for file in self.store.data_files(table.name):
                    if (table.snapshot or file.starts_at + SLOT > future) and self._count(file, _newer(table, future)):
                        yield table, file, _newer(table, future)

    def count(self, before: datetime, at_most: datetime, future: datetime | None = None) -> int:
        return sum(self._count(file, row_filter) for _, file, row_filter in self._to_purge(before, at_most, future))

    def purge(self, before: datetime, at_most: datetime, future: datetime | None = None) -> int:
        """Removes expired rows, and those that are dated from `future` on. Gives their number.

        A file with a row from before `before` loses all up to `at_most`, so that it is seldom rewritten twice.
        """
        self.store.clear_drafts()
        removed = 0
        for table, file, row_filter in self._to_purge(before, at_most, future):
            removed += self._count(file, row_filter)
            self._remove(table, file, row_filter, at_most)
        return self._finish(removed)

    def erase(self, domain: str, names: Collection[str], until: datetime | None) -> int:
        """Removes the rows about a domain and the `names` that count as it. Scans from `until` on stay."""
        self.store.clear_drafts()
        removed = 0
        for table in self.tables:
            row_filter = _about(table, domain, names)
            if until and table.name not in _SUMMARIES:
                row_filter = _both(row_filter, _older(table, until))
            for file in self.store.data_files(table.name):
                if count := self._count(file, row_filter):
                    self._remove(table, file, row_filter, None)
                    removed += count
        return self._finish(removed)

    def _remove(self, table: Table, file: DataFile, row_filter: RowFilter, horizon: datetime | None) -> None:
        if source := _SUMMARIES.get(table.name):  # their rows change rather than go, and the database knows how
            write_part(self.store, self.manifest, summary_part(source, file.starts_at.date(), horizon))
        else:
            self.manifest.note_rows(file.path, parquet.drop_rows(self.store, file.path, row_filter.mask))

    def _finish(self, removed: int) -> int:
        if removed:
            self.manifest.save(self.store)
            write_definitions(self.store, self.manifest)
            note_redaction(self.store)
        return removed
