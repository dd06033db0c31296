"""The little that differs between SQLite and PostgreSQL. Parameters are named: `%(name)s`."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import msgspec
from django.db import connection, transaction

_sqlite_writer = threading.Lock()


def on_postgresql() -> bool:
    return connection.vendor == "postgresql"


@contextmanager
def writing() -> Iterator[None]:
    # SQLite's own wait for its lock is a poll that a busy writer starves, so our threads line up here first.
    lines_up = not on_postgresql() and not connection.in_atomic_block
    with _sqlite_writer if lines_up else nullcontext(), transaction.atomic():
        yield


def run(statement: str, **parameters: Any) -> list[tuple[Any, ...]]:
    if not on_postgresql():
        statement = statement.replace("GREATEST(", "MAX(").replace("LEAST(", "MIN(")
        statement = statement.replace(" FOR UPDATE SKIP LOCKED", "").replace(" FOR UPDATE", "")
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else []


def run_over(rows: Sequence[Sequence[Any]], columns: str, statement: str, **parameters: Any) -> list[tuple[Any, ...]]:
    """Run a statement that reads `rows` from the table `given`, whose columns are like "id bigint, url text"."""
    if not rows:
        return []
    names, types = zip(*(column.split() for column in columns.split(",")), strict=True)
    if on_postgresql():
        arrays = ", ".join(f"%(column{index})s::{kind}[]" for index, kind in enumerate(types))
        source = f"SELECT * FROM unnest({arrays})"
        for index, values in enumerate(zip(*rows, strict=True)):
            parameters[f"column{index}"] = _array(values, types[index])
    else:
        fields = ", ".join(f"json_extract(value, '$[{index}]')" for index in range(len(names)))
        source = f"SELECT {fields} FROM json_each(%(rows)s)"
        parameters["rows"] = msgspec.json.encode(rows).decode()
    return run(f"WITH given ({', '.join(names)}) AS ({source}) {statement}", **parameters)


def _array(values: Sequence[Any], kind: str) -> str:
    """Write an array as one literal, which costs both ends far less than a literal for each value."""
    if kind != "text":
        return "{" + msgspec.json.encode(values).decode()[1:-1] + "}"
    # No stored text holds NUL, so it can mark the borders while all values are escaped at once.
    escaped = "\0".join(values).replace("\\", "\\\\").replace('"', '\\"')
    return '{"' + escaped.replace("\0", '","') + '"}'


def among(subquery: str) -> str:
    """Write `IN (subquery)` so that the subquery runs first and its results are looked up by index."""
    return f"= ANY(ARRAY({subquery}))" if on_postgresql() else f"IN ({subquery})"
