"""Holds a file's rows in temporary tables, which on SQLite take no write lock. `import_rows` has each name once.

Holder data waits in a table of its own, by the row's position, so that a file without any pays nothing for it.
"""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime

from django.db import DatabaseError, InterfaceError, connection

from core import bulk
from scans.importers.rows import HOLDER_DATES, Holder, Row

CHUNK = 4500  # SQLite takes 32,766 parameters, and a row has seven
_TABLES = ("import_raw", "import_rows", "import_holders", "import_changes", "import_scope")
_COLUMNS = "position, parent, registered_at, registrar, status, contact"


def _drop() -> None:
    with connection.cursor() as cursor:
        for table in _TABLES:
            cursor.execute(f"DROP TABLE IF EXISTS {'pg_temp' if connection.vendor == 'postgresql' else 'temp'}.{table}")


def _stored(moment: datetime | None) -> str | None:
    """Formats a time as Django does on SQLite. Its PostgreSQL sessions are in UTC, so it suits those too."""
    return moment.isoformat(" ").removesuffix("+00:00") if moment else None


def _copy_line(position: int, row: Row) -> str:
    name, moment, registrar, status, contact, _ = row
    # Readers leave no control characters, so the backslash is all that needs escaping.
    details = f"{registrar}\t{status}\t{contact}".replace("\\", "\\\\")
    date = _stored(moment) or r"\N"
    return f"{position}\t{name}\t{name.partition('.')[2]}\t{date}\t{details}\n"


def _add_holders(holders: Sequence[tuple[int, Holder]]) -> None:
    placeholders = f"({','.join(['%s'] * (len(Holder._fields) + 1))})"
    with connection.cursor() as cursor:
        for chunk in bulk.chunks(holders, CHUNK // 2):
            values = [
                _stored(value) if isinstance(value, datetime) else value
                for position, holder in chunk
                for value in (position, *holder)
            ]
            cursor.execute("INSERT INTO import_holders VALUES " + ",".join([placeholders] * len(chunk)), values)


class StagingTable:
    def __init__(self) -> None:
        self.rows = 0
        self.has_holders = False

    def add(self, rows: Sequence[Row]) -> None:
        with connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                text = "".join([_copy_line(position, row) for position, row in enumerate(rows, self.rows)])
                with connection.wrap_database_errors:
                    cursor.copy_expert("COPY import_raw FROM STDIN", io.BytesIO(text.encode()), 2**16)
            else:
                values = [
                    value
                    for position, (name, moment, registrar, status, contact, _) in enumerate(rows, self.rows)
                    for value in (position, name, name.partition(".")[2], _stored(moment), registrar, status, contact)
                ]
                cursor.execute(
                    "INSERT INTO import_raw VALUES " + ",".join(["(%s,%s,%s,%s,%s,%s,%s)"] * len(rows)), values
                )
        if holders := [(position, row.holder) for position, row in enumerate(rows, self.rows) if row.holder]:
            _add_holders(holders)
            self.has_holders = True
        self.rows += len(rows)

    def finish(self) -> int:
        """Keeps each name's row with the latest date, else its last with data. Returns the number of names."""
        postgresql = connection.vendor == "postgresql"
        name = 'name COLLATE "default" AS name' if postgresql else "name"  # as in the index on domains
        is_bare = "registrar || status || contact = ''"
        if self.has_holders:
            is_bare += " AND NOT EXISTS (SELECT 1 FROM import_holders h WHERE h.position = import_raw.position)"
        with connection.cursor() as cursor:
            cursor.execute(
                f"""CREATE TEMPORARY TABLE import_rows AS SELECT {name}, {_COLUMNS} FROM (
                    SELECT *, row_number() OVER (
                        PARTITION BY name
                        ORDER BY registered_at DESC NULLS LAST, {is_bare}, position DESC
                    ) AS place FROM import_raw
                ) AS ranked WHERE place = 1"""
            )
            cursor.execute("DROP TABLE import_raw")
            cursor.execute("ANALYZE import_rows" if postgresql else "CREATE INDEX import_name ON import_rows (name)")
            if postgresql:
                cursor.execute("ANALYZE import_holders")
            cursor.execute("SELECT count(*) FROM import_rows")
            return int(cursor.fetchone()[0])


@contextmanager
def staging() -> Iterator[StagingTable]:
    name, moment = ('text COLLATE "C"', "timestamptz") if connection.vendor == "postgresql" else ("text", "text")
    _drop()
    with connection.cursor() as cursor:
        cursor.execute(
            f"CREATE TEMPORARY TABLE import_raw (position bigint, name {name}, parent text, registered_at {moment}, "
            "registrar text, status text, contact text)"
        )
        columns = ", ".join(f"{field} {moment if field in HOLDER_DATES else 'text'}" for field in Holder._fields)
        cursor.execute(f"CREATE TEMPORARY TABLE import_holders (position bigint PRIMARY KEY, {columns})")
    try:
        yield StagingTable()
    finally:
        with suppress(DatabaseError, InterfaceError):  # a lost connection took them with it
            _drop()
