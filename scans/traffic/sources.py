"""Imports query counts from a database, and on a schedule."""

import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO

from scans.importers.fetching import fetch_due, opened
from scans.importers.rows import Unreadable
from scans.importers.sources import DATABASE_SCHEMES, DOWNLOAD_SECONDS
from scans.importers.streams import MAX_BYTES
from scans.models import TrafficSource
from scans.traffic.importing import import_counts
from scans.traffic.reading import CountHints, read_counts


@contextmanager
def query_result(address: str, query: str) -> Iterator[IO[bytes]]:
    """Runs a query on PostgreSQL, and gives its rows as a file. Raises Unreadable."""
    from scans.importers.queries import export_query

    with tempfile.TemporaryFile() as result:
        export_query(address, query, result, column="domain")  # so that no column is renamed
        if not result.tell():
            raise Unreadable("The query gave no rows.")
        result.seek(0)
        yield result


def import_due_sources(*, use_network: bool) -> None:
    fetch_due(TrafficSource.objects.all(), import_source, use_network=use_network)


def import_source(source: TrafficSource) -> None:
    bad_lines: list[int] = []
    with _contents(source) as file:
        counts = read_counts(file, lambda line, _: bad_lines.append(line), CountHints(date_order=source.date_order))
        result = f"{import_counts(counts, 'the schedule')}."
    if bad_lines:
        result += f" Bad rows: {len(bad_lines):,}, the first on line {bad_lines[0]:,}."
    TrafficSource.objects.filter(pk=source.pk).update(last_result=result)


def _contents(source: TrafficSource) -> AbstractContextManager[IO[bytes]]:
    if source.address.startswith(DATABASE_SCHEMES):
        return query_result(source.address, source.query)
    return opened(source, max_bytes=MAX_BYTES, seconds=DOWNLOAD_SECONDS)
