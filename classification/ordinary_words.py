"""Tells whether a text is an ordinary word in some European language. `benchmarks.train_names` makes the model."""

import hashlib
import struct
from collections.abc import Collection
from functools import cache
from typing import Self

from classification.datafiles import FOLDER

MODEL_FILE = "words.model.bin"
_BITS_PER_WORD = 10
_HASHES = struct.Struct("<6I")


class OrdinaryWords:
    """A Bloom filter of words in lower case without accents. About one other text in 100 passes for a word."""

    SHORTEST = 5
    LONGEST = 9  # a longer word is seldom one typo away from a brand

    def __init__(self, bits: bytes) -> None:
        self.bits = bits

    @classmethod
    def of(cls, words: Collection[str]) -> Self:
        kept = [word for word in words if cls.SHORTEST <= len(word) <= cls.LONGEST]
        bits = bytearray(len(kept) * _BITS_PER_WORD // 8 + 1)
        for word in kept:
            for place in _places(word, len(bits)):
                bits[place // 8] |= 1 << place % 8
        return cls(bytes(bits))

    def __contains__(self, text: str) -> bool:
        if not self.SHORTEST <= len(text) <= self.LONGEST:
            return False
        return all(self.bits[place // 8] >> place % 8 & 1 for place in _places(text, len(self.bits)))


def _places(word: str, size: int) -> list[int]:
    digest = hashlib.blake2b(word.encode(errors="replace"), digest_size=_HASHES.size).digest()
    return [number % (size * 8) for number in _HASHES.unpack(digest)]


@cache
def ordinary_words() -> OrdinaryWords:
    return OrdinaryWords((FOLDER / MODEL_FILE).read_bytes())
