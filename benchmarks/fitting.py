"""Fits the models that classification.pages.model reads."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

# The corpus has a stand-in for each mail address, and none of a live page's scripts or generator tags.
_ARTEFACTS = frozenset({"someone", "example", "test", "generator", "javascript", "void"})
_MEASURE_SCALE = 0.1


@dataclass(frozen=True)
class TrainingSample:
    group: str  # pages with one title are copies, and count as little more than one
    bags: Mapping[str, Sequence[str]]
    measures: Mapping[str, float]
    answer: str


def _vocabulary(samples: Sequence[TrainingSample], name: str, min_groups: int) -> dict[str, float]:
    """Gives each word that enough different pages have, with its rarity."""
    groups: dict[str, set[str]] = {}
    for sample in samples:
        groups.setdefault(sample.group, set()).update(sample.bags[name])
    counts = Counter(word for words in groups.values() for word in words)
    kept = (w for w, n in counts.items() if n >= min_groups and len(w) < 30 and w not in _ARTEFACTS)
    return {word: round(1 + math.log(len(groups) / counts[word]), 1) for word in sorted(kept)}


def _matrix(samples: Sequence[TrainingSample], name: str, vocabulary: dict[str, float]) -> Any:
    column = {word: number for number, word in enumerate(vocabulary)}
    rarity = np.array(list(vocabulary.values()))
    rows = [sorted(column[word] for word in sample.bags[name] if word in column) for sample in samples]
    values = np.concatenate([rarity[row] / (np.linalg.norm(rarity[row]) or 1) for row in rows])
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    columns = np.array([each for row in rows for each in row], dtype=np.int32)
    return sparse.csr_matrix((values, columns, starts), shape=(len(rows), len(column)))


def fit_linear(
    samples: Sequence[TrainingSample], estimator: Any, scales: Mapping[str, float], min_groups: int
) -> dict[str, Any]:
    """Fits a model. `scales` weighs each bag. Of two classes, only the one that sorts last gets a score."""
    vocabularies = {name: _vocabulary(samples, name, min_groups) for name in scales}
    names = list(samples[0].measures)
    measures = np.log1p([[float(sample.measures[name]) for name in names] for sample in samples])
    mean = measures.mean(axis=0)
    spread = np.maximum(measures.std(axis=0), 0.05) / _MEASURE_SCALE
    blocks = [_matrix(samples, name, vocabularies[name]) * scale for name, scale in scales.items()]
    copies = Counter(sample.group for sample in samples)
    estimator.fit(
        sparse.hstack([*blocks, sparse.csr_matrix((measures - mean) / spread)], format="csr"),
        [sample.answer for sample in samples],
        sample_weight=[copies[sample.group] ** -0.5 for sample in samples],
    )
    *parts, by_measure = np.split(estimator.coef_, np.cumsum([len(each) for each in vocabularies.values()]), axis=1)
    by_measure = by_measure / spread
    return {
        "classes": estimator.classes_.tolist()[-len(estimator.coef_) :],
        "bias": (estimator.intercept_ - by_measure @ mean).round(3).tolist(),
        "measures": dict(zip(names, by_measure.T.round(3).tolist(), strict=True)),
        "bags": {
            name: {
                "words": " ".join(vocabulary),
                "rarity": list(vocabulary.values()),
                "weights": ((part * scales[name]).round(2) + 0.0).tolist(),
            }
            for (name, vocabulary), part in zip(vocabularies.items(), parts, strict=True)
        },
    }
