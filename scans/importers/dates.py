"""Reads registration dates, as databases, spreadsheets and people spell them."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser

_NUMBER = re.compile(r"\d+(\.\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_CLOCK = re.compile(r"(?<![\d:+-])([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d|60)(?:[.,]\d+)?)?(?![\d:])")
_UTC_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT) *(?=[+-])")  # dateutil would reverse the sign, as POSIX does
_SEPARATORS = str.maketrans("年月日,", "//  ")  # dateutil would take a comma for a decimal point
_CLOCK_AND_OFFSET = re.compile(r"01:00(?:[ A-Z]*[+-]\d\d:?(?:\d\d)?)?")
# dateutil fills in missing parts from a default. These differ in every part, so a missing one shows.
_DEFAULT = datetime(2000, 1, 1, tzinfo=UTC)
_OTHER_DEFAULT = datetime(2004, 3, 3, tzinfo=UTC)


class AmbiguousDate(Exception):
    """The date reads both day first and month first."""


class ParsedDate(NamedTuple):
    moment: datetime
    order: str = ""  # "dmy" or "mdy", if the spelling shows it


class _ParserInfo(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """Puts a two-digit year between 1980 and 2079, whatever today's date is."""
        if year >= 100 or century_specified:
            return year
        return year + (1900 if year >= 80 else 2000)


_parser = parser.parser(_ParserInfo())


def parse_date(text: str, order: str = "") -> ParsedDate:
    """Reads a date, in UTC unless it names an offset. `order` settles one that reads both ways.

    Raises AmbiguousDate if there is no `order` to do so, and ValueError for what is not a date.
    """
    try:
        moment, shown_order = _from_iso(text) or _from_other_spelling(text, order)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ArithmeticError, OSError):
        raise ValueError(text) from None
    if not 1980 <= moment.year < 2200:
        raise ValueError(text)
    return ParsedDate(moment, shown_order)


def _from_iso(text: str) -> ParsedDate | None:
    if text[4:5] != "-" and len(text) != 8 and text[8:9] != "T":  # it would take some Unix times for dates
        return None
    try:
        return ParsedDate(datetime.fromisoformat(text))
    except ValueError:
        return None


def _from_other_spelling(text: str, order: str) -> ParsedDate:
    text = unicodedata.normalize("NFKC", text[:200]).strip().upper()
    if _NUMBER.fullmatch(text):
        return ParsedDate(_from_number(text))
    clock = _CLOCK.search(text)
    if not clock:
        return _from_words(text, order)
    # dateutil is too slow for each of millions of rows. With one time of day for all, it reads each day once.
    hour, minute, second = map(int, clock.groups("0"))
    if "AM" in text or "PM" in text:
        hour %= 12
    at_one = _from_words(f"{text[: clock.start()]}01:00{text[clock.end() :]}", order)
    return ParsedDate(at_one.moment + timedelta(hours=hour - 1, minutes=minute, seconds=second), at_one.order)


def _from_number(text: str) -> datetime:
    """Reads a spreadsheet's serial number, a date without separators, or Unix time in seconds or milliseconds."""
    number = float(text)
    if number < 100_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86400))
    if len(text) in (8, 14) and text.isdigit():
        digits = text.ljust(14, "0")
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:]}")
    seconds = number / 1000 if number > 1e11 else number
    return datetime.fromtimestamp(seconds, UTC)


def _utc_offset(zone_name: str | None, offset: int | None) -> int:
    if zone_name and offset is None:  # such as CST, which is three different zones
        raise ValueError(zone_name)
    return offset or 0


@lru_cache(maxsize=2**15)
def _from_words(text: str, order: str) -> ParsedDate:
    text = _UTC_BEFORE_OFFSET.sub("", text).translate(_SEPARATORS)
    numbers = re.findall(r"\d+", _CLOCK_AND_OFFSET.sub(" ", text))
    moment = _parser.parse(text, _DEFAULT, tzinfos=_utc_offset)
    if len(numbers) == 3 and len(numbers[0]) < 4:
        return _in_order(moment, int(numbers[0]), order, has_dots="." in text)
    is_complete = len(numbers) in (2, 3) and moment == _parser.parse(text, _OTHER_DEFAULT, tzinfos=_utc_offset)
    if not is_complete:
        raise ValueError(text)
    return ParsedDate(moment)


def _in_order(moment: datetime, first_number: int, order: str, has_dots: bool) -> ParsedDate:
    """Settles day and month in a date of three numbers, which dateutil has read month first if it could."""
    if first_number not in (moment.day, moment.month):  # dateutil took it for a year
        raise ValueError(first_number)
    if moment.day == moment.month:
        return ParsedDate(moment)
    is_day_first = first_number == moment.day
    if has_dots and not order:  # nobody writes the month first with dots
        return ParsedDate(moment if is_day_first else _swap_day_and_month(moment))
    if moment.day > 12:
        return ParsedDate(moment, "dmy" if is_day_first else "mdy")
    if not order:
        raise AmbiguousDate
    return ParsedDate(_swap_day_and_month(moment) if order == "dmy" else moment)


def _swap_day_and_month(moment: datetime) -> datetime:
    return moment.replace(day=moment.month, month=moment.day)
