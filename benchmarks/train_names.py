"""Makes the models of the name signals, and prints how `generated_name` does on names that they were not fitted to.

Usage: python -m benchmarks.train_names WORDS NAMES GENERATED [--folds N] [--into FOLDER]

WORDS is a folder of word lists, named for their language as Tesseract does (nld.txt). NAMES is a zone's names, one
a line, and GENERATED has lines of a botnet's family, a tab and a name; both are gzipped. GENERATED is only measured.
"""

import argparse
import gzip
import lzma
import random
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from classification import ordinary_words, spelling
from classification.datafiles import FOLDER
from classification.ordinary_words import OrdinaryWords
from classification.pages.words import unaccented
from classification.spelling import ORDER, STEPS_PER_BIT, SUSPECT, SYMBOLS, TABLE_SIZE, SpellingModel

Languages = Mapping[str, Sequence[str]]  # each one's words

# Each group gets a table. The languages that are not named here share the last.
_GROUPS = (
    "afr dan deu eng fao fry isl ltz nld nor swe",
    "ces hrv pol slk slv",
    "est fin hun lav lit",
    "bre cym gla gle",
)
# Words of these languages count as ordinary by themselves. Others must be in two lists, to keep the filter small.
_MAIN_LANGUAGES = "ces cym dan deu eng est fin fra ita nld nor pol por spa swe"
_SAMPLES_PER_LANGUAGE = 100_000
_PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "æ": "ae", "ß": "ss", "đ": "d", "ð": "d", "þ": "th", "ı": "i"})


def read_words(path: Path) -> list[str]:
    """Reads the words that are in lower case, which leaves out most brands and abbreviations."""
    text = unaccented(path.read_text(encoding="utf-8").translate(_PLAIN_LETTERS))
    return sorted(set(re.findall("(?m)^[a-z]{3,}$", text)))


def as_names(words: Sequence[str], count: int) -> list[str]:
    """Makes names from words. Every third joins two."""
    chance = random.Random(0)
    return ["".join(chance.choices(words, k=1 if number % 3 else 2)) for number in range(count)]


def count_runs(texts: Sequence[str]) -> Any:
    """Counts each run of ORDER symbols, at its place in a table."""
    edge = "`" * (ORDER - 1)
    symbols = np.frombuffer(f"{edge}{edge.join(texts)}`".encode(), np.uint8) - ord("`")
    places = np.zeros(len(symbols) - ORDER + 1, np.int32)
    for offset in range(ORDER):
        places = places * SYMBOLS + symbols[offset : offset + len(places)]
    is_padding = places % SYMBOLS**2 == 0
    return np.bincount(places[~is_padding], minlength=TABLE_SIZE)


def chances(counts: Any) -> Any:
    """Gives each symbol's chance after each context, with modified Kneser-Ney smoothing."""
    rows = counts.reshape(-1, SYMBOLS)
    if len(rows) == 1:
        return (rows + 1) / (rows + 1).sum()
    shorter = chances((counts.reshape(SYMBOLS, -1) > 0).sum(axis=0))
    discounts = np.array([0, 0.8, 1.2, 1.5])[np.minimum(rows, 3)]
    totals = rows.sum(axis=1, keepdims=True) + 0.001
    spare = (discounts.sum(axis=1, keepdims=True) + 0.001) / totals
    return (rows - discounts) / totals + spare * np.tile(shorter, (SYMBOLS, 1))


def fit_table(texts: Sequence[str]) -> bytes:
    table = chances(count_runs(texts))
    return bytes((-np.log2(table) * STEPS_PER_BIT).round().astype(np.uint8))


def fit_names(labels: Sequence[str]) -> bytes:
    return fit_table([run for label in labels if not label.startswith("xn--") for run in re.findall("[a-z]+", label)])


def fit_languages(languages: Languages) -> bytes:
    grouped: dict[str, list[str]] = defaultdict(list)
    for language, words in languages.items():
        group = next((group for group in _GROUPS if language in group.split()), "")
        grouped[group] += as_names(words, min(len(words), _SAMPLES_PER_LANGUAGE))
    return b"".join(map(fit_table, grouped.values()))


def fit_words(languages: Languages) -> OrdinaryWords:
    lists = Counter(word for words in languages.values() for word in words if len(word) <= OrdinaryWords.LONGEST)
    main = {word for language in _MAIN_LANGUAGES.split() for word in languages.get(language, ())}
    return OrdinaryWords.of([word for word, count in lists.items() if count > 1 or word in main])


def fold_of(text: str, folds: int) -> int:
    """Keeps texts that start alike in one fold, so that a name's variants do not vouch for it."""
    return zlib.crc32(text[:5].encode()) % folds


def measure_zone(
    labels: Sequence[str], generated: Sequence[Sequence[str]], tables: bytes, words: OrdinaryWords, folds: int
) -> None:
    alarms = []
    found = defaultdict(list)
    for fold in range(folds):
        model = SpellingModel(fit_names([each for each in labels if fold_of(each, folds) != fold]) + tables, words)
        alarms += [each for each in labels if fold_of(each, folds) == fold and model.evidence(each) >= SUSPECT]
        for family, name in generated[fold::folds]:
            found[family].append(model.evidence(name.partition(".")[0]) >= SUSPECT)
    print(f"false alarms: {len(alarms)} of {len(labels)}:", *sorted(alarms))
    print(f"generated names found: {sum(map(sum, found.values())) / len(generated):.1%} of {len(generated)}")
    print(*(f"{family} {sum(hits) / len(hits):.0%}" for family, hits in sorted(found.items())), sep=", ")


def measure_languages(languages: Languages, names_table: bytes) -> None:
    """Counts false alarms on names made from the tenth of each language's words that a model was not fitted to."""
    fitted = {language: [word for word in words if fold_of(word, 10)] for language, words in languages.items()}
    model = SpellingModel(names_table + fit_languages(fitted), fit_words(fitted))
    for language in sorted(set(_MAIN_LANGUAGES.split()) & set(languages)):
        names = set(as_names([word for word in languages[language] if not fold_of(word, 10)], 10_000))
        alarms = [name for name in names if model.evidence(name) >= SUSPECT]
        print(f"false alarms in {language}: {len(alarms)} of {len(names)}:", *sorted(alarms)[:10])


def read_lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().splitlines()


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", type=Path)
    parser.add_argument("names", type=Path)
    parser.add_argument("generated", type=Path)
    parser.add_argument("--folds", type=int, default=10, help="0 skips the measurements")
    parser.add_argument("--into", type=Path, default=FOLDER, help="where to write the models")
    options = parser.parse_args(arguments)
    languages = {path.stem: read_words(path) for path in sorted(options.words.glob("*.txt"))}
    labels = [name.partition(".")[0] for name in read_lines(options.names)]
    names_table = fit_names(labels)
    language_tables = fit_languages(languages)
    words = fit_words(languages)
    (options.into / spelling.MODEL_FILE).write_bytes(lzma.compress(names_table + language_tables))
    (options.into / ordinary_words.MODEL_FILE).write_bytes(words.bits)
    if options.folds:
        generated = [line.split("\t") for line in read_lines(options.generated)]
        measure_zone(labels, generated, language_tables, words, options.folds)
        measure_languages(languages, names_table)


if __name__ == "__main__":
    main()
