"""The types that all readers share: rows, options and errors."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from scans.probes.names import BadName, normalise
from scans.probes.text import clean

OnBadRow = Callable[[int, str], None]  # line number, cause
Line = tuple[int, str]  # number, text without the line end


class Holder(NamedTuple):
    """A row's personal data, besides its contact. The model `Registration` stores it."""

    holder_id: str = ""
    holder_name: str = ""
    holder_organisation: str = ""
    holder_country: str = ""
    holder_phone: str = ""
    verification: str = ""
    tech_contact: str = ""
    expires_at: datetime | None = None
    deleted_at: datetime | None = None


HOLDER_DATES = ("expires_at", "deleted_at")


class Row(NamedTuple):
    name: str
    registered_at: datetime | None = None
    registrar: str = ""
    status: str = ""
    contact: str = ""
    holder: Holder | None = None


@dataclass(frozen=True, slots=True)
class Hints:
    """Settles what a file leaves ambiguous."""

    encoding: str = ""
    date_order: str = ""  # "dmy" or "mdy"
    column: str = ""  # the title or number of the column, or the JSON key, that holds the names
    names_only: bool = False  # registration data is not read, so it cannot be ambiguous


class Unreadable(Exception):
    """The file cannot be read, or not without guessing. The message is written for the person who supplied it."""


class BadStatus(Unreadable):
    """A server answered, but not with the file. `wait` is how long it wants to be left alone."""

    def __init__(self, message: str, status: int, wait: timedelta) -> None:
        super().__init__(message)
        self.status = status
        self.wait = wait


class Truncated(Unreadable):
    """The file breaks off. It is raised after the last complete row."""


def quote(text: str) -> str:
    return f'"{clean(text, 80)}{"…" if len(text) > 80 else ""}"'


class NameParser:
    """Turns what a list holds into a domain name. With `bare`, it holds labels that leave out the origin."""

    def __init__(self, origin: str | None, bare: bool = False) -> None:
        self.origin = origin
        self.bare = bare or origin == ""
        self.suffix = f".{origin}" if origin else ""

    def read(self, text: str) -> str:
        name = normalise(text)
        if "." not in name:
            if self.bare:
                return normalise(name + self.suffix)
            if not text.rstrip().endswith("."):
                raise BadName("it has no dot")
        if not name.endswith(self.suffix):
            raise BadName(f"it is not under {self.origin}")
        return name

    def fits(self, text: str) -> bool:
        try:
            self.read(text)
        except BadName:
            return False
        return True
