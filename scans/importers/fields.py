"""Parses the registration data in a row's cells."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from scans.importers import holder_values
from scans.importers.dates import AmbiguousDate, parse_date
from scans.importers.rows import HOLDER_DATES, Hints, Holder, OnBadRow, Row, Unreadable, quote
from scans.probes.text import clean

_NOTHING = {"", "-", "--", "–", "—", "?", "n/a", "na", "#n/a", "null", "none", "nan", "unknown", "\\n"}
_EMAIL = re.compile(r"(?:[^<>@]*<|mailto:)?([^\s@<>,;:\"\\]{1,64}@[\w.-]{1,180}\.[\w-]{2,})>?")
_NOISE = re.compile(r"\x1b\[[\d;]*m|[\0\u200b\ufeff]")  # colour codes and padding
_COUNTRY = Holder._fields.index("holder_country")
_MAX_HELD = 50_000
_MAX_VALUE = 1000  # characters of a cell that are held or cached


class RawRow(NamedTuple):
    """A row whose name has been read, and whose other values are still the file's text."""

    line: int
    name: str
    date: str
    registrar: str
    status: str
    contact: str
    holder: Sequence[str] = ()  # a cell for each field of Holder, if the file has any of them

    @property
    def dates(self) -> list[str]:
        return [text.strip() for text in (self.date, *self.holder[-len(HOLDER_DATES) :])]

    def shortened(self) -> "RawRow":
        date, registrar, status, contact = (
            value[:_MAX_VALUE] for value in (self.date, self.registrar, self.status, self.contact)
        )
        holder = [value[:_MAX_VALUE] for value in self.holder]
        return RawRow(self.line, self.name, date, registrar, status, contact, holder)


def to_rows(records: Iterable[RawRow], hints: Hints, on_bad_row: OnBadRow) -> Iterator[Row]:
    """Parses the records' values. From the first ambiguous date on, rows wait until another date shows the order."""
    parser = _RowParser(hints.date_order, on_bad_row)
    held: list[RawRow] = []
    for record in records:
        if not held:
            try:
                yield parser.row(record)
                continue
            except AmbiguousDate:
                pass
        held.append(record.shortened())
        if parser.learn_order(record):
            yield from map(parser.row, held)
            held.clear()
        elif len(held) > _MAX_HELD:
            break
    if held:
        date = next(filter(_is_ambiguous, held[0].dates), held[0].date)
        raise Unreadable(
            f"The date {quote(date)} on line {held[0].line} could be day first or month first. "
            "Say which: --date-order dmy or --date-order mdy."
        )


def _is_ambiguous(text: str) -> bool:
    try:
        parse_date(text)
    except (AmbiguousDate, ValueError) as error:
        return isinstance(error, AmbiguousDate)
    return False


def tidy(text: str) -> str:
    """Turns a cell into one short line, or into "" if it only says that there is no value."""
    return _tidy(text[:_MAX_VALUE])


@lru_cache(maxsize=4096)
def _tidy(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", _NOISE.sub("", text)).split())
    return "" if text.lower() in _NOTHING else clean(text, 200)


class _RowParser:
    """Parses a row's values. A bad one costs the row that value, not its name, which in a zone would count as gone."""

    def __init__(self, order: str, on_bad_row: OnBadRow) -> None:
        self.order = order
        self.on_bad_row = on_bad_row
        self.order_line = 0  # the line whose date showed the order; 0 if the user gave it

    def learn_order(self, record: RawRow) -> bool:
        for text in record.dates:
            with suppress(AmbiguousDate, ValueError):
                self.order = self.order or parse_date(text).order
        self.order_line = record.line
        return bool(self.order)

    def row(self, record: RawRow) -> Row:
        if record.holder and not self.order:
            self._check_dates(record)
        registered_at = self._date(record.line, record.date.strip())
        contact = self._contact(record.line, record.contact.strip()) if record.contact else ""
        holder = self._holder(record.line, record.holder) if record.holder else None
        return Row(record.name, registered_at, tidy(record.registrar), tidy(record.status), contact, holder)

    def _check_dates(self, record: RawRow) -> None:
        """Raises AmbiguousDate before any bad value is reported, since the row will then be parsed again."""
        if any(text and _is_ambiguous(text) for text in record.dates):
            raise AmbiguousDate

    def _holder(self, line: int, cells: Sequence[str]) -> Holder | None:
        *texts, expires, deleted = cells
        holder_id, name, organisation, country, phone, verification, tech = (
            text and holder_values.disclosed(tidy(text)) for text in texts
        )
        if cells[_COUNTRY].strip() == "NA":  # Namibia, and not "not available"
            country = "NA"
        holder = Holder(
            holder_id,
            name,
            organisation,
            holder_values.country(country),
            self._phone(line, phone),
            holder_values.verification(verification),
            tech,
            self._date(line, expires.strip()),
            self._date(line, deleted.strip()),
        )
        return holder if any(holder) else None

    def _phone(self, line: int, text: str) -> str:
        try:
            return holder_values.phone_number(text)
        except ValueError:
            self.on_bad_row(line, "the phone is not one whole phone number; the name was taken without it")
            return ""

    def _date(self, line: int, text: str) -> datetime | None:
        if text.lower() in _NOTHING:
            return None
        try:
            date = parse_date(text, self.order)
        except ValueError:
            self.on_bad_row(line, f"{quote(text)} is not a date; the name was taken without it")
            return None
        if not date.order or date.order == self.order:
            return date.moment
        if not self.order:
            self.order = date.order
            self.order_line = line
            return date.moment
        if self.order_line:
            raise Unreadable(
                f"The dates on lines {self.order_line} and {line} put day and month in different orders. "
                "Spell them alike, or say which is right: --date-order dmy or --date-order mdy."
            )
        self.on_bad_row(line, f"{quote(text)} is not in {self.order} order; the name was taken without it")
        return None

    def _contact(self, line: int, text: str) -> str:
        if (match := _EMAIL.fullmatch(text[:400])) and match[1].isprintable() and len(match[1]) <= 254:
            return match[1]
        if text.lower() not in _NOTHING:  # not quoted: more people may read this than may read contacts
            self.on_bad_row(line, "the contact is not one e-mail address; the name was taken without it")
        return ""
