"""What the searches by text and by YARA rule share."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from core.text import clean

CONTEXT = 80  # characters on either side of a match
_MAX_MATCHED = 200


class BadRule(ValueError):
    """A rule cannot be compiled, or takes too much time or memory. The text is for its author."""


class Body(Protocol):
    @property
    def body(self) -> bytes: ...

    def header(self, name: str) -> str: ...


class Excerpt(NamedTuple):
    """A match in its context. It is stored as a JSON array."""

    place: str  # "text", "source", or the name of a YARA rule
    before: str = ""
    matched: str = ""
    after: str = ""

    @classmethod
    def of(cls, place: str, text: str, start: int, end: int) -> "Excerpt":
        shown_end = min(end, start + _MAX_MATCHED)
        parts = text[max(0, start - CONTEXT) : start], text[start:shown_end], text[shown_end : shown_end + CONTEXT]
        return cls(place, *map(clean, parts))

    def __str__(self) -> str:
        return " ".join(f"{self.before}{self.matched}{self.after}".split())


class Matcher(Protocol):
    def search(self, pages: Sequence[Body]) -> list[Excerpt | None]:
        """Gives the first match in each page. Raises BadRule."""
