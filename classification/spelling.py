"""Weighs whether a name was spelled by a person or drawn by a program. `benchmarks.train_names` makes the model.

A text's cost is the bits that a model needs to write it down: the likelier the text, the lower the cost. People are
modelled by the runs of four letters in real names and words, and programs by three ways of drawing letters at random.
"""

import lzma
import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

from classification.datafiles import FOLDER
from classification.ordinary_words import OrdinaryWords, ordinary_words

MODEL_FILE = "spelling.model.xz"
SYMBOLS = 27  # the edge of a word, and a to z
ORDER = 4
TABLE_SIZE: int = SYMBOLS**ORDER
STEPS_PER_BIT = 2
SUSPECT = 7.0  # bits of evidence that about one real name in 10,000 reaches

_SHORTEST = 6
_VOWELS = "aeiouy"
_LETTERS = re.compile("[a-z]+")
_DIGIT_SWITCH = re.compile(r"(?=[a-z]\d|\d[a-z])")
_SYLLABLES = re.compile(f"[{_VOWELS}]?(?:[^{_VOWELS}][{_VOWELS}])*[^{_VOWELS}]?")


def _either(costs: Sequence[float]) -> float:
    """Gives the cost of a text that any of several models may have made."""
    least = min(costs)
    return least - math.log2(sum([2 ** (least - cost) for cost in costs]))


def _cost_with_favourites(letters: str) -> float:
    """Draws each letter the more readily the more often it was drawn, as a program with a small alphabet seems to."""
    weight = 0.6  # of a letter that has not been drawn yet
    repeats = sum(math.lgamma(weight + count) - math.lgamma(weight) for count in Counter(letters).values())
    return (math.lgamma(26 * weight + len(letters)) - math.lgamma(26 * weight) - repeats) / math.log(2)


def _cost_for_programs(letters: str) -> float:
    """Draws letters evenly, from a few favourites, or as vowels and consonants in turn. The last two are rarer."""
    costs = [len(letters) * math.log2(26), 5 + _cost_with_favourites(letters)]
    if _SYLLABLES.fullmatch(letters):
        vowels = sum(map(letters.count, _VOWELS))
        costs.append(4 + vowels * math.log2(6) + (len(letters) - vowels) * math.log2(20))
    return _either(costs)


def _odds_of_length(length: int) -> float:
    """Gives the bits that a length adds. Under nine letters, abbreviations abound."""
    return 1.7 * (length - 9) if length < 9 else 0.3 * (min(length, 14) - 9)


class SpellingModel:
    """Holds a table for real domain names and one for each group of languages: a letter's cost after each three."""

    def __init__(self, tables: bytes, words: OrdinaryWords) -> None:
        self._tables = [tables[at : at + TABLE_SIZE] for at in range(0, len(tables), TABLE_SIZE)]
        self._words = words

    def evidence(self, label: str) -> float:
        """Gives the bits of evidence that a program made the label. Each bit doubles the odds; 0 means none."""
        if label.startswith("xn--"):
            return 0.0
        runs = _LETTERS.findall(label)
        if len(runs) > 1 and (switches := len(_DIGIT_SWITCH.findall(label))) >= 3:
            return self._evidence_with_digits("".join(runs), switches) if len(label) >= 10 else 0.0
        longest = max(runs, key=len, default="")
        # People add a number or another word far more often than programs do.
        additions = len(runs) - 1 + (longest != label)
        return max(0.0, self._evidence_of_letters(longest) - 4 * additions)

    def _evidence_with_digits(self, letters: str, switches: int) -> float:
        bits = self._cost_for_people(letters) - _cost_for_programs(letters)
        return max(0.0, bits + 2 * (switches - 2) - self._letters_in_words(letters))

    def _evidence_of_letters(self, letters: str) -> float:
        if len(letters) < _SHORTEST or len(set(letters)) <= 3:
            return 0.0
        cost = self._cost_for_people(letters)
        if cost < 4 * len(letters):  # most names end here, which keeps a whole zone quick
            return 0.0
        bits = cost - _cost_for_programs(letters)
        bits += _odds_of_length(len(letters))
        if not any(vowel in letters for vowel in _VOWELS):
            bits -= 3  # initials, or a word without its vowels
        if bits <= 0:
            return 0.0
        saved_by_splitting = cost - _either([cost, self._cost_as_two_words(letters)])
        return bits - saved_by_splitting - self._letters_in_words(letters)

    def _cost_as_two_words(self, letters: str) -> float:
        """Gives the cost at the best place to split. The two words may be of different languages."""
        splits = range(3, len(letters) - 2)
        return min(self._cost_for_people(letters[:at]) + self._cost_for_people(letters[at:]) for at in splits)

    def _cost_for_people(self, letters: str) -> float:
        place = 0
        places = []
        for code in f"{letters}`".encode():  # the character before "a" is the edge
            place = (place * SYMBOLS + code - ord("`")) % TABLE_SIZE
            places.append(place)
        return _either([sum([table[at] for at in places]) / STEPS_PER_BIT for table in self._tables]) + 1

    def _letters_in_words(self, letters: str) -> int:
        """Counts the letters of the longest ordinary word at either end, beyond the four that chance would give."""
        for length in range(min(len(letters), self._words.LONGEST), 5, -1):
            if letters[:length] in self._words or letters[-length:] in self._words:
                return length - 4
        return 0


@cache
def spelling_model() -> SpellingModel:
    return SpellingModel(lzma.decompress((FOLDER / MODEL_FILE).read_bytes()), ordinary_words())
