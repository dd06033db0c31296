"""Finds brands in domain names and titles. The cost depends on the name's length, not on the number of brands."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple

from classification.datafiles import rules
from classification.ordinary_words import ordinary_words
from classification.pages.words import Phrases, Words, entries, split, unaccented
from scans.probes.names import owner_of

_SHORTEST = 2
_TYPO_LENGTH = 6  # shorter keywords are one typo away from too many words
_DISTINCTIVE = 8  # a keyword this long is hardly part of another word


@dataclass(frozen=True, slots=True)
class Brand:
    name: str
    keywords: tuple[str, ...]  # as they would stand in a domain name
    own_domains: tuple[str, ...]  # A-labels; their subdomains are the brand's too

    def owns(self, host: str) -> bool:
        return any(host == own or host.endswith(f".{own}") for own in self.own_domains)


class BrandMatch(NamedTuple):
    score: float
    brand: str
    reason: str
    is_exact: bool = False  # the name is the brand's keyword and nothing else


@cache
def _homoglyphs() -> dict[int, str]:
    table = rules("names")["homoglyphs"]
    return {ord(homoglyph): letter for letter, homoglyphs in table.items() for homoglyph in homoglyphs}


def skeleton(text: str) -> str:
    """Reduces a text to a form that is the same for texts that look the same."""
    return unaccented(text).translate(_homoglyphs()).replace("rn", "m").replace("vv", "w")


@cache
def _lures() -> dict[str, str]:
    return {skeleton(word): word for word in (*entries(rules("names")["lures"]), *_login_lures())}


@cache
def _login_lures() -> frozenset[str]:
    return frozenset(entries(rules("names")["login_lures"]))


def _score_beside(lure: str) -> float:
    return 0.95 if lure in _login_lures() else 0.85


def decode_label(label: str) -> str:
    """Decodes any Punycode label, also one that IDNA 2008 refuses: a deceptive name need not be valid."""
    try:
        return label[4:].encode().decode("punycode") if label.startswith("xn--") else label
    except UnicodeError:
        return label


def _deletions(word: str) -> set[str]:
    return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}


def _one_typo(word: str, keyword: str) -> bool:
    """Is one letter added, dropped or changed, or are two swapped? A changed first letter does not count."""
    at = next((at for at, pair in enumerate(zip(word, keyword, strict=False)) if pair[0] != pair[1]), None)
    if at is None:
        return abs(len(word) - len(keyword)) == 1
    rest, wanted = word[at:], keyword[at:]
    if rest[1:] == wanted or rest == wanted[1:] or rest[1::-1] + rest[2:] == wanted:
        return True
    return at > 0 and rest[1:] == wanted[1:]


def _is_word_of_its_own(word: str, keyword: str) -> bool:
    """Is it an ordinary word? A keyword with a letter doubled or undoubled is none, though word lists have some."""
    same_letters = [letter for letter, _ in groupby(word)] == [letter for letter, _ in groupby(keyword)]
    is_doubling = same_letters and len(word) != len(keyword)
    return not is_doubling and unaccented(word) != keyword and unaccented(word) in ordinary_words()


def _lure_at_end(text: str) -> str:
    """Finds the longest lure word that ends the text. A short one counts only if it is the whole text."""
    endings = (text[at:] for at in range(len(text)))
    return _first_lure(endings, text)


def _lure_at_start(text: str) -> str:
    """Finds the longest lure word that starts the text. A short one counts only if it is the whole text."""
    starts = (text[:at] for at in range(len(text), 0, -1))
    return _first_lure(starts, text)


def _first_lure(parts: Iterator[str], whole: str) -> str:
    lures = _lures()
    for part in parts:
        if part in lures and (part == whole or len(part) > 3):
            return lures[part]
    return ""


class _Keyword(NamedTuple):
    text: str
    skeleton: str
    brand: Brand


class BrandIndex:
    def __init__(self, brands: tuple[Brand, ...]) -> None:
        self._brands = brands
        self._owners = {domain: brand for brand in brands for domain in brand.own_domains}
        self._by_start: dict[str, list[_Keyword]] = {}
        self._by_deletion: dict[str, list[_Keyword]] = {}
        listings = {}
        for number, brand in enumerate(brands):
            for keyword in brand.keywords:
                self._add_keyword(keyword, brand)
            names = [name for name in (brand.name, *brand.keywords) if split(name)]
            listings[str(number)] = "|".join(name.replace("|", " ").replace("\n", " ") for name in names)
        self._phrases = Phrases(listings)

    def _add_keyword(self, given: str, brand: Brand) -> None:
        text = "".join(split(decode_label(given.lower())))
        keyword = _Keyword(text, skeleton(text), brand)
        if len(keyword.skeleton) >= _SHORTEST:
            self._by_start.setdefault(keyword.skeleton[:_SHORTEST], []).append(keyword)
        if len(text) >= _TYPO_LENGTH:
            for variant in _deletions(text):
                self._by_deletion.setdefault(variant, []).append(keyword)

    def owner(self, host: str) -> "Brand | None":
        """Finds the brand that owns a host. Under a shared suffix such as wixsite.com, the customer owns it."""
        top = owner_of(host)
        while host not in self._owners and len(host) > len(top):
            host = host.partition(".")[2]
        return self._owners.get(host)

    def named_in(self, words: Words) -> list[Brand]:
        return [self._brands[int(number)] for number in self._phrases.find(words)]

    def matches(self, name: str) -> list[BrandMatch]:
        """Finds the best match for each brand, strongest first. `name` is in A-labels."""
        parts = [part for label in name.split(".")[:-1] for part in decode_label(label).split("-") if part]
        if len(parts) > 1 and name.split(".")[-2] in ("co", "com", "org", "net") and name.count(".") > 1:
            parts.pop()  # of a suffix such as co.uk
        best: dict[str, BrandMatch] = {}
        for match in sorted([*self._contained(parts), *self._mistyped(parts)], reverse=True):
            best.setdefault(match.brand, match)
        return list(best.values())

    def _contained(self, parts: list[str]) -> Iterator[BrandMatch]:
        shapes = [skeleton(part) for part in parts]
        whole = "".join(shapes)
        spelled = "".join(parts)
        edges = [0, *accumulate(map(len, shapes))]
        for start in range(len(whole)):
            for keyword, shape, brand in self._by_start.get(whole[start : start + _SHORTEST], ()):
                if not whole.startswith(shape, start):
                    continue
                end = start + len(shape)
                left = max(edge for edge in edges if edge <= start)
                right = min(edge for edge in edges if edge >= end)
                before = whole[left:start]
                after = whole[end:right]
                lure_before = _lure_at_end(before)
                lure_after = _lure_at_start(after)
                stands_out = (not before or lure_before) and (not after or lure_after or spelled[end:right].isdigit())
                disguised = keyword not in spelled
                plain = spelled.isascii() and spelled[start:end].isalpha()
                if (not stands_out and len(keyword) < _DISTINCTIVE) or (disguised and plain and len(keyword) < 5):
                    continue
                if disguised and spelled[start:end].isalpha() and _is_word_of_its_own(spelled[start:end], keyword):
                    continue
                lure = lure_before or lure_after or _other_lure(shapes, shape)
                how = "imitates, with look-alike characters," if disguised else "contains"
                what = f'The name {how} "{keyword}" ({brand.name})'
                if lure:
                    score = 0.95 if disguised else _score_beside(lure)
                    yield BrandMatch(score, brand.name, f'{what} beside the word "{lure}".')
                elif disguised and (shape == whole or (not plain and len(keyword) >= 5 and not (before and after))):
                    yield BrandMatch(0.9, brand.name, f"{what}.")
                elif shape == whole:
                    yield BrandMatch(
                        0.8, brand.name, f"{what} alone, but is not listed as that brand's.", is_exact=True
                    )
                else:  # resellers, fans and critics do this too
                    yield BrandMatch(0.5 if stands_out else 0.3, brand.name, f"{what} among other words.")

    def _mistyped(self, parts: list[str]) -> Iterator[BrandMatch]:
        whole = "".join(parts)
        joined_lures = dict.fromkeys((whole, *parts), "") | dict(pair for part in parts for pair in _without_lure(part))
        for word, joined_lure in joined_lures.items():
            candidates = {found for variant in _deletions(word) for found in self._by_deletion.get(variant, ())}
            for keyword, _, brand in candidates:
                if not _one_typo(word, keyword) or _is_word_of_its_own(word, keyword):
                    continue
                what = f'"{word}" is one typo away from "{keyword}" ({brand.name})'
                if lure := joined_lure or _other_lure([skeleton(part) for part in parts], skeleton(word)):
                    yield BrandMatch(_score_beside(lure), brand.name, f'{what}, beside the word "{lure}".')
                else:
                    yield BrandMatch(0.75 if word == whole else 0.4, brand.name, f"{what}.")


@cache
def _joined_lure() -> re.Pattern[str]:
    lures = "|".join(sorted((lure for lure in _lures().values() if len(lure) > 3), key=len, reverse=True))
    return re.compile(f"^(?:{lures})|(?:{lures})$")


def _without_lure(part: str) -> Iterator[tuple[str, str]]:
    """Gives the rest and the lure word, for a lure word that starts the part and for one that ends it."""
    for lure in _joined_lure().finditer(part):
        yield part[: lure.start()] + part[lure.end() :], lure[0]


def _other_lure(shapes: list[str], keyword: str) -> str:
    return next((_lures()[shape] for shape in shapes if shape in _lures() and shape not in keyword), "")


brand_index = lru_cache(maxsize=4)(BrandIndex)
