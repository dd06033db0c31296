"""Writes many rows in few statements, on both databases. The ORM's own bulk methods cost several times the CPU."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

import msgspec
from django.db import connection, models, transaction

T = TypeVar("T")
Rows = Iterable[Sequence[Any]]

_MAX_PARAMETERS = 30_000  # SQLite takes 32,766
_MAX_BYTES = 500_000
_COPY_ROWS = 20_000
_COPY_ESCAPES = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def to_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


@contextmanager
def atomic() -> Iterator[None]:
    """Opens a transaction for the writes of one batch, with SQLite's statement journals in memory.

    A statement of many rows saves the old form of each page that it changes, and would write those to a temporary file.
    The setting covers sorts and temporary tables too, so it does not suit a connection as a whole.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        with transaction.atomic():
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA temp_store = MEMORY")
    try:
        with transaction.atomic():
            yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA temp_store = DEFAULT")


def _adapter(field: Any) -> Callable[[Any], Any] | None:
    if isinstance(field, models.JSONField):
        return to_json
    if isinstance(field, models.DateTimeField) and connection.vendor == "sqlite":
        return connection.ops.adapt_datetimefield_value
    return None


def _statements(rows: Rows, fields: Sequence[Any]) -> Iterator[list[Sequence[Any]]]:
    """Splits rows into statements. The driver makes several copies of one, so long values get small statements."""
    long = [index for index, field in enumerate(fields) if isinstance(field, models.BinaryField | models.TextField)]
    for chunk in chunks(rows, _MAX_PARAMETERS // len(fields)):
        start = size = 0
        for end, row in enumerate(chunk if long else (), 1):
            size += sum(len(row[index] or "") for index in long)
            if size > _MAX_BYTES:
                yield chunk[start:end]
                start, size = end, 0
        if start < len(chunk):
            yield chunk[start:]


def _execute(template: str, fields: Sequence[Any], rows: Rows, returning: bool = False) -> list[Any]:
    """Runs a statement over all rows, in as few parts as possible. `template` has `{values}` where the rows go."""
    adapters = [(index, adapt) for index, field in enumerate(fields) if (adapt := _adapter(field))]
    placeholder = f"({','.join(['%s'] * len(fields))})"
    found = []
    with connection.cursor() as cursor:
        for chunk in _statements(rows, fields):
            parameters = [value for row in chunk for value in row]
            for index, adapt in adapters:
                column = parameters[index :: len(fields)]
                parameters[index :: len(fields)] = [None if value is None else adapt(value) for value in column]
            cursor.execute(template.replace("{values}", ",".join([placeholder] * len(chunk))), parameters)
            if returning:
                found += cursor.fetchall()
    return found


def _fields(model: type[models.Model], names: Sequence[str]) -> list[Any]:
    return [model._meta.get_field(name) for name in names]


def insert(
    model: type[models.Model], names: Sequence[str], rows: Rows, on_conflict: str = "", returning: str = ""
) -> list[Any]:
    """Inserts rows. `on_conflict` and `returning` are SQL, where the existing row is `old` and the new `excluded`."""
    fields = _fields(model, names)
    columns = ",".join(f'"{field.column}"' for field in fields)
    # SQLite does not know the alias in RETURNING, so columns are named bare there.
    sql = f"INSERT INTO {model._meta.db_table} AS old ({columns}) VALUES {{values}}"
    sql += f" ON CONFLICT {on_conflict}" if on_conflict else ""
    sql += f" RETURNING {returning}" if returning else ""
    return _execute(sql, fields, rows, bool(returning))


def _copy_text(value: Any) -> str:
    return r"\N" if value is None else str(value).translate(_COPY_ESCAPES)


def copy(model: type[models.Model], names: Sequence[str], rows: Rows) -> None:
    """Inserts very many rows of text, numbers and times. On PostgreSQL it is much quicker than `insert`."""
    if connection.vendor != "postgresql":
        insert(model, names, rows)
        return
    columns = ",".join(f'"{field.column}"' for field in _fields(model, names))
    with connection.cursor() as cursor, connection.wrap_database_errors:
        for chunk in chunks(rows, _COPY_ROWS):
            as_text = lru_cache(maxsize=None, typed=True)(_copy_text)  # most values repeat
            lines = "".join(["\t".join(map(as_text, row)) + "\n" for row in chunk])
            cursor.copy_expert(f"COPY {model._meta.db_table} ({columns}) FROM STDIN", io.BytesIO(lines.encode()))


def upsert(model: type[models.Model], key: Sequence[str], names: Sequence[str], rows: Rows) -> None:
    """Inserts or updates rows, each with the key's values first. Sort the rows where two writers may meet."""
    target = ",".join(f'"{field.column}"' for field in _fields(model, key))
    changes = ",".join(f'"{field.column}"=excluded."{field.column}"' for field in _fields(model, names))
    insert(model, [*key, *names], rows, f"({target}) DO UPDATE SET {changes}")


def update(model: type[models.Model], names: Sequence[str], rows: Rows) -> None:
    """Updates rows, each given as its primary key and the named fields' values. Missing rows are passed over."""
    key = model._meta.pk
    fields = _fields(model, names)
    table = model._meta.db_table
    cast = connection.vendor == "postgresql"  # which takes an untyped value in VALUES for text
    changes = ",".join(
        f'"{field.column}"=new.column{number}' + (f"::{field.cast_db_type(connection)}" if cast else "")
        for number, field in enumerate(fields, 2)
    )
    sql = f'UPDATE {table} SET {changes} FROM (VALUES {{values}}) AS new WHERE {table}."{key.column}"=new.column1'
    _execute(sql, [key, *fields], rows)


def save(model: type[models.Model], instances: Iterable[models.Model], names: Sequence[str]) -> None:
    """Saves these fields of the instances, like `bulk_update` but without its expression for each value."""
    update(model, names, [(each.pk, *(getattr(each, name) for name in names)) for each in instances])
