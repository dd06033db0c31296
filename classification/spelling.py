"""Measures how unlike any language a name is spelled, by the letter triples of words in many languages."""

import re
from functools import cache

from classification.pages.model import stored

LETTERS = "^abcdefghijklmnopqrstuvwxyz"  # the first stands before a word
_DIGIT_SWITCH = re.compile(r"(?=[a-z]\d|\d[a-z])")


@cache
def _bits() -> dict[str, list[float]]:
    return dict(stored("spelling"))


def bits_per_letter(word: str) -> float:
    """Returns a word's cross-entropy in bits per letter. Words take three to five; random letters about seven."""
    letters = f"^^{re.sub('[^a-z]', '', word)}"
    bits = _bits()
    total = sum(bits[letters[at - 2 : at]][ord(letters[at]) - ord("a")] for at in range(2, len(letters)))
    return total / max(1, len(letters) - 2)


def digit_switches(word: str) -> int:
    """Counts how often a word goes from letters to digits or back."""
    return len(_DIGIT_SWITCH.findall(word))
