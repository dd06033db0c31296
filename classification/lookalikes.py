"""Finds brands in domain names and titles. The cost depends on the name's length, not on the number of brands."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from classification.datafiles import rules
from classification.pages.words import Phrases, Words, entries, split, unaccented
from scans.probes.names import owner_of

if TYPE_CHECKING:
    from classification.signals import Brand

_SHORTEST = 2
_TYPO_LENGTH = 6  # shorter keywords are one typo away from too many words
_DISTINCTIVE = 8  # a keyword this long is hardly part of another word


class Likeness(NamedTuple):
    score: float
    brand: str
    reason: str


@cache
def _homoglyphs() -> dict[int, str]:
    return {ord(twin): letter for letter, twins in rules("names")["homoglyphs"].items() for twin in twins}


def skeleton(text: str) -> str:
    """The same for strings that look the same."""
    return unaccented(text).translate(_homoglyphs()).replace("rn", "m").replace("vv", "w")


@cache
def _lures() -> dict[str, str]:
    return {skeleton(word): word for word in entries(rules("names")["lures"])}


def readable(label: str) -> str:
    """Unlike IDNA 2008, this decodes any Punycode: a deceptive name need not be a valid one."""
    try:
        return label[4:].encode().decode("punycode") if label.startswith("xn--") else label
    except UnicodeError:
        return label


def _deletions(word: str) -> set[str]:
    return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}


def _one_typo(word: str, keyword: str) -> bool:
    """One letter added, dropped or changed, or two swapped. Another first letter makes another word."""
    at = next((at for at, pair in enumerate(zip(word, keyword, strict=False)) if pair[0] != pair[1]), None)
    if at is None:
        return abs(len(word) - len(keyword)) == 1
    rest, wanted = word[at:], keyword[at:]
    if rest[1:] == wanted or rest == wanted[1:] or rest[1::-1] + rest[2:] == wanted:
        return True
    return at > 0 and rest[1:] == wanted[1:]


def _lure_beside(before: str, after: str) -> tuple[str, str]:
    """The lure word that ends `before`, and the one that starts `after`."""
    lures = _lures()
    return (
        next(
            (
                lures[before[at:]]
                for at in range(len(before))
                if before[at:] in lures and (at == 0 or len(before) - at > 3)
            ),
            "",
        ),
        next(
            (
                lures[after[:at]]
                for at in range(len(after), 0, -1)
                if after[:at] in lures and (at == len(after) or at > 3)
            ),
            "",
        ),
    )


class BrandIndex:
    def __init__(self, brands: tuple["Brand", ...]) -> None:
        self._brands = brands
        self._owners = {domain: brand for brand in brands for domain in brand.own_domains}
        self._by_start: dict[str, list[tuple[str, str, Brand]]] = {}
        self._by_deletion: dict[str, list[tuple[str, Brand]]] = {}
        for brand in brands:
            for given in brand.keywords:
                keyword = "".join(split(readable(given.lower())))
                if len(shape := skeleton(keyword)) >= _SHORTEST:
                    self._by_start.setdefault(shape[:_SHORTEST], []).append((shape, keyword, brand))
                for variant in _deletions(keyword) if len(keyword) >= _TYPO_LENGTH else ():
                    self._by_deletion.setdefault(variant, []).append((keyword, brand))
        spellings = ([name for name in (brand.name, *brand.keywords) if split(name)] for brand in brands)
        self._phrases = Phrases(
            {
                str(n): "|".join(name.replace("|", " ").replace("\n", " ") for name in names)
                for n, names in enumerate(spellings)
            }
        )

    def owner(self, host: str) -> "Brand | None":
        """The brand whose host it is. Under a shared suffix such as wixsite.com, it is the customer's."""
        top = owner_of(host)
        while host not in self._owners and len(host) > len(top):
            host = host.partition(".")[2]
        return self._owners.get(host)

    def named_in(self, words: Words) -> list["Brand"]:
        return [self._brands[int(number)] for number in self._phrases.find(words)]

    def likenesses(self, name: str) -> list[Likeness]:
        """The best for each brand, strongest first. `name` is in A-labels."""
        parts = [part for label in name.split(".")[:-1] for part in readable(label).split("-") if part]
        if len(parts) > 1 and name.split(".")[-2] in ("co", "com", "org", "net") and name.count(".") > 1:
            parts.pop()  # of a suffix such as co.uk
        best: dict[str, Likeness] = {}
        for likeness in sorted([*self._contained(parts), *self._mistyped(parts)], reverse=True):
            best.setdefault(likeness.brand, likeness)
        return list(best.values())

    def _contained(self, parts: list[str]) -> Iterator[Likeness]:
        shapes = [skeleton(part) for part in parts]
        whole, spelled = "".join(shapes), "".join(parts)
        edges = [0, *accumulate(map(len, shapes))]
        for start in range(len(whole)):
            for shape, keyword, brand in self._by_start.get(whole[start : start + _SHORTEST], ()):
                if not whole.startswith(shape, start):
                    continue
                end = start + len(shape)
                left, right = max(e for e in edges if e <= start), min(e for e in edges if e >= end)
                before, after = whole[left:start], whole[end:right]
                lure_before, lure_after = _lure_beside(before, after)
                stands_out = (not before or lure_before) and (not after or lure_after or spelled[end:right].isdigit())
                disguised = keyword not in spelled
                plain = spelled.isascii() and spelled[start:end].isalpha()
                if (not stands_out and len(keyword) < _DISTINCTIVE) or (disguised and plain and len(keyword) < 5):
                    continue
                lure = lure_before or lure_after or _other_lure(shapes, shape)
                how = "imitates, with look-alike characters," if disguised else "holds"
                what = f'The name {how} "{keyword}" ({brand.name})'
                if lure:
                    yield Likeness(0.95 if disguised else 0.85, brand.name, f'{what} beside the word "{lure}".')
                elif disguised and (shape == whole or (not plain and len(keyword) >= 5)):
                    yield Likeness(0.9, brand.name, f"{what}.")
                elif shape == whole:
                    yield Likeness(0.8, brand.name, f"{what} alone, but is not listed as that brand's.")
                else:  # resellers, fans and critics do this too
                    yield Likeness(0.5 if stands_out else 0.3, brand.name, f"{what} among other words.")

    def _mistyped(self, parts: list[str]) -> Iterator[Likeness]:
        whole = "".join(parts)
        for word in {whole, *parts}:
            candidates = {found for variant in _deletions(word) for found in self._by_deletion.get(variant, ())}
            for keyword, brand in candidates:
                if _one_typo(word, keyword):
                    what = f'"{word}" is one typo away from "{keyword}" ({brand.name})'
                    if lure := _other_lure([skeleton(part) for part in parts], skeleton(word)):
                        yield Likeness(0.85, brand.name, f'{what}, beside the word "{lure}".')
                    else:
                        yield Likeness(0.75 if word == whole else 0.4, brand.name, f"{what}.")


def _other_lure(shapes: list[str], keyword: str) -> str:
    return next((_lures()[shape] for shape in shapes if shape in _lures() and shape not in keyword), "")


brand_index = lru_cache(maxsize=4)(BrandIndex)
