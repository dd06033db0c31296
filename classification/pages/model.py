"""Learned linear models over a page's words and measures, kept as JSON. `benchmarks.train` makes them."""

import json
import math
from collections.abc import Mapping
from functools import cache
from typing import Any

from classification.datafiles import FOLDER
from classification.pages.words import Words, hashes

Bags = Mapping[str, Words]  # by where on the page


class Model:
    """Scores a page for each class, from its bags of words and its measures.

    Each bag is a vector of its known words' IDF (`rarity`), scaled to length one. A measure x counts as log(1 + x).
    """

    def __init__(self, data: Mapping[str, Any]) -> None:
        import numpy as np

        self.classes: list[str] = data["classes"]
        self._bias: list[float] = data["bias"]
        self._measures: dict[str, list[float]] = data["measures"]
        self._measure_weights = np.array(list(self._measures.values())).T
        self._bags = {}
        for name, part in data["bags"].items():
            keys = hashes(part["words"].split())
            rarity = np.array(part["rarity"])
            # The first column adds up to the squared length, and the others to the scores.
            table = np.column_stack([rarity**2, np.array(part["weights"]).T * rarity[:, None]]).astype(np.float32)
            order = keys.argsort()
            self._bags[name] = (keys[order], table[order])

    def _look_up(self, name: str, words: Words) -> tuple[Any, Any]:
        """Finds whether each term is known, and its row. Sorted arrays stay in the CPU's cache; a dict does not."""
        keys, table = self._bags[name]
        at = keys.searchsorted(words.hashes)
        return keys.take(at, mode="clip") == words.hashes, table.take(at, axis=0, mode="clip")

    def scores(self, bags: Bags, measures: Mapping[str, float]) -> dict[str, float]:
        # Plain lists: for a handful of classes, each call into NumPy would cost more than its sums.
        parts = [self._bias]
        if self._measures:
            parts.append(self._measure_weights.dot([math.log1p(measures[name]) for name in self._measures]).tolist())
        for name in self._bags:
            if bags[name].terms:
                known, rows = self._look_up(name, bags[name])
                squared, *sums = known.astype(rows.dtype).dot(rows).tolist()
                length = math.sqrt(squared) or 1
                parts.append([each / length for each in sums])
        return dict(zip(self.classes, map(sum, zip(*parts, strict=True)), strict=True))

    def top_words(self, name: str, words: Words, count: int) -> list[str]:
        """Lists the words of one bag that weigh most for the first class."""
        known, rows = self._look_up(name, words)
        ranked = sorted(zip((known * rows[:, 1]).tolist(), words.terms, strict=True), reverse=True)
        return [word for weight, word in ranked if weight > 0 and len(word.encode()) > 3][:count]


def stored(name: str) -> Any:
    return json.loads((FOLDER / f"{name}.model.json").read_bytes())


@cache
def load(name: str) -> Model:
    return Model(stored(name))
