"""Turns the records of a file into query counts. Nothing here uses the database."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from scans.importers.bad_rows import BadRowLimit
from scans.importers.dates import AmbiguousDate, parse_date
from scans.importers.rows import OnBadRow, Unreadable, quote
from scans.importers.streams import File
from scans.probes.names import BadName, normalise
from scans.traffic.records import read_records

_WRAPPING = " \t\xa0\"'“”‘’"
_ISO_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?=[T ])")
_WHOLE = re.compile(r"([0-9]{1,12})(?:[.,]00?)?")
_EXPONENT = re.compile(r"[0-9](?:\.[0-9]+)?[eE]\+?0?[0-9]")  # as R and spreadsheets write large numbers
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,.' \xa0\u202f])[0-9]{3}(?:\1[0-9]{3}){0,2}")


class QueryCount(NamedTuple):
    name: str
    day: date
    queries: int


@dataclass(frozen=True, slots=True)
class CountHints:
    """Settles what a file leaves open."""

    day: date | None = None  # of a file that has no column for it
    date_order: str = ""
    encoding: str = ""


def read_counts(file: File, on_bad_row: OnBadRow, hints: CountHints) -> Iterator[QueryCount]:
    """Yields a file's counts, in order. Raises Unreadable at any point, also if it turns out to hold none."""
    limit = BadRowLimit(on_bad_row)
    for number, (name, queries, day) in read_records(file, hints.encoding):
        try:
            count = QueryCount(_name(str(name)), _day(day, hints), _number(str(queries)))
        except ValueError as error:
            limit.bad_row(number, str(error))
        else:
            limit.good += 1
            yield count
    if not limit.good:
        raise Unreadable(f"It holds no query counts{limit.first}.")


def _name(text: str) -> str:
    try:
        return normalise(text.strip(_WRAPPING))
    except BadName as error:
        raise ValueError(f"{quote(text)}: {error}") from None


def _number(text: str) -> int:
    text = text.strip(_WRAPPING)
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if grouped := _GROUPED.fullmatch(text):
        return int(text.replace(grouped[1], ""))
    if _EXPONENT.fullmatch(text):
        return round(float(text))
    raise ValueError(f"{quote(text)} is not a number of queries")


def _day(cell: object, hints: CountHints) -> date:
    if cell is not None:
        return _parse_day(str(cell).strip(_WRAPPING), hints.date_order)
    if hints.day is None:
        raise Unreadable('It has no column "day". Add one, or give the day with --day.')
    return hints.day


@lru_cache(maxsize=1024)
def _parse_day(text: str, order: str) -> date:
    if written := _ISO_DAY.match(text):  # midnight in another time zone must not become the day before
        text = written[0]
    try:
        moment = parse_date(text, order).moment
    except AmbiguousDate:
        raise Unreadable(f"The date {quote(text)} reads both ways. Give the order: --date-order dmy or mdy.") from None
    except ValueError:
        raise ValueError(f"{quote(text)} is not a date") from None
    return moment.date()
