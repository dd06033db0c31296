"""Copies a model's table from SQLite to the default database. Values go as they are stored, not through the ORM."""

import io
import re
from collections.abc import Iterator
from typing import Any

import psycopg2
from django.apps import apps
from django.db import connection, models
from django.db.backends.base.base import BaseDatabaseWrapper

from crawlerproject.moving import CannotMove

Model = type[models.Model]

_CHUNK = 4 << 20  # bytes
_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


def stored_models() -> list[Model]:
    """Lists the models that have a table, with those behind many-to-many fields."""
    every = apps.get_models(include_auto_created=True)
    return [model for model in every if model._meta.managed and not model._meta.proxy]


def table_of(model: Model) -> str:
    return f'"{model._meta.db_table}"'


def count_rows(database: BaseDatabaseWrapper, model: Model) -> int:
    with database.cursor() as cursor:
        cursor.execute(f"SELECT count(*) FROM {table_of(model)}")
        return int(cursor.fetchone()[0])


def _cell(value: Any, field: Any) -> str:
    """Writes a value in COPY's text format. Times are UTC in both databases."""
    if value is None:
        return "\\N"
    if isinstance(value, bytes):
        return "\\\\x" + value.hex()
    if isinstance(field, models.DurationField):
        return f"{value} microseconds"
    return str(value).translate(_ESCAPES)


def _chunks(rows: Any, fields: list[Any]) -> Iterator[tuple[list[int], bytes]]:
    """Yields COPY data in chunks, each with its rowids. Each row starts with its rowid."""
    rowids, lines = [], bytearray()
    for rowid, *values in rows:
        rowids.append(rowid)
        lines += "\t".join(map(_cell, values, fields)).encode() + b"\n"
        if len(lines) >= _CHUNK:
            yield rowids, bytes(lines)
            rowids, lines = [], bytearray()
    if rowids:
        yield rowids, bytes(lines)


def copy_table(source: BaseDatabaseWrapper, model: Model) -> int:
    """Copies a model's rows into its empty table, and gives their number."""
    fields = [field for field in model._meta.local_concrete_fields if not field.generated]
    table = table_of(model)
    columns = ",".join(f'"{field.column}"' for field in fields)
    with source.cursor() as reader, connection.cursor() as writer:
        reader.execute(f"SELECT rowid, {columns} FROM {table}")
        for rowids, lines in _chunks(reader, fields):
            try:
                writer.copy_expert(f"COPY {table} ({columns}) FROM STDIN", io.BytesIO(lines))
            except (psycopg2.DataError, psycopg2.IntegrityError, psycopg2.errors.ProgramLimitExceeded) as error:
                # SQLite enforces neither lengths nor the ban on NUL. The value may be hostile, so it is not shown.
                line = re.search(r"COPY \w+, line (\d+)(, column \w+)?", error.diag.context or "")
                place = f"rowid {rowids[int(line[1]) - 1]}{line[2] or ''}" if line else "a row"
                raise CannotMove(
                    f"PostgreSQL refuses {place} of the table {table}: {error.diag.message_primary!r}. "
                    "Correct that row, and move again."
                ) from None
    wanted = count_rows(source, model)
    arrived = count_rows(connection, model)
    if wanted != arrived:
        raise CannotMove(f"the table {table} has {wanted:,} rows, but {arrived:,} arrived")
    _continue_sequence(source, model)
    return arrived


def _continue_sequence(source: BaseDatabaseWrapper, model: Model) -> None:
    """Sets the sequence past the last key ever given, because exports and the API remember keys of deleted rows."""
    if not (key := model._meta.auto_field) or key.model is not model:
        return
    with source.cursor() as reader, connection.cursor() as writer:
        reader.execute(
            f'SELECT max(used) FROM (SELECT max("{key.column}") AS used FROM {table_of(model)} '
            "UNION SELECT seq FROM sqlite_sequence WHERE name = %s)",
            [model._meta.db_table],
        )
        following = max(reader.fetchone()[0] or 0, 0) + 1
        writer.execute(
            "SELECT setval(pg_get_serial_sequence(%s, %s), %s, false)", [table_of(model), key.column, following]
        )
