"""Splits lines into cells. A stray quote spoils one line at most, where the csv module would swallow the rest."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator

from scans.importers.rows import Line

SEPARATORS = ("\t", ",", ";", "|", " ")
_MAX_LINES_IN_CELL = 30
_SPREADSHEET_ERROR = re.compile(r'#(N/A|[A-Z/0]{3,7}[!?]|###+)"?([,;\t|]|$)')


def is_comment(text: str) -> bool:
    return text.startswith("#") and not (_SPREADSHEET_ERROR.match(text) and "." in text)


def is_filler(text: str) -> bool:
    """Is it an empty row, a comment, a rule, or the fence around text that was copied from Markdown?"""
    start = text.lstrip(' \t"')
    return not text.strip(' \t\xa0\u200b,;|"-=:') or is_comment(start) or start.startswith(("```", "//"))


def split_rows(lines: Iterable[Line], separator: str) -> Iterator[tuple[int, list[str]]]:
    source = iter(lines)
    ahead: deque[Line] = deque()

    def continuation(first: str) -> Iterator[str]:
        yield first + "\n"
        for index in range(_MAX_LINES_IN_CELL):
            if index == len(ahead):
                if (line := next(source, None)) is None:
                    return
                ahead.append(line)
            _, text = ahead[index]
            yield text + "\n"

    while line := ahead.popleft() if ahead else next(source, None):
        number, text = line
        if '"' not in text or is_comment(text):
            yield number, text.split(None if separator == " " else separator)
            continue
        reader = csv.reader(continuation(text), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            cells = _leniently(text, separator)
        else:
            for _ in range(reader.line_num - 1):
                ahead.popleft()
        yield number, cells


def _leniently(text: str, separator: str) -> list[str]:
    if text.count('"') % 2 == 0:
        try:
            return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            pass
    return [cell.strip(' "') for cell in text.split(separator)]
