"""Ranges of versions, such as "WordPress below 6.4.3": reading them, and telling whether a version is in one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from packaging.version import Version

from classification.registry import label_specs
from scans.probes.text import clean

SUFFIX = "_version"  # of the label that holds the version of another label's product
PARTS = 5  # numbers of a version that are compared
HIGHEST = 999_999_999
NUMBERS = r"^[0-9]{1,9}(?:\.[0-9]{1,9})*"  # what follows them, as in "8.14.4p1", is not compared
MAX_LENGTH = 300
# "Drupal 7" or "Apache/2.4" names a series, and not a release. These products have three numbers, and the others two.
_THREE_NUMBERS = {"apache", "joomla", "magento", "typo3"}

_OPERATORS = {"<=": "<=", "≤": "<=", "up to": "<=", "to": "<=", "through": "<=", "-": "<=", "–": "<="}
_OPERATORS |= {">=": ">=", "≥": ">=", "from": ">=", "at least": ">=", "==": "=", "=": "="}
_OPERATORS |= {"<": "<", "below": "<", "before": "<", ">": ">", "above": ">", "after": ">"}
_VERSION = r"v?([0-9]{1,8}(?:\.[0-9]{1,8}){0,4})"
_BOUND = re.compile(rf"({'|'.join(_OPERATORS)}) ?{_VERSION}(?:, ?| and | |$)")
_SERIES = re.compile(rf"(?:==? ?)?{_VERSION}\.[x*]")
_FROM_TO = re.compile(rf"{_VERSION} ?(to|through|-|–) ?(?=v?[0-9])")
_RANGE_STARTS = re.compile(r" |(?<![<>=])(?=[<>=≤≥])")
_PART_OF_A_RANGE = re.compile(r" v?[0-9]+\.[0-9]| (?:below|above|than|or)$")  # and so not of a product's name
_PRODUCT = re.compile(r"[a-z0-9][a-z0-9_.+-]{0,79}")

Key = tuple[int, ...]


def _padded(numbers: Key, filler: int = 0) -> Key:
    return (*numbers, *[filler] * PARTS)[:PARTS]


@dataclass(frozen=True, slots=True)
class Interval:
    """The versions from `first` up to, but without, `end`."""

    first: Key = (0,) * PARTS
    end: Key = (HIGHEST + 1,) * PARTS

    def __and__(self, other: "Interval") -> "Interval":
        return Interval(max(self.first, other.first), min(self.end, other.end))


@dataclass(frozen=True, slots=True)
class VersionRange:
    text: str  # as `parse` reads it
    label: str  # the one that names the product; empty for any
    product: str
    bounds: str  # as they were typed
    intervals: tuple[Interval, ...]

    @property
    def labels(self) -> list[str]:
        return [self.label] if self.label else product_labels()

    @property
    def release_numbers(self) -> int:
        """How many numbers a version needs to name one release."""
        return 3 if self.product in _THREE_NUMBERS else 2

    def holds(self, version: str | None) -> bool | None:
        """Tells whether the version is in the range. None: it is not known, or is a series that lies partly in it."""
        if not (match := re.match(NUMBERS, version or "")):
            return None
        numbers = tuple(map(int, match[0].split(".")))
        lowest = _padded(numbers)
        highest = _padded(numbers, HIGHEST) if len(numbers) < self.release_numbers else lowest
        if any(each.first <= lowest and highest < each.end for each in self.intervals):
            return True
        return False if all(highest < each.first or each.end <= lowest for each in self.intervals) else None

    def found(self, labels: Mapping[str, Any]) -> dict[str, str | None]:
        """Gives the product's version under each label that names it."""
        versions = {name: versions_of(name, labels) for name in self.labels}
        return {name: each[self.product] for name, each in versions.items() if self.product in each}


def product_labels() -> list[str]:
    """Names the labels whose values are products with a version."""
    specs = label_specs()
    return [name for name, spec in specs.items() if name + SUFFIX in specs and not spec.quotes_page]


def versions_of(label: str, labels: Mapping[str, Any]) -> dict[str, str | None]:
    """Gives the products that a label names, each with its version."""
    return pair_versions(labels.get(label), labels.get(label + SUFFIX))


def pair_versions(products: Any, versions: Any) -> dict[str, str | None]:
    """Pairs the value of a label, which names one product or several, with that of its label for versions."""
    if isinstance(products, list):
        return {product: (versions or {}).get(product) for product in products}
    return {products: versions} if products else {}


def _bound(operator: str, version: str) -> Interval:
    key = _padded(Version(version).release)
    following = (*key[:-1], key[-1] + 1)
    return {
        "<": Interval(end=key),
        "<=": Interval(end=following),
        ">": Interval(first=following),
        ">=": Interval(first=key),
        "=": Interval(key, following),
    }[operator]


def _interval(text: str) -> Interval | None:
    if series := _SERIES.fullmatch(text):
        *start, last = Version(series[1]).release
        return Interval(_padded((*start, last)), _padded((*start, last + 1)))
    if "." in text and re.fullmatch(_VERSION, text):
        text = f"={text}"
    elif span := _FROM_TO.match(text):
        text = f">={span[1]} <={text[span.end() :]}"
    if not text or _BOUND.sub("", text) or text[0] in "-–":
        return None
    interval = Interval()
    for operator, version in _BOUND.findall(text):
        interval &= _bound(_OPERATORS[operator], version)
    return interval


@lru_cache(maxsize=256)
def parse(typed: str) -> VersionRange:
    """Reads "[LABEL:]PRODUCT RANGE", such as "content.cms:wordpress >=6.4, <6.4.3 or <6.3.3". Raises ValueError."""
    if len(typed) > MAX_LENGTH:
        raise ValueError(f"A range of versions has at most {MAX_LENGTH} characters")
    text = " ".join(clean(typed).lower().split())
    label, _, rest = (part.strip() for part in text.rpartition(":"))
    if label and label not in product_labels():
        raise ValueError(f"{label!r} has no versions. Choose from: {', '.join(product_labels())}")
    for gap in _RANGE_STARTS.finditer(rest):
        if _PART_OF_A_RANGE.search(rest[: gap.start()]):
            break
        product = rest[: gap.start()].replace(" ", "-")
        bounds = rest[gap.end() :]
        alternatives = [_interval(each) for each in bounds.split(" or ")]
        intervals = tuple(filter(None, alternatives))
        if not _PRODUCT.fullmatch(product) or len(intervals) < len(alternatives):
            continue
        if any(each.first >= each.end for each in intervals):
            raise ValueError(f"No version is {bounds!r}. Join ranges that are alternatives with 'or'")
        return VersionRange(f"{label}:{product} {bounds}".removeprefix(":"), label, product, bounds, intervals)
    raise ValueError(f"{text!r} is not a product and a range of versions, such as 'wordpress below 6.4.3'")
