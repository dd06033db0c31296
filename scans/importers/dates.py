"""Registration dates, as databases, spreadsheets and people spell them."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta

_MONTHS = [
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
]
_TIME = re.compile(
    r"(?:,? +|t|^)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? *([ap]m)? *(?:z|utc|gmt)? *(?:([+-])(\d\d):?(\d\d)?)?(?= |$)"
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


class OrderNeeded(Exception):
    """The date reads both day first and month first."""


def parse_date(text: str, order: str = "") -> tuple[datetime, str]:
    """The moment, and the order ("dmy" or "mdy") if the spelling shows one. UTC unless it names an offset.

    Raises ValueError for what is not a date.
    """
    try:
        moment, shown = _iso(text) or _spelled(unicodedata.normalize("NFKC", text).strip().lower(), order)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (OverflowError, OSError):
        raise ValueError(text) from None
    if not 1980 <= moment.year < 2200:
        raise ValueError(text)
    return moment, shown


def _iso(text: str) -> tuple[datetime, str] | None:
    if text[4:5] != "-" and len(text) != 8 and text[8:9] != "T":  # it would take some Unix times for dates
        return None
    try:
        return datetime.fromisoformat(text), ""
    except ValueError:
        return None


def _spelled(text: str, order: str) -> tuple[datetime, str]:
    if _NUMBER.fullmatch(text):
        return _counted(text), ""
    clock = timedelta()
    if time := _TIME.search(text):
        hour, minute, second, half, sign, zone_hours, zone_minutes = time.groups()
        if int(hour) > 24 or int(minute) > 59:
            raise ValueError(text)
        hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
        offset = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
        clock = timedelta(hours=hours, minutes=int(minute), seconds=int(second or 0))
        clock += offset if sign == "-" else -offset
        text = f"{text[: time.start()]} {text[time.end() :]}"
    year, month, day, shown = _day(_WEEKDAY.sub("", text).strip(), order)
    if year < 100:
        year += 1900 if year >= 80 else 2000
    return datetime(year, month, day, tzinfo=UTC) + clock, shown


def _counted(text: str) -> datetime:
    number = float(text)
    if number < 100_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86400))
    if len(text) in (8, 14) and text.isdigit():
        return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)


def _day(text: str, order: str) -> tuple[int, int, int, str]:
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|[年月日]", " ", text))
    numbers = [part for part in parts if part.isdigit()]
    if len(parts) != 3 or len(numbers) < 2:
        raise ValueError(text)
    if len(numbers) == 2:
        word = next(part for part in parts if not part.isdigit())
        [month] = [number for number, name in enumerate(_MONTHS, 1) if len(word) > 2 and name.startswith(word)]
        day, year = map(int, numbers[::-1] if len(numbers[0]) == 4 else numbers)
        return year, month, day, ""
    first, second, third = map(int, numbers)
    if len(numbers[0]) == 4:
        return first, second, third, ""
    if first == second or ("." in text and not order):  # nobody writes the month first with dots
        return third, second, first, ""
    shown = "dmy" if first > 12 else "mdy" if second > 12 else ""
    if not (shown or order):
        raise OrderNeeded
    return (third, second, first, shown) if (shown or order) == "dmy" else (third, first, second, shown)
