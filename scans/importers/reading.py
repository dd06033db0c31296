"""Reads domain names from a file of any supported format, as a stream. Nothing here uses the database."""

import re
from collections.abc import Iterator
from itertools import chain

from scans.importers.bad_rows import BadRowLimit
from scans.importers.cells import is_filler
from scans.importers.json_lines import read_json_array, read_json_lines
from scans.importers.json_stream import without_preamble
from scans.importers.rows import Hints, Line, OnBadRow, Row, Truncated, Unreadable
from scans.importers.streams import File, TextReader, peek
from scans.importers.tables import read_table
from scans.importers.zone_files import ZoneFile, is_zone_file
from scans.probes.names import BadName, normalise

__all__ = ["Hints", "Reading", "Row", "Unreadable", "read_names", "zone_name"]

_HEAD_LINES = 200
_HEAD_CHARACTERS = 2**18
_PEEK = 4096
# An array with one entry a line, or an indented one, is read by lines, so that a broken entry costs only itself.
_DENSE_ARRAY = re.compile(r'\[[ \t]*[{"]|\[\s*[{"][^\r\n]{2000}')


def read_names(
    file: File, on_bad_row: OnBadRow, origin: str | None = None, hints: Hints | None = None
) -> Iterator[Row]:
    """Yields the rows of a path, a binary file or "-" (standard input), in order. A name may come more than once.

    With `origin`, names outside that zone are bad rows. Unreadable may be raised at any point, also for a file that
    turns out to hold no name.
    """
    return iter(Reading(file, on_bad_row, origin, hints))


def zone_name(text: str) -> str:
    """Turns an origin as it was typed into its stored form. That of the root, ".", is empty."""
    try:
        return "" if text.strip() == "." else normalise(text.strip().removeprefix("."))
    except BadName as error:
        raise Unreadable(f"The zone's name is wrong: {error}.") from None


class Reading:
    """Yields a file's rows once, and notes what it assumed and whether the file seems truncated."""

    def __init__(self, file: File, on_bad_row: OnBadRow, origin: str | None = None, hints: Hints | None = None) -> None:
        self.hints = hints or Hints()
        self.text = TextReader(file, self.hints.encoding)
        self.origin = origin and zone_name(origin)
        self.notes: list[str] = []  # what was assumed
        self.doubt = ""  # why the file, though readable, seems to lack its end
        self.is_zone_file = False
        self._limit = BadRowLimit(on_bad_row)

    def __iter__(self) -> Iterator[Row]:
        try:
            for row in self._rows():
                self._limit.good += 1
                yield row
            if not self._limit.good:
                raise Unreadable(f"It holds no domain names{self._limit.first}.")
        finally:
            self.notes += self.text.notes

    def _bad_row(self, line: int, cause: str) -> None:
        if line == self.text.unfinished_line:
            self.doubt = f"It breaks off in the middle of line {line}, so it seems truncated."
        self._limit.bad_row(line, cause)

    def _rows(self) -> Iterator[Row]:
        start, blocks = peek(self.text.blocks(), _PEEK)
        if _DENSE_ARRAY.match(without_preamble(start)):
            return read_json_array(blocks, self.origin, self.hints, self._bad_row)
        return self._rows_of_lines(blocks)

    def _rows_of_lines(self, blocks: Iterator[str]) -> Iterator[Row]:
        cut: list[Truncated] = []
        rest = _until_cut(self.text.lines(blocks), cut)
        head = _head(rest)
        lines = chain(head, rest)
        first = next((text.lstrip() for _, text in head if not is_filler(text)), "")
        if first.lower().startswith(("<!doctype", "<html", "<?xml")):
            raise Unreadable("It is a web page or XML, not a list of names.")
        if first.startswith(("{", "[{", '["')) or first.strip() == "[" or _mostly_objects(head):
            yield from read_json_lines(lines, self.origin, self.hints, self._bad_row)
        elif is_zone_file(head):
            self.is_zone_file = True
            zone = ZoneFile(self.origin, self._bad_row)
            yield from zone.rows(lines)
            if zone.lacks_last_soa:
                self.doubt = "A CZDS file ends with its SOA record and this one does not, so it seems truncated."
        else:
            yield from read_table(head, lines, self.origin, self.hints, self._bad_row, self.notes)
        if cut:
            raise cut[0]


def _until_cut(lines: Iterator[Line], cut: list[Truncated]) -> Iterator[Line]:
    """Lets a reader finish with the lines that it has read ahead."""
    try:
        yield from lines
    except Truncated as error:
        cut.append(error)


def _mostly_objects(head: list[Line]) -> bool:
    return sum(text.startswith('{"') for _, text in head) * 2 > len(head)


def _head(lines: Iterator[Line]) -> list[Line]:
    """Takes the first lines that are not empty, to tell the format by."""
    head = []
    size = 0
    for number, text in lines:
        if text.strip():
            head.append((number, text))
            size += len(text)
            if len(head) >= _HEAD_LINES or size > _HEAD_CHARACTERS:
                break
    return head
