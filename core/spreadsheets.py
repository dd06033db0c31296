"""CSV that a spreadsheet can open safely: no text in it becomes a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from core.text import clean

# Where a semicolon is the list separator, a spreadsheet starts a new cell after one.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@＝＋－＠])""")


def cell(value: Any) -> Any:
    """Makes a value safe. Text becomes one line, with an apostrophe where a formula could start; numbers stay."""
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    return _FORMULA.sub(r"\1'", clean(text, len(text)))


def csv_lines(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> Iterator[str]:
    """Yields the CSV one line at a time, each with its line end, for a file or a streaming response."""
    line = io.StringIO()
    writer = csv.writer(line)
    for row in chain([header], rows):
        writer.writerow(map(cell, row))
        yield line.getvalue()
        line.seek(0)
        line.truncate()
