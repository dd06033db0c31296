"""What a table is, and the few column types that Impala, Spark, Trino and DuckDB all read."""

import re
import typing
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple

import msgspec

Type = Literal["string", "boolean", "bigint", "double", "timestamp", "json"]  # json is stored as a string
Row = tuple[Any, ...]
PARTITION = "scan_date"

_SCALARS: dict[type, Type] = {str: "string", bool: "boolean", int: "bigint", float: "double"}


class Column(NamedTuple):
    name: str
    type: Type
    meaning: str


@dataclass(frozen=True)
class Table:
    name: str
    data_class: str
    meaning: str
    columns: tuple[Column, ...]
    snapshot: bool = False  # it copies rows that change, so the name of a file says nothing of their age
    times: tuple[str, ...] = ("collected_at",)  # the columns that its limit applies to


@dataclass(frozen=True)
class Part:
    """What is written in one step: at most one file for each of its tables."""

    key: str
    mark: str  # changes whenever its rows may have
    tables: Sequence[Table]
    day: date
    pages: Callable[[], Iterable[Mapping[str, Sequence[Row]]]]  # a bounded number of rows at a time, by table
    hour: int = 0
    alone: bool = False  # it replaces the files of other days

    def path(self, table: Table) -> str:
        return f"{table.name}/{PARTITION}={self.day}/part-{self.hour:02}.parquet"


DOMAIN = Column("domain", "string", "The domain, in lower case, as an A-label")
SCAN = (DOMAIN, Column("collected_at", "timestamp", "When the scan started. With `domain`, it identifies the scan"))


def type_for(annotation: Any) -> Type:
    if typing.get_origin(annotation) in (typing.Union, UnionType):
        types = {type_for(option) for option in typing.get_args(annotation) if option is not NoneType}
    elif typing.get_origin(annotation) is Literal:
        types = {type_for(type(option)) for option in typing.get_args(annotation) if option is not None}
    else:
        return next((name for scalar, name in _SCALARS.items() if annotation is scalar), "json")
    if types == {"bigint", "double"}:
        return "double"
    return types.pop() if len(types) == 1 else "json"


def fitted(value: Any, wanted: Type) -> Any:
    """Converts a value for a column. One that it cannot hold, as from an earlier classifier, becomes None."""
    if value is None:
        return None
    if wanted == "json":
        return msgspec.json.encode(value).decode()
    found = _SCALARS.get(type(value))
    if found == "bigint" and not -(2**63) <= value < 2**63:
        return None
    if found == "bigint" and wanted == "double":
        return float(value)
    return value if found == wanted else None


def free_name(text: str, taken: Iterable[str]) -> str:
    """Makes an unused column name that every engine takes."""
    name = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_")[:50]
    taken = {*taken, PARTITION}
    while not name or name in taken:
        name += "_"
    return name


def extend(earlier: Sequence[Column], wanted: Sequence[Column]) -> tuple[list[Column], list[int | None]]:
    """Adds the wanted columns to the earlier ones. Readers rely on those, so none is moved, changed or dropped.

    Gives the columns to write, and for each the place of its value in a row of `wanted`, if it still has one.
    """
    columns = {each.name: each._replace(meaning="No longer filled") for each in earlier}
    indexes = {}
    for place, column in enumerate(wanted):
        if columns.get(column.name, column).type != column.type:
            column = column._replace(name=f"{column.name}_as_{column.type}")
        columns[column.name] = column
        indexes[column.name] = place
    return list(columns.values()), [indexes.get(name) for name in columns]
