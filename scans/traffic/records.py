"""Reads the cells of a table of query counts, from text, JSON or Parquet. Nothing here uses the database."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from scans.importers.cells import SEPARATORS, is_filler, split_rows
from scans.importers.json_stream import json_entries, without_preamble
from scans.importers.rows import Line, Unreadable
from scans.importers.streams import File, TextReader, peek
from scans.importers.titles import fold
from scans.probes.text import clean

# Its line or number, and its domain, count and day. The day is None if there is no such column.
Record = tuple[int, Sequence[Any]]

_TITLES = (  # folded, the best first
    ("domain", "domainname", "dnsdomainname", "fqdn", "name", "qname"),
    ("queries", "querycount", "queriescount", "numqueries", "totalqueries", "count", "total", "hits", "requests"),
    ("date", "querydate", "day", "time", "timestamp"),
)
_NO_TITLES = 'It needs a header that names the columns "domain", "day" and "queries".'
_HEADER_WITHIN = 30  # lines
_PARQUET = b"PAR1"


def read_records(file: File, encoding: str = "") -> Iterator[Record]:
    """Yields the records of a path, a binary file or "-". Raises Unreadable."""
    if _is_parquet(file):
        return _parquet_records(file)
    text = TextReader(file, encoding)
    start, blocks = peek(text.blocks(), 4096)
    if without_preamble(start).startswith(("{", "[")):
        return _json_records(blocks)
    return _table_records(text.lines(blocks))


def _columns(titles: Sequence[str]) -> list[int]:
    """Finds the columns of the domain, the count and, if there is one, the day. Empty if it is no header."""
    folded = [fold(title) for title in titles]
    found = [next((folded.index(title) for title in known if title in folded), None) for known in _TITLES]
    return [] if None in found[:2] else [column for column in found if column is not None]


def _picked(cells: Sequence[Any], columns: list[int]) -> list[Any]:
    picked = [cells[column] if column < len(cells) else "" for column in columns]
    return picked if len(picked) == len(_TITLES) else [*picked, None]


def _find_header(head: list[Line]) -> tuple[int, str, list[str]]:
    """Gives the header's place among the first lines, its separator and its titles."""
    for place, line in enumerate(head):
        for separator in SEPARATORS:
            _, titles = next(split_rows([line], separator))
            if _columns(titles) and not (separator == " " and is_filler(line[1])):
                return place, separator, titles
    raise Unreadable(_NO_TITLES)


def _table_records(lines: Iterator[Line]) -> Iterator[Record]:
    head = list(islice((line for line in lines if line[1].strip()), _HEADER_WITHIN))
    place, separator, titles = _find_header(head)
    columns = _columns(titles)
    body = (line for line in chain(head[place + 1 :], lines) if not is_filler(line[1]))
    for number, cells in split_rows(body, separator):
        if any(cell.strip() for cell in cells[len(titles) :]):
            # An unquoted "1,200" in a CSV would otherwise be read as 1.
            cells = [cell if column != columns[1] else separator.join(cells) for column, cell in enumerate(cells)]
        if cells != titles:  # files that were joined repeat their header
            yield number, _picked(cells, columns)


def _json_records(blocks: Iterator[str]) -> Iterator[Record]:
    columns_by_keys: dict[tuple[str, ...], list[int]] = {}
    for number, entry in json_entries(blocks):
        keys = tuple(entry) if isinstance(entry, dict) else ()
        if keys not in columns_by_keys:
            columns_by_keys = {keys: _columns(keys)}
        if not columns_by_keys[keys]:
            raise Unreadable(f'Entry {number:,} needs the fields "domain", "day" and "queries".')
        values = ["" if value is None else value for value in entry.values()]
        yield number, _picked(values, columns_by_keys[keys])


def _is_parquet(file: File) -> bool:
    if not isinstance(file, str | os.PathLike):
        start = file.read(len(_PARQUET))
        file.seek(0)
        return start == _PARQUET
    if os.path.isfile(file):  # a look at a pipe would use up its start
        with suppress(OSError), open(file, "rb") as opened:
            return _is_parquet(opened)
    return False


def _parquet_records(file: File) -> Iterator[Record]:
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        raise Unreadable("Parquet needs the export extra: pip install 'zonewatch[export]'.") from None
    try:
        with parquet.ParquetFile(file) as table:
            titles = table.schema_arrow.names
            if not (wanted := [titles[column] for column in _columns(titles)]):
                raise Unreadable(_NO_TITLES)
            batches = table.iter_batches(columns=wanted)
            rows = (
                row for batch in batches for row in zip(*(batch[title].to_pylist() for title in wanted), strict=True)
            )
            for number, row in enumerate(rows, 1):
                yield number, _picked([_plain(value) for value in row], list(range(len(wanted))))
    except (pyarrow.ArrowException, OSError, OverflowError) as error:
        raise Unreadable(f"The Parquet file is damaged or truncated ({clean(str(error), 200)}).") from None


def _plain(value: Any) -> Any:
    """Impala writes its strings as bytes."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else value
