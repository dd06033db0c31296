"""Finds concepts, such as "guaranteed" and "profit", near each other in a text of any language.

A data file lists each concept's words and phrases. A word that ends in a star is a stem, and matches any ending.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from classification.datafiles import rules
from classification.pages.words import STEM, UNSPACED, Words, entries, split, unaccented
from scans.probes.text import clean

_MAX_MATCHES = 200  # of one entry in one text
_LETTER = re.compile(r"[^\W_\u0e00-\u0e7f\u3040-\ud7af]")  # of a script that has spaces between its words
_CURRENCY = r"(?:[€$£¥₽₺₹₿]|(?:euro?s?|usdt?|gbp|chf|sek|nok|dkk|pln|czk|kr|kron[oe]r|zł|kč|tl|rp|руб\w*|btc|eth)\b)"
# Concepts that are shapes, not words. They are searched for only beside another concept.
_SHAPES = {
    "money": re.compile(rf"{_CURRENCY}\.? ?\d[\d.,]*|\d ?(?:{_CURRENCY}|万?円|万?元|dollar|bitcoin)"),
    "percent": re.compile(r"\d ?(?:[%％]|pro[cz]ent|percent)|% ?\d"),
    "phone": re.compile(r"\d(?:[ ()./-]{0,3}\d){8}"),
}


class Span(NamedTuple):
    start: int
    end: int


class _Entry:
    def __init__(self, spelling: str) -> None:
        self._parts = [
            (word, token.endswith("*") and token[:-1].endswith(word))
            for token in spelling.split()
            for word in split(token)
        ]
        if any(is_stem and len(word) < STEM for word, is_stem in self._parts):
            raise ValueError(f"a stem needs {STEM} letters: {spelling}")
        self.whole_words = {word for word, is_stem in self._parts if not is_stem}
        self.starts = {word[:STEM] for word, _ in self._parts}
        self.key = max((word for word, _ in self._parts), key=len)[:STEM]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        words = (re.escape(word) + (f"{_LETTER.pattern}{{0,20}}" if is_stem else "") for word, is_stem in self._parts)
        return re.compile(r"[\W_]{1,6}".join(words) + f"(?!{_LETTER.pattern})")


class _Concept:
    def __init__(self, listing: str) -> None:
        self._by_start: dict[str, list[_Entry]] = {}
        unspaced = []
        for text in entries(listing):
            if UNSPACED.search(text):
                unspaced.append(text)
                continue
            for spelling in dict.fromkeys((text, unaccented(text), text.replace("ı", "i"))):
                entry = _Entry(spelling)
                self._by_start.setdefault(entry.key, []).append(entry)
        self._keys = frozenset(self._by_start)
        self._unspaced = re.compile("|".join(map(re.escape, unspaced))) if unspaced else None

    def spans(self, words: Words) -> Iterator[Span]:
        text = words.lower
        for key in self._keys & words.starts:
            for entry in self._by_start[key]:
                if entry.whole_words <= words.separate and entry.starts <= words.starts:
                    for match in islice(entry.pattern.finditer(text), _MAX_MATCHES):
                        # Checked here, because a pattern that starts with a letter is searched far more quickly.
                        if not (match.start() and _LETTER.match(text, match.start() - 1)):
                            yield Span(*match.span())
        if self._unspaced and words.has_unspaced:
            yield from (Span(*match.span()) for match in islice(self._unspaced.finditer(text), _MAX_MATCHES))


@cache
def _concept(file: str, name: str) -> _Concept:
    return _Concept(rules(file)["concepts"][name])


class Concepts:
    """The concepts of one data file in one text. Each is searched for when it is first asked for."""

    def __init__(self, file: str, words: Words) -> None:
        self.text = words.lower
        self._file = file
        self._words = words
        self._spans: dict[str, list[Span]] = {}

    def spans(self, name: str) -> list[Span]:
        if name not in self._spans:
            self._spans[name] = sorted(set(_concept(self._file, name).spans(self._words)))
        return self._spans[name]

    def has(self, name: str) -> bool:
        return bool(self.spans(name))

    def terms(self, name: str) -> list[str]:
        """Lists the different words and phrases in which a concept occurs."""
        return list(dict.fromkeys(self.text[start:end] for start, end in self.spans(name)))

    def near(self, span: Span, name: str, reach: int) -> Span | None:
        """Finds a concept within `reach` characters of a span."""
        if self._words.has_unspaced and UNSPACED.search(self.text, span.start, span.end):
            reach //= 2  # such scripts say more in a character
        start, end = max(0, span.start - reach), span.end + reach
        if shape := _SHAPES.get(name):
            match = shape.search(self.text, start, end)
            return Span(*match.span()) if match else None
        spans = self.spans(name)
        at = bisect_left(spans, (start, 0))
        return spans[at] if at < len(spans) and spans[at].start <= end else None

    def together(self, names: str, reach: int = 50) -> Iterator[Span]:
        """Finds each passage where the first of the named concepts has all the others within reach."""
        first, *others = names.split()
        for span in self.spans(first):
            found = [span]
            for name in others:
                if not (other := self.near(span, name, reach)):
                    break
                found.append(other)
            else:
                yield Span(min(each.start for each in found), max(each.end for each in found))

    def quote(self, span: Span) -> str:
        """Quotes a passage, in whole words."""
        start = self.text.rfind(" ", max(0, span.start - 12), span.start + 1) + 1 or span.start
        space = self.text.find(" ", span.end, span.end + 12)
        return quoted(self.text[start : max(space, span.end)].strip(" .,:;!"))


def quoted(text: str) -> str:
    return f'"{clean(text, 160)}"'
