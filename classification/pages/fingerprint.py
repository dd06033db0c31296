"""A MinHash of a page's words and structure, to find pages that are nearly the same.

It is 64 hex digits: one byte for each of 32 hash functions. Two pages agree in a byte about as often as they
share features. To search, index `bands` and look for an equal one; then confirm with `is_near`.
"""

import hashlib
from functools import cache
from itertools import pairwise
from typing import Any

from classification.pages.outline import Outline
from classification.pages.words import hashes

BANDS = 4
NEAR = 0.75
_HASHES = 32


@cache
def _multipliers() -> Any:
    import numpy as np

    return np.frombuffer(hashlib.shake_128(b"zonewatch").digest(4 * _HASHES), dtype="<u4")[:, None] | 1


def fingerprint(outline: Outline) -> str | None:
    """Computes a page's fingerprint. A page with too little in it to resemble another has none."""
    import numpy as np

    tags = [tag for tag in outline.tags[:200] if tag.isalnum()]
    structure = hashes({f"{first}>{second}" for first, second in pairwise(tags)})
    features = np.concatenate([outline.words.hashes, outline.markup_words.hashes, structure])
    if len(features) < 8:
        return None
    minima = (_multipliers() * features).min(axis=1)
    return bytes((minima >> 4).astype(np.uint8)).hex()


def bands(value: str) -> list[str]:
    """Splits a fingerprint into search keys of 17 characters.

    Pages with 95% of their features in common share a key 99 times in 100; with 50% in common, twice in 100.
    """
    size = len(value) // BANDS
    return [f"{band}{value[band * size : (band + 1) * size]}" for band in range(BANDS)]


def similarity(one: str, other: str) -> float:
    """Estimates the share of features that two pages have in common, from 0 to 1."""
    return sum(one[at : at + 2] == other[at : at + 2] for at in range(0, 2 * _HASHES, 2)) / _HASHES


def is_near(one: str, other: str) -> bool:
    return similarity(one, other) >= NEAR
