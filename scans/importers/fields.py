"""The titles that columns and JSON keys go by, and the registration data under them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from scans.importers.dates import OrderNeeded, parse_date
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
_DEBRIS = re.compile(r"\x1b\[[\d;]*m|[\0\u200b\ufeff]")  # colour codes and padding
_MAX_HELD = 50_000

# Line number, name, then the text of each of DETAILS.
Record = tuple[int, str, str, str, str, str]


@lru_cache(maxsize=1024)
def fold(title: str) -> str:
    return re.sub(r"[\W_]|\(.*\)", "", unicodedata.normalize("NFKD", title[:100]).casefold())


def columns_by_field(titles: Sequence[str]) -> dict[str, list[int]]:
    """For each field the columns whose title fits it, best first."""
    found: dict[str, list[int]] = {}
    known = [(_RANKS[fold(title)], index) for index, title in enumerate(titles) if fold(title) in _RANKS]
    for (field, _), index in sorted(known):
        found.setdefault(field, []).append(index)
    return found


def to_rows(records: Iterable[Record], hints: Hints, on_bad_row: OnBadRow) -> Iterator[Row]:
    """From the first date that reads two ways, records are held back until another date shows the file's order."""
    details = _Details(hints.date_order, on_bad_row)
    held: list[Record] = []
    for record in records:
        if not held:
            try:
                yield details.row(record)
                continue
            except OrderNeeded:
                pass
        held.append(record)
        if details.learn_order(record):
            yield from map(details.row, held)
            held.clear()
        elif len(held) > _MAX_HELD:
            break
    if held:
        raise Unreadable(
            f"The date {quote(held[0][2])} on line {held[0][0]} could be day first or month first. "
            "Say which: --date-order dmy or --date-order mdy."
        )


@lru_cache(maxsize=4096)
def _words(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", _DEBRIS.sub("", text)).split())
    return "" if text.lower() in _NOTHING else clean(text, 200)


class _Details:
    """A bad value costs a row that value, not its name: in a whole zone the name would count as gone."""

    def __init__(self, order: str, on_bad_row: OnBadRow) -> None:
        self.order, self.on_bad_row = order, on_bad_row
        self.learnt_at = 0

    def learn_order(self, record: Record) -> bool:
        try:
            self.order = parse_date(record[2].strip())[1]
        except (OrderNeeded, ValueError):
            return False
        self.learnt_at = record[0]
        return bool(self.order)

    def row(self, record: Record) -> Row:
        line, name, date, registrar, status, contact = record
        moment = None
        if (date := date.strip()) and date.lower() not in _NOTHING:
            try:
                moment, shown = parse_date(date, self.order)
            except ValueError:
                self.on_bad_row(line, f"{quote(date)} is not a date; the name was taken without it")
            else:
                if shown and not self.order:
                    self.order, self.learnt_at = shown, line
                elif shown and shown != self.order:
                    if self.learnt_at:
                        raise Unreadable(
                            f"The dates on lines {self.learnt_at} and {line} put day and month in different orders. "
                            "Spell them alike, or say which is right: --date-order dmy or --date-order mdy."
                        )
                    moment = None
                    self.on_bad_row(line, f"{quote(date)} is not in {self.order} order; the name was taken without it")
        return Row(name, moment, _words(registrar), _words(status), contact and self._contact(line, contact.strip()))

    def _contact(self, line: int, text: str) -> str:
        if (match := _EMAIL.fullmatch(text[:400])) and match[1].isprintable() and len(match[1]) <= 254:
            return match[1]
        if text.lower() not in _NOTHING:  # not quoted: more people may read this than may read contacts
            self.on_bad_row(line, "the contact is not one e-mail address; the name was taken without it")
        return ""
