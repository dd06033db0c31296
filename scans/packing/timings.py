"""Takes times, durations and TTLs out of JSON, and puts them back to the letter.

Each leaves a mark and a letter for its form. The numbers are listed apart, with commas between them.
"""

import re
from datetime import UTC, datetime
from email.utils import format_datetime, parsedate_to_datetime
from functools import lru_cache

MARK = "\x01"  # JSON holds no control characters
TIME = "t"  # milliseconds since the time before it
DATE = "d"  # an HTTP date, in seconds since the time before it
DURATION = "s"  # milliseconds
VERBATIM = "v"

_NUMBER = r'(at|seconds|ttl)":([0-9]{1,12}(?:\.[0-9]{1,9})?)(?=[,}])'
_HEADER = r'((?i:date|expires))","([A-Za-z]{3}, [0-9]{2} [A-Za-z]{3} 2[0-9]{3} [0-9:]{8} GMT)'
_TIMING = re.compile(f'"(?:{_NUMBER}|{_HEADER})')


@lru_cache(maxsize=1024)
def _http_date(seconds: int) -> str:
    return format_datetime(datetime.fromtimestamp(seconds, UTC), usegmt=True)


@lru_cache(maxsize=1024)
def _seconds_of(date: str) -> int | None:
    """Reads an HTTP date. Gives None unless it would be written the same way again."""
    try:
        seconds = int(parsedate_to_datetime(date).timestamp())
    except ValueError:
        return None
    return seconds if _http_date(seconds) == date else None


def _decimal(milliseconds: int) -> str:
    return repr(milliseconds / 1000)


def take_out(text: str) -> tuple[str, str]:
    """Splits JSON into its outline and its numbers."""
    numbers: list[str] = []
    clock = 0

    def replace(match: re.Match[str]) -> str:
        nonlocal clock
        key, value, header, date = match.groups()
        if header:
            if (seconds := _seconds_of(date)) is None:
                return match[0]
            numbers.append(str(seconds - clock // 1000))
            return f'"{header}","{MARK}{DATE}'
        milliseconds = round(float(value) * 1000)
        if _decimal(milliseconds) != value:
            form, number = VERBATIM, value
        elif key == "at":
            form, number = TIME, str(milliseconds - clock)
            clock = milliseconds
        else:
            form, number = DURATION, str(milliseconds)
        numbers.append(number)
        return f'"{key}":{MARK}{form}'

    outline = _TIMING.sub(replace, text)
    return outline, ",".join("" if number == "0" else number for number in numbers)


def put_back(outline: str, numbers: str) -> str:
    first, *pieces = outline.split(MARK)
    if not pieces:
        return first
    parts = [first]
    clock = 0
    for piece, listed in zip(pieces, numbers.split(","), strict=True):
        form, number = piece[0], listed or "0"
        if form == TIME:
            clock += int(number)
            parts.append(_decimal(clock))
        elif form == DATE:
            parts.append(_http_date(clock // 1000 + int(number)))
        elif form == DURATION:
            parts.append(_decimal(int(number)))
        else:
            parts.append(number)
        parts.append(piece[1:])
    return "".join(parts)
