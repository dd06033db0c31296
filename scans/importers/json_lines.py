"""JSON Lines and JSON arrays: for each domain an object, or its name as a string."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import msgspec

from scans.importers.cells import is_filler
from scans.importers.fields import RawRow, to_rows
from scans.importers.json_stream import json_entries
from scans.importers.rows import Hints, Line, NameParser, OnBadRow, Row, Unreadable, quote
from scans.importers.streams import MAX_LINE
from scans.importers.titles import columns_by_field, detail_columns, fold
from scans.probes.names import BadName


def read_json_lines(lines: Iterable[Line], origin: str | None, hints: Hints, on_bad_row: OnBadRow) -> Iterator[Row]:
    return to_rows(_records(_values(lines, on_bad_row), NameParser(origin), hints, on_bad_row), hints, on_bad_row)


def read_json_array(blocks: Iterator[str], origin: str | None, hints: Hints, on_bad_row: OnBadRow) -> Iterator[Row]:
    """Reads an array whose line may be of any length. Its entries are numbered in place of lines."""
    return to_rows(_records(json_entries(blocks), NameParser(origin), hints, on_bad_row), hints, on_bad_row)


def read_json_values(values: Iterable[Any], on_bad_row: OnBadRow) -> Iterator[Row]:
    """Reads entries that are already decoded, such as those of a request. They are numbered from 1."""
    return to_rows(_records(enumerate(values, 1), NameParser(None), Hints(), on_bad_row), Hints(), on_bad_row)


@lru_cache(maxsize=256)
def _keys(keys: tuple[str, ...], hints: Hints) -> list[str | None]:
    """Finds the key of the name, and then those that `detail_columns` gives."""
    if hints.column:
        column = next((index for index, key in enumerate(keys) if fold(key) == fold(hints.column)), -1)
    else:
        column = columns_by_field(keys).get("name", [-1])[0]
    details = detail_columns([] if hints.names_only else keys, column)
    return [keys[index] if index >= 0 else None for index in (column, *details)]


def _flat(item: dict[str, Any]) -> dict[str, Any]:
    """Reads {"holder": {"id": 1}} as {"holder.id": 1}."""
    if dict not in map(type, item.values()):
        return item
    plain = {key: value for key, value in item.items() if not isinstance(value, dict)}
    objects = {key: value for key, value in item.items() if isinstance(value, dict)}
    return plain | {f"{key}.{inner}": value for key, each in objects.items() for inner, value in each.items()}


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


def _objects(lines: Iterable[Line]) -> Iterator[Line]:
    """Joins the lines of an indented object, so that a pretty-printed array is read too."""
    source = iter(lines)
    for number, text in source:
        if text.strip() == "{":
            end = text.rstrip().replace("{", "}")
            for _, more in source:
                text += more
                if more.startswith(end) or len(text) > MAX_LINE:
                    break
            if len(text) > MAX_LINE:
                raise Unreadable(f"The object on line {number} is longer than the limit of {MAX_LINE:,} characters.")
        if not is_filler(text) and text.strip() not in ("[", "]"):
            yield number, text.strip().removesuffix(",")


def _decode(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except ValueError:
        return json.loads(text)  # slower, but takes the NaN that Python and pandas write


def _values(lines: Iterable[Line], on_bad_row: OnBadRow) -> Iterator[tuple[int, Any]]:
    for number, text in _objects(lines):
        try:
            value = _decode(text)
        except (ValueError, RecursionError):
            on_bad_row(number, "it is not valid JSON")
        else:
            yield number, value


def _records(
    values: Iterable[tuple[int, Any]], names: NameParser, hints: Hints, on_bad_row: OnBadRow
) -> Iterator[RawRow]:
    for number, value in values:
        for item in value if isinstance(value, list) and value else [value]:
            if isinstance(item, str):
                item = {hints.column or "domain": item}
            elif isinstance(item, dict):
                item = _flat(item)
            if not isinstance(item, dict) or (keys := _keys(tuple(item), hints))[0] is None:
                on_bad_row(number, f"it has no key {quote(hints.column or 'domain')}")
                continue
            name, date, registrar, status, contact, *holder = (_text(item.get(key)) for key in keys)
            try:
                yield RawRow(number, names.read(name), date, registrar, status, contact, holder)
            except BadName as error:
                on_bad_row(number, f"{quote(name)}: {error}")
