"""Reads SPF records (RFC 7208) as far as following and counting their lookups needs."""

import re
from collections.abc import Iterable
from typing import NamedTuple

MAX_LOOKUPS = 10
_TERM = re.compile(r"([+?~-]?)([a-z][a-z0-9_.-]*)(?:([:=])([^/]*))?(/.*)?")
_COSTS_A_LOOKUP = frozenset({"include", "a", "mx", "ptr", "exists", "redirect"})


class Term(NamedTuple):
    qualifier: str
    name: str  # empty if the term cannot be read
    target: str = ""
    prefix: str = ""  # such as /24
    modifier: bool = False

    @property
    def costs_a_lookup(self) -> bool:
        return self.name in _COSTS_A_LOOKUP

    @property
    def leads_to(self) -> str | None:
        """The name whose own SPF record this term brings in. One with a macro depends on the message."""
        followed = self.name in ("include", "redirect") and self.target and "%" not in self.target
        return self.target.removesuffix(".") if followed else None


def records_in(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(text for text in texts if text[:7].lower() in ("v=spf1", "v=spf1 "))


def terms_of(record: str) -> list[Term]:
    """In the order of evaluation: nothing counts after `all`, and a redirect comes last."""
    terms, redirects = [], []
    for word in record.lower().split()[1:]:
        if not (match := _TERM.fullmatch(word)):
            terms.append(Term("+", ""))
            continue
        term = Term(match[1] or "+", match[2], match[4] or "", match[5] or "", match[3] == "=")
        if not term.modifier:
            terms.append(term)
            if term.name == "all":
                return terms
        elif term.name == "redirect":
            redirects.append(term)
    return terms + redirects[:1]
