"""The titles that columns and JSON keys go by, and the registration data under them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from scans.importers.dates import AmbiguousDate, parse_date
from scans.importers.rows import Hints, OnBadRow, Row, Unreadable, quote
from scans.probes.text import clean

# Each field's titles, the most telling first. Case, accents, spaces and punctuation do not count.
TITLES = {
    "name": "domain domainname domains domainnames fqdn ldhname alabel domein domeinnaam domaine nomdedomaine dominio "
    "domena domaene name hostname host website site",
    "registered_at": "registeredat registered registrationdate registeredon registereddate dateregistered "
    "dateofregistration registration regdate createdat created creationdate createdon createddate createdate "
    "datecreated crdate date",
    "registrar": "registrar registrarname sponsoringregistrar registrarid clid",
    "status": "status domainstatus eppstatus statuses",
    "contact": "contact contactemail registrantemail holderemail owneremail email emailaddress mail abusecontact "
    "abuseemail adminemail",
}
_RANKS = {title: (field, rank) for field, titles in TITLES.items() for rank, title in enumerate(titles.split())}
DETAILS = ("registered_at", "registrar", "status", "contact")
_NOTHING = {"", "-", "--", "–", "—", "?", "n/a", "na", "#n/a", "null", "none", "nan", "unknown", "\\n"}
_EMAIL = re.compile(r"(?:[^<>@]*<|mailto:)?([^\s@<>,;:\"\\]{1,64}@[\w.-]{1,180}\.[\w-]{2,})>?")
_NOISE = re.compile(r"\x1b\[[\d;]*m|[\0\u200b\ufeff]")  # colour codes and padding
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


@lru_cache(maxsize=1024)
def fold(title: str) -> str:
    """Strips a title of case, accents, spaces, punctuation and anything in brackets."""
    return re.sub(r"[\W_]|\(.*\)", "", unicodedata.normalize("NFKD", title[:100]).casefold())


def columns_by_field(titles: Sequence[str]) -> dict[str, list[int]]:
    """Lists for each field the columns whose title fits it, best first."""
    found: dict[str, list[int]] = {}
    known = [(_RANKS[fold(title)], index) for index, title in enumerate(titles) if fold(title) in _RANKS]
    for (field, _), index in sorted(known):
        found.setdefault(field, []).append(index)
    return found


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
        line, name, *values = record
        held.append(RawRow(line, name, *(value[:_MAX_VALUE] for value in values)))
        if parser.learn_order(record):
            yield from map(parser.row, held)
            held.clear()
        elif len(held) > _MAX_HELD:
            break
    if held:
        raise Unreadable(
            f"The date {quote(held[0].date)} on line {held[0].line} could be day first or month first. "
            "Say which: --date-order dmy or --date-order mdy."
        )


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
        try:
            self.order = parse_date(record.date.strip()).order
        except (AmbiguousDate, ValueError):
            return False
        self.order_line = record.line
        return bool(self.order)

    def row(self, record: RawRow) -> Row:
        registered_at = self._date(record.line, record.date.strip())
        contact = self._contact(record.line, record.contact.strip()) if record.contact else ""
        return Row(record.name, registered_at, tidy(record.registrar), tidy(record.status), contact)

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
