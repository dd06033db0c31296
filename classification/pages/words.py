"""Finds many phrases in a text at the cost of splitting it once."""

import re
import string
import unicodedata
import zlib
from collections.abc import Collection, Iterator, Mapping
from functools import cache, cached_property
from typing import Any, NamedTuple

from classification.datafiles import rules
from classification.pages.letters import plain_letters

STEM = 4  # the letters by which a word is looked up whatever its ending
_ASCII = bytes(range(128))
_SEPARATORS = string.punctuation.encode() + bytes(range(32))
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_WIDE_SEPARATORS = re.compile("[\x80-\xbf\u060c\u2000-\u2bff\u3000-\u303f\uff00-\uff0f\uff1a-\uff20\uff5c\ufeff]")
_FEW_SEPARATORS = 30  # up to this many are quicker to replace one by one
# Thai, kana, Han and Hangul: their words are not found by splitting at spaces.
UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_LATIN = re.compile("[a-z0-9]+")
_ACCENTS = re.compile("[\u0300-\u036f]")


def _beyond_ascii(text: str) -> str:
    """Returns the characters that are not ASCII. Most pages have few, so searching only these is quick."""
    return "" if text.isascii() else text.encode(errors="replace").translate(None, _ASCII).decode()


def _split(lower: str, beyond_ascii: str) -> list[str]:
    if separators := set(_WIDE_SEPARATORS.findall(beyond_ascii)):
        # Soft hyphens and zero-width spaces are put into words to hide them from filters.
        lower = lower.replace("\xad", "").replace("\u200b", "")
        if len(separators) > _FEW_SEPARATORS:
            lower = _WIDE_SEPARATORS.sub(" ", lower)
        else:
            for separator in separators:
                lower = lower.replace(separator, " ")
    # Several times quicker than a regular expression.
    return lower.encode(errors="replace").translate(_TO_SPACES).decode().split()


def split(lower: str) -> list[str]:
    return _split(lower, _beyond_ascii(lower))


def unaccented(text: str) -> str:
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text))


def hashes(terms: Collection[str]) -> Any:
    """Makes an array with each term's CRC-32, which unlike `hash` is the same in every process."""
    import numpy as np

    return np.fromiter(map(zlib.crc32, map(str.encode, terms)), dtype=np.uint32, count=len(terms))


class Words:
    """A text in lower case and plain letters, split into words."""

    def __init__(self, text: str) -> None:
        beyond_ascii = _beyond_ascii(text)
        if beyond_ascii:
            text = plain_letters(text, beyond_ascii).replace("İ", "i")  # whose lower case would keep a loose dot
        self.lower = text.lower()
        if _ACCENTS.search(beyond_ascii):  # written apart from their letters, they would hide a word from the rules
            self.lower = unicodedata.normalize("NFC", self.lower)
        self.has_unspaced = UNSPACED.search(beyond_ascii) is not None
        self.sequence = _split(self.lower, beyond_ascii)
        self.distinct = set(self.sequence)

    @cached_property
    def spaced(self) -> str:
        return f" {' '.join(self.sequence)} "

    @cached_property
    def starts(self) -> set[str]:
        return {word[:STEM] for word in self.separate}

    @cached_property
    def separate(self) -> set[str]:
        """The distinct words, and the Latin ones that stand without spaces in Chinese or Japanese."""
        return self.distinct.union(_LATIN.findall(self.lower)) if self.has_unspaced else self.distinct

    @cached_property
    def terms(self) -> list[str]:
        """The models' terms: words without digits, and pairs of characters from scripts that have no spaces."""
        terms = list(filter(str.isalpha, self.distinct))
        if self.has_unspaced:
            runs = UNSPACED.findall(self.lower, 0, 1000)
            terms += {run[at : at + 2] for run in runs for at in range(len(run) - 1)} - self.distinct
        return terms

    @cached_property
    def hashes(self) -> Any:
        return hashes(self.terms)


def entries(listing: str) -> Iterator[str]:
    """Splits a data file's list, which is one string with a bar or a new line between its entries."""
    return filter(None, (entry.strip().lower() for entry in re.split(r"[|\n]", listing)))


class _Phrase(NamedTuple):
    group: str
    text: str  # as the rule file has it
    needle: str  # what to search the page for
    words: list[str]


class Phrases:
    """Groups of phrases, matched as whole words. Punctuation is ignored unless they are `literal`, as markup is."""

    def __init__(self, groups: Mapping[str, str], *, literal: bool = False) -> None:
        self._literal = literal
        self._by_word: dict[str, list[_Phrase]] = {}
        self._unspaced: list[_Phrase] = []
        for group, listing in groups.items():
            for phrase in dict.fromkeys(entries(listing)):
                if UNSPACED.search(phrase):
                    self._unspaced.append(_Phrase(group, phrase, phrase, []))
                    continue
                for spelling in dict.fromkeys((phrase, unaccented(phrase))):
                    words = split(spelling)
                    needle = spelling if literal else f" {' '.join(words)} "
                    longest_word = max(words, key=len)
                    self._by_word.setdefault(longest_word, []).append(_Phrase(group, phrase, needle, words))
        self._keys = frozenset(self._by_word)

    def find(self, words: Words) -> dict[str, list[str]]:
        """Lists the phrases that occur, by group."""
        found: dict[str, list[str]] = {}
        has_all = words.distinct.issuperset
        for key in sorted(self._keys & words.distinct):
            for group, phrase, needle, parts in self._by_word[key]:
                if not has_all(parts):  # far cheaper than searching the text
                    continue
                is_one_word = needle == (key if self._literal else f" {key} ")
                if is_one_word or needle in self._haystack(words):
                    found.setdefault(group, []).append(phrase)
        if self._unspaced and words.has_unspaced:
            for group, phrase, needle, _ in self._unspaced:
                if needle in words.lower:
                    found.setdefault(group, []).append(phrase)
        return found

    def _haystack(self, words: Words) -> str:
        return words.lower if self._literal else words.spaced


@cache
def phrases(file: str, table: str) -> Phrases:
    """Loads a table of a data file. One whose name ends in `markup` is matched literally."""
    return Phrases(rules(file)[table], literal=table.endswith("markup"))
