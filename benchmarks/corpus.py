"""Reads a labelled corpus: a folder whose labels.tsv has the columns file, task, label and perhaps family."""

import csv
import sys
from dataclasses import dataclass, field
from pathlib import Path

from classification.inputs import Page
from classification.saved_pages import read_page


@dataclass
class Example:
    corpus: Path
    path: Path
    family: str = ""  # pages of one kit or look share it
    labels: dict[str, str] = field(default_factory=dict)  # by task

    def page(self) -> Page:
        return read_page(self.path)


def examples(folder: Path) -> list[Example]:
    if not (folder / "labels.tsv").is_file():
        sys.exit(f"{folder} has no labels.tsv")
    found: dict[str, Example] = {}
    with (folder / "labels.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            example = found.setdefault(row["file"], Example(folder, folder / row["file"], row.get("family", "")))
            example.labels[row["task"]] = row["label"]
    return [found[name] for name in sorted(found)]
