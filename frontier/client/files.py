"""Reading and writing files of items, in bounded memory."""

import gzip
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TextIO

from frontier.client import Failure
from frontier.client.lines import BadLine, parse_item
from frontier.protocol import urlfrontier_pb2 as wire

# A larger message than gRPC's usual limit would end the stream, on most servers.
MAX_ITEM_BYTES = 4 * 2**20 - 1024
_MAX_LINE = MAX_ITEM_BYTES // 2  # a plain URL travels twice: as itself, and in its ID
_NO_URL_STARTS = "#[`\"'"  # a comment, a JSON array, a code fence, a quoted cell


class UnreadableInput(Exception):
    """The rest of the file cannot be read."""


def open_input(path: Path) -> TextIO:
    try:
        if path.name.endswith(".gz"):
            return gzip.open(path, "rt", encoding="utf-8-sig", errors="surrogateescape")
        return path.open(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise Failure(f"Error while reading {path}: {error.strerror}") from None


def open_output(path: Path | None, *, may_compress: bool = False) -> AbstractContextManager[TextIO]:
    if path is None:
        return nullcontext(sys.stdout)
    try:
        if may_compress and path.name.endswith(".gz"):
            return gzip.open(path, "wt", compresslevel=6, encoding="utf-8")
        return path.open("w", encoding="utf-8")
    except OSError as error:
        raise Failure(f"Error while writing {path}: {error.strerror}") from None


def read_items(file: TextIO, bad_line: Callable[[int, str], None]) -> Iterator[str | wire.URLItem]:
    """Yields each line's item, or a string for a plain URL. Files are UTF-8 only, as they are for `uf`."""
    number = 0
    warned = False
    try:
        while raw := file.readline(_MAX_LINE):
            number += 1
            if not raw.isascii() or "\0" in raw:
                _require_utf8(raw, number)
                raw = raw.lstrip("\ufeff")  # where files were joined, a byte order mark starts a later line
            if len(raw) > _MAX_LINE // 4 and (len(raw) >= _MAX_LINE - 1 or len(raw.encode()) >= _MAX_LINE):
                while raw and not raw.endswith("\n"):
                    raw = file.readline(_MAX_LINE)
                bad_line(number, "it is longer than 2 MB")
            elif (line := raw.strip()).startswith("{"):
                try:
                    yield parse_item(line)
                except BadLine as error:
                    bad_line(number, str(error))
            elif line:
                if line[0] in _NO_URL_STARTS and not warned:
                    warned = True
                    print(
                        f"Line {number} does not look like a URL, but is sent as one, like any other", file=sys.stderr
                    )
                yield line
    except (OSError, EOFError, zlib.error) as error:
        raise UnreadableInput(getattr(error, "strerror", None) or str(error)) from None


def _require_utf8(line: str, number: int) -> None:
    if number == 1 and line.startswith("\x1f\udc8b"):
        raise UnreadableInput("it is gzip, so its name must end in .gz")
    if number == 1 and (line.startswith(("\udcff\udcfe", "\udcfe\udcff")) or "\0" in line[:2]):
        raise UnreadableInput("it looks like UTF-16; save it as UTF-8")
    try:
        line.encode()
    except UnicodeEncodeError:
        raise UnreadableInput(f"line {number} is not valid UTF-8") from None
