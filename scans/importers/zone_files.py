"""Zone files (RFC 1035, section 5). The domains are the owners of NS records, but for the apex.

dnspython's reader parses every record's data, and is far too slow for millions of delegations.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from scans.importers.rows import Line, OnBadRow, Row, Truncated, Unreadable, quote
from scans.probes.names import BadName, normalise, parent_of

_TTL = r"\d[\dwdhms]*"
_DIRECTIVE = re.compile(r"\$(origin|ttl|include|generate)\s", re.I)
_CERTAIN = re.compile(rf"\S*\s+(?:{_TTL}\s+)?(?:in\s+(?:{_TTL}\s+)?(?:ns|soa)\s+\S|soa\s+\S+\s+\S+\s*[(\d])", re.I)
_LIKELY = re.compile(rf"\S*\s+(?:(?:{_TTL}|in)\s+){{0,2}}(?:ns|a|aaaa|ds|rrsig|nsec3?|dnskey|txt)\s+\S", re.I)
_CZDS_SOA = re.compile(r"\S*\.\t\d+\tin\tsoa\t[^()]+")
_SPECIAL = re.compile(r'[;()"\\]')
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"?|(?:[^\s;()"\\]|\\.?)+|[()]|;.*')
_ESCAPE = re.compile(r"\\(\d{3}|.)")
_BEFORE_TYPE = re.compile(rf"{_TTL}|in|ch|hs|class\d+", re.I)
_MAX_LINES_IN_RECORD = 1000
_MAX_HELD = 100_000


def is_zone_file(head: list[Line]) -> bool:
    lines = [text[:1000] for _, text in head if text.strip() and not text.lstrip().startswith((";", "#"))]
    if any(_DIRECTIVE.match(text.lstrip()) or _CERTAIN.match(text) for text in lines):
        return True
    return sum(bool(_LIKELY.match(text)) for text in lines) * 2 > len(lines)


@lru_cache(maxsize=1024)
def _record_type(token: str) -> str:
    """Returns a record type in upper case, "" for a TTL or class, or "?"."""
    from dns import exception, rdatatype

    if _BEFORE_TYPE.fullmatch(token):
        return ""
    try:
        return rdatatype.to_text(rdatatype.from_text(token))
    except (exception.DNSException, ValueError):
        return "?"


def _unescape(match: re.Match[str]) -> str:
    character = chr(int(match[1])) if len(match[1]) == 3 else match[1]
    return character if character.isascii() and character not in ". " else match[0]


class ZoneFile:
    def __init__(self, origin: str | None, on_bad_row: OnBadRow) -> None:
        self.apex = self.origin = origin
        self.on_bad_row = on_bad_row
        self.lacks_last_soa = False  # in a file that is laid out as CZDS does it

    def rows(self, lines: Iterable[Line]) -> Iterator[Row]:
        """Yields the delegations. The first ones wait, because the apex's NS records may come before its SOA."""
        names = self._delegations(lines)
        held = []
        for name in names:
            held.append(name)
            if self.apex is not None or len(held) > _MAX_HELD:
                break
        above = set(map(parent_of, held)) if self.apex is None else {self.apex}
        yield from (Row(name) for name in held if name not in above)
        yield from (Row(name) for name in names if name not in above)

    def _delegations(self, lines: Iterable[Line]) -> Iterator[str]:
        owner = None
        owner_origin = self.origin
        is_new_owner = True  # this owner has not been yielded yet
        records = 0
        czds = False
        for number, text, tokens in self._entries(lines):
            if tokens[0][0] == "$":
                self._directive(number, tokens)
                continue
            start = 0 if text[0].isspace() else 1
            if start and (tokens[0] != owner or owner_origin != self.origin):
                owner = tokens[0]
                owner_origin = self.origin
                is_new_owner = True
            kind = ""
            while not kind and start < len(tokens):
                kind = _record_type(tokens[start])
                start += 1
            if kind in ("", "?") or start == len(tokens) or owner is None:
                self.on_bad_row(number, f"{quote(text.strip())} is not a complete DNS record")
                continue
            records += 1
            czds = czds or (records == 1 and bool(_CZDS_SOA.fullmatch(text)))
            if kind != "TSIG":  # a transfer's signature may follow the last record
                self.lacks_last_soa = czds and kind != "SOA"
            try:
                if kind == "SOA":
                    self._start_zone(number, self._absolute(number, owner, owner_origin))
                elif kind == "NS" and is_new_owner:
                    is_new_owner = False
                    name = self._absolute(number, owner, owner_origin)
                    if name and name != self.apex:
                        if self.apex and not name.endswith("." + self.apex):
                            raise BadName(f"it is not under {self.apex}")
                        yield name
            except BadName as error:
                self.on_bad_row(number, f"{quote(owner)}: {error}")

    def _entries(self, lines: Iterable[Line]) -> Iterator[tuple[int, str, list[str]]]:
        """Yields the number and text of each record's or directive's first line, with the tokens of all its lines."""
        depth = 0
        first_number = 0
        first_text = ""
        tokens: list[str] = []
        for number, text in lines:
            if not depth:
                if text.startswith(("#", "```")):
                    continue
                if not _SPECIAL.search(text):
                    if tokens := text.split():
                        yield number, text, tokens
                    continue
                first_number = number
                first_text = text
                tokens = []
            for token in _TOKEN.findall(text):
                if token in "()":
                    depth = max(depth + (1 if token == "(" else -1), 0)
                elif token[0] != ";" and len(tokens) < 8:
                    tokens.append(token)
            if depth > 1 or (depth and number - first_number > _MAX_LINES_IN_RECORD):
                raise Unreadable(f"The parenthesis on line {first_number} is never closed.")
            if tokens and not depth:
                yield first_number, first_text, tokens
        if depth:
            raise Truncated(f"The parenthesis on line {first_number} is never closed, so the file may be truncated.")

    def _directive(self, number: int, tokens: list[str]) -> None:
        word = tokens[0].upper()
        if word == "$ORIGIN":
            try:
                self.origin = self._absolute(number, tokens[1], self.origin or "")
            except (BadName, IndexError):
                raise Unreadable(f"The $ORIGIN on line {number} is not a domain name.") from None
        elif word in ("$INCLUDE", "$GENERATE"):
            raise Unreadable(f"Line {number} has {word}, which is refused. Flatten the zone with named-compilezone.")
        elif word != "$TTL":
            self.on_bad_row(number, f"{quote(tokens[0])} is not a known directive")

    def _start_zone(self, number: int, name: str) -> None:
        if self.apex not in (None, name):
            raise Unreadable(
                f"The SOA on line {number} is that of {name or 'the root'}, not {self.apex or 'the root'}."
            )
        self.apex = name
        if self.origin is None:
            self.origin = name

    def _absolute(self, number: int, text: str, origin: str | None) -> str:
        if "\\" in text:
            text = _ESCAPE.sub(_unescape, text)
        if text.endswith("."):
            return "" if text == "." else normalise(text)
        if origin is None:
            raise Unreadable(
                f"{quote(text)} on line {number} is a relative name, and the file has no $ORIGIN. "
                "Add one, or name the zone with --zone."
            )
        if text == "@":
            return origin
        if origin and text.lower().endswith("." + origin):
            raise BadName(f"it lacks its final dot, and so would end in .{origin}.{origin}")
        return normalise(f"{text}.{origin}")
