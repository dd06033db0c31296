"""Learned linear models over a page's words and measures, kept as JSON. `benchmarks.train` makes them."""

import json
import math
from collections.abc import Mapping, Set
from functools import cache
from typing import Any

from classification.datafiles import FOLDER
from classification.pages.words import UNSPACED, Words

Bags = Mapping[str, Set[str]]  # the words that occur, by where on the page


def bag(words: Words) -> Set[str]:
    """Scripts without spaces give pairs of characters as well."""
    if not words.has_unspaced:
        return words.distinct
    runs = " ".join(UNSPACED.findall(words.lower, 0, 1500))
    return words.distinct | {runs[start : start + 2] for start in range(len(runs) - 1)}


class Model:
    """Each bag is a vector of its known words' rarities, scaled to length one. A measure x counts as log(1 + x)."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        import numpy as np

        self.classes: list[str] = data["classes"]
        self._bias = np.array(data["bias"], dtype=float)
        self._measures: dict[str, list[float]] = data["measures"]
        self._measure_weights = np.array(list(self._measures.values())).reshape(-1, len(self.classes))
        self._bags = {}
        for name, part in data["bags"].items():
            rarity, words = np.array(part["rarity"]), part["words"].split("|")
            # The first column adds up to the squared length, and the others to the scores.
            table = np.column_stack([rarity**2, np.array(part["weights"]).T * rarity[:, None]])
            self._bags[name] = ({word: row for row, word in enumerate(words)}, frozenset(words), table)

    def scores(self, bags: Bags, measures: Mapping[str, float]) -> dict[str, float]:
        total = self._bias + [math.log1p(measures[name]) for name in self._measures] @ self._measure_weights
        for name, (rows, known, table) in self._bags.items():
            if found := list(map(rows.__getitem__, known & bags[name])):
                sums = table.take(found, axis=0).sum(axis=0)
                total += sums[1:] / math.sqrt(sums[0])
        return dict(zip(self.classes, total.tolist(), strict=True))

    def telling(self, name: str, words: Set[str], count: int) -> list[str]:
        """The words of one bag that speak most for the first class."""
        rows, known, table = self._bags[name]
        weights = sorted((-table[rows[word], 1], word) for word in known & words if len(word) > 2 or not word.isascii())
        return [word for weight, word in weights[:count] if weight < 0]


def stored(name: str) -> Any:
    return json.loads((FOLDER / f"{name}.model.json").read_bytes())


@cache
def load(name: str) -> Model:
    return Model(stored(name))
