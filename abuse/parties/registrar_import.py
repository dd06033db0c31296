"""Imports registrars' abuse addresses and languages from a table."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.utils import getaddresses
from itertools import islice

from django.db import transaction

from abuse import mail
from abuse.models import Registrar
from abuse.parties import languages
from core.audit import audit
from core.text import clean
from scans.importers.cells import SEPARATORS, is_filler, split_rows
from scans.importers.rows import Line, Unreadable, quote
from scans.importers.streams import File, TextReader
from scans.importers.titles import fold
from scans.models import Domain

MAX_BYTES = 10 * 2**20
MAX_LINES = 20_000
_HEADER_WITHIN = 30
# By field: its titles as `fold` gives them, the best first.
_TITLES = {
    "name": ("registrarname", "registrar", "name", "company", "organisation", "organization"),
    "address": (
        *("abuseemail", "abuseemailaddress", "abusecontactemail", "registrarabusecontactemail", "abusemail"),
        *("abuseaddress", "abusecontact", "abuse", "emailaddress", "email", "mail", "contactemail", "address"),
    ),
    "language": ("language", "lang", "languagecode", "locale"),
}


@dataclass(slots=True)
class ImportResult:
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    without_domains: list[str] = field(default_factory=list)  # names that may be misspelt

    def __str__(self) -> str:
        return f"{self.added:,} added, {self.changed:,} changed, {self.unchanged:,} unchanged."

    @property
    def warning(self) -> str:
        names = ", ".join(map(quote, self.without_domains[:10]))
        return (
            names and f"No domain has these registrars ({len(self.without_domains):,}): {names}. Check their spelling."
        )


def _columns(titles: list[str]) -> dict[str, int]:
    folded = [fold(title) for title in titles]
    found = {name: [folded.index(title) for title in known if title in folded] for name, known in _TITLES.items()}
    return {name: columns[0] for name, columns in found.items() if columns}


def _records(lines: list[Line]) -> Iterator[tuple[int, dict[str, str]]]:
    """Finds the header, and yields the rows below it by field."""
    for separator in SEPARATORS[:-1]:  # names hold spaces
        rows = split_rows(lines, separator)
        for _, titles in islice(rows, _HEADER_WITHIN):
            columns = _columns(titles)
            if {"name", "address"} <= columns.keys():
                for number, cells in rows:
                    if cells != titles and not is_filler(separator.join(cells)):
                        cells += [""] * len(titles)
                        yield number, {name: " ".join(cells[column].split()) for name, column in columns.items()}
                return
    raise Unreadable('It needs a header with the columns "registrar" and "email". A column "language" is optional.')


def _registrar(record: dict[str, str]) -> Registrar:
    """Checks a row. Raises ValueError."""
    name = unicodedata.normalize("NFC", record["name"])
    if not name or name != clean(name, 200):
        raise ValueError("the registrar's name is missing, too long, or not plain text")
    addresses = [address for _, address in getaddresses([record["address"].removeprefix("mailto:")])]
    if len(addresses) != 1 or len(addresses[0]) > 254 or not mail.mailbox(addresses[0]):
        raise ValueError(f"{quote(record['address'])} is not one e-mail address")
    language = record.get("language") and languages.parse(record["language"])
    if language is None and record.get("language"):
        raise ValueError(f"{quote(record['language'])} is not a language, such as nl or Dutch")
    return Registrar(name=name, address=addresses[0], language=language or "")


def read(file: File) -> list[Registrar]:
    """Reads the whole table, without saving it. Raises Unreadable, which names the first bad rows."""
    lines = list(islice(TextReader(file, max_bytes=MAX_BYTES).lines(), MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        raise Unreadable(f"It has more than {MAX_LINES:,} lines.")
    found: dict[str, Registrar] = {}
    errors = []
    for number, record in _records(lines):
        try:
            registrar = _registrar(record)
        except ValueError as error:
            errors.append(f"Line {number}: {error}.")
            continue
        first = found.setdefault(registrar.name.casefold(), registrar)
        if (first.address, first.language) != (registrar.address, registrar.language):
            errors.append(f"Line {number}: {quote(registrar.name)} is listed before, with other details.")
    if errors:
        more = f" There are {len(errors) - 10:,} more." if len(errors) > 10 else ""
        raise Unreadable(f"Nothing was imported. {' '.join(errors[:10])}{more}")
    if not found:
        raise Unreadable("It lists no registrars.")
    return list(found.values())


@transaction.atomic
def save(registrars: list[Registrar], actor: str) -> ImportResult:
    """Adds and updates registrars. Those that the table leaves out stay, and so does a language that it leaves out."""
    result = ImportResult()
    known = {registrar.name.casefold(): registrar for registrar in Registrar.objects.all()}
    for new in registrars:
        old = known.get(new.name.casefold())
        if not Domain.objects.filter(registrar=(old or new).name).exists():
            result.without_domains.append(new.name)
        if old and old.address == new.address and new.language in ("", old.language):
            result.unchanged += 1
            continue
        if old:
            Registrar.objects.filter(pk=old.pk).update(address=new.address, language=new.language or old.language)
            result.changed += 1
        else:
            new.save()
            result.added += 1
        audit(actor, "registrar's address set", f"{new.name}: {new.address}")
    return result
