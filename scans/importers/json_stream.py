"""Reads the entries of a JSON array one at a time, so that its length costs no memory."""

import json
import re
from collections.abc import Iterator
from typing import Any

from scans.importers.rows import Truncated, Unreadable
from scans.importers.streams import MAX_LINE

_PREAMBLE = re.compile(r"(?:[\s\ufeff]*(?:#|//|```).*\n)*[\s\ufeff]*")
_GAP = re.compile(r"[\s\ufeff,`\x1a]*")
_decoder = json.JSONDecoder()  # unlike msgspec, it says where a value ends


def without_preamble(text: str) -> str:
    """Removes the comments, blank lines and Markdown fence that may come before JSON."""
    return _PREAMBLE.sub("", text, count=1)


def json_entries(blocks: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Yields each entry of an array, or each of a series of values, with its number. Raises Unreadable."""
    window = _Window(blocks)
    number = 0
    in_array = False
    while character := window.next_character():
        if character == ("]" if in_array else "["):
            in_array = not in_array
            window.position += 1
            continue
        number += 1
        yield number, window.decode(number)
    if in_array or window.is_cut:
        raise Truncated(f"The JSON breaks off after entry {number:,}, so it is truncated.")


class _Window:
    """Holds enough of the text ahead for the longest entry that is allowed."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self.blocks = blocks
        self.text = ""
        self.position = 0
        self.has_end = False
        self.is_cut = False  # the archive around the text broke off
        self._fill()
        self.text = without_preamble(self.text)

    def _fill(self) -> None:
        parts = [self.text[self.position :]]
        size = len(parts[0])
        while size < 2 * MAX_LINE and not self.has_end:
            try:
                parts.append(next(self.blocks))
                size += len(parts[-1])
            except (StopIteration, Truncated) as end:
                self.has_end = True
                self.is_cut = isinstance(end, Truncated)
        self.text = "".join(parts)
        self.position = 0

    def next_character(self) -> str:
        """Moves past what stands between entries. Returns the character there, or "" at the end."""
        while True:
            if gap := _GAP.match(self.text, self.position):
                self.position = gap.end()
            if self.has_end or len(self.text) - self.position > MAX_LINE:
                return self.text[self.position : self.position + 1]
            self._fill()

    def decode(self, number: int) -> Any:
        try:
            value, self.position = _decoder.raw_decode(self.text, self.position)
        except (ValueError, RecursionError):
            if self.has_end and (self.is_cut or not self.text.rstrip("` \r\n").endswith(("]", "}"))):
                raise Truncated(f"The JSON breaks off in entry {number:,}, so it is truncated.") from None
            raise Unreadable(
                f"Entry {number:,} is not valid JSON, or is longer than the limit of {MAX_LINE:,} characters."
            ) from None
        return value
