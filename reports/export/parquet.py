"""Reads and writes Parquet files in bounded memory, in the dialect that the oldest of the engines reads."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reports.export.store import ExportStore
from reports.export.tables import Column, Row

ROW_GROUP_BYTES = 32 << 20
_TYPES = {
    "string": pa.string(),
    "json": pa.string(),
    "boolean": pa.bool_(),
    "bigint": pa.int64(),
    "double": pa.float64(),
    "timestamp": pa.timestamp("us", "UTC"),
}


def schema_of(columns: Sequence[Column]) -> Any:
    return pa.schema([(column.name, _TYPES[column.type]) for column in columns])


def batch_of(rows: Sequence[Row], schema: Any, indexes: Sequence[int | None]) -> Any:
    values = list(zip(*rows, strict=True))
    arrays = [
        pa.nulls(len(rows), field.type) if index is None else pa.array(values[index], field.type)
        for field, index in zip(schema, indexes, strict=True)
    ]
    return pa.record_batch(arrays, schema=schema)


class DraftFile:
    """A file that no reader sees until `commit`. Without rows, none is made."""

    def __init__(self, store: ExportStore, path: str, schema: Any) -> None:
        self.store = store
        self.path = path
        self.schema = schema
        self.rows = self._bytes = 0
        self._waiting: list[Any] = []
        self._writer: Any = None
        self._open = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._open:
            if error is None:
                self._flush()

    def add(self, batch: Any) -> None:
        if batch.num_rows:
            self._waiting.append(batch)
            self.rows += batch.num_rows
            self._bytes += batch.nbytes
        if self._bytes >= ROW_GROUP_BYTES:
            self._flush()

    def commit(self) -> None:
        """Publishes the closed draft, or deletes the file that it replaces if it has no rows."""
        if self.rows:
            self.store.publish(self.path)
        else:
            self.store.delete(self.path)

    def _flush(self) -> None:
        if self._waiting and not self._writer:
            file = self._open.enter_context(self.store.open_draft(self.path))
            # Version 1.0 has the dictionary encoding that Impala read before 4.0.
            writer = pq.ParquetWriter(file, self.schema, version="1.0", compression="snappy")
            self._writer = self._open.enter_context(writer)
        if self._waiting:
            self._writer.write_table(pa.Table.from_batches(self._waiting))
            self._waiting, self._bytes = [], 0


@contextmanager
def _opened(store: ExportStore, path: str) -> Iterator[Any]:
    with store.system.open_input_file(store.full(path)) as file:
        yield pq.ParquetFile(file, pre_buffer=False)


def oldest_in(store: ExportStore, path: str, times: Collection[str]) -> datetime | None:
    """Reads the oldest value of these time columns from the file's footer."""
    with _opened(store, path) as file:
        indexes = [file.schema.names.index(name) for name in times]
        groups = [file.metadata.row_group(number) for number in range(file.metadata.num_row_groups)]
        found = [group.column(index).statistics for group in groups for index in indexes]
        return min((each.min for each in found if each.has_min_max), default=None)


def _batches(file: Any, columns: Sequence[str] | None = None) -> Iterator[Any]:
    for group in range(file.num_row_groups):  # one reader for all of them would keep what it has read
        yield from file.iter_batches(row_groups=[group], columns=columns, use_threads=False)


def count_rows(store: ExportStore, path: str, columns: Sequence[str], chosen: Callable[[Any], Any]) -> int:
    """Counts a file's chosen rows. `chosen` turns a batch with these columns into a mask."""
    with _opened(store, path) as file:
        return sum(pc.sum(chosen(batch)).as_py() or 0 for batch in _batches(file, columns))


def drop_rows(store: ExportStore, path: str, chosen: Callable[[Any], Any]) -> int:
    """Rewrites a file without the chosen rows, and gives the number left. A file with none is removed."""
    with _opened(store, path) as file, DraftFile(store, path, file.schema_arrow) as draft:
        for batch in _batches(file):
            draft.add(batch.filter(pc.invert(pc.fill_null(chosen(batch), False))))
    draft.commit()
    return draft.rows
