"""Turns a file's bytes into text, block by block. charset-normalizer names the encoding, unless the user did."""

import codecs
import math
import re
from collections.abc import Iterator
from itertools import chain

from charset_normalizer import from_bytes
from charset_normalizer.utils import identify_sig_or_bom

from scans.importers.rows import Unreadable, quote

# A list of names is too little text to tell further code pages apart, and a wrong one gives other, valid names.
_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_CELL_END = re.compile(rb"[,;|\t\r\n]")
_SAMPLE_BYTES = 2**16
_MAX_CHAOS = 0.55  # its default of 0.2 suits prose, and refuses a list with an accent in each name


def check_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise Unreadable(f"There is no encoding called {quote(name)}.") from None
    return name


def decode(blocks: Iterator[bytes], encoding: str, notes: list[str]) -> Iterator[str]:
    """Yields the text of the blocks. If it takes them for Windows-1252, it adds a note that says so."""
    if encoding:
        first = next(blocks, b"")
        marked, _ = identify_sig_or_bom(first)
        yield from codecs.iterdecode(chain([first], blocks), marked or check_encoding(encoding))
        return
    line = 1
    for block in blocks:
        if block.isascii() and b"\0" not in block:  # says nothing of the encoding, however far it goes on
            line += block.count(b"\n")
            yield block.decode("ascii")
            continue
        start = _read_on(block, blocks)
        line += next(at for at, text in enumerate(start.split(b"\n")) if not text.isascii() or b"\0" in text)
        encoding = _encoding_of(start, line)
        if encoding == "cp1252":
            notes.append(f"The file is not UTF-8, so from line {line} on it was read as Windows-1252 (see --encoding).")
        yield from codecs.iterdecode(chain([start], blocks), encoding, "replace")


def _read_on(block: bytes, blocks: Iterator[bytes]) -> bytes:
    """Adds blocks until there is a fair sample after this one, or the file ends."""
    data = bytearray(block)
    while len(data) < len(block) + _SAMPLE_BYTES and (more := next(blocks, b"")):
        data += more
    return bytes(data)


def _encoding_of(start: bytes, line: int) -> str:
    has_nul = b"\0" in start
    candidates = _NARROW + _WIDE if has_nul else _NARROW
    matches = from_bytes(_sample(start, has_nul), cp_isolation=candidates, threshold=math.inf)
    match = matches.best()
    if not has_nul and any(each.encoding == "utf_8" for each in matches):
        return "utf_8"  # no other encoding gives valid UTF-8 by chance, however odd the text looks
    if match is None or (match.encoding != "utf_8" and not match.bom and match.chaos > _MAX_CHAOS):
        raise Unreadable(
            f"Line {line} or one soon after it is not text in UTF-8, UTF-16, UTF-32 or Windows-1252. "
            "Save the file as UTF-8, or name its encoding (--encoding cp1251, for example)."
        )
    return match.encoding


def _sample(start: bytes, has_nul: bool) -> bytes:
    """Cuts between two characters, and leaves out ASCII cells, which would make any encoding look right."""
    end = len(start)
    if end > _SAMPLE_BYTES:  # the file may go on
        end = next((at for at in range(end - end % 4, 0, -4) if start[at - 1] < 0x80), end)
    if has_nul:  # in UTF-16 and UTF-32, a byte that looks like a line end need not be one
        return start[:end]
    return b"\n".join(cell for cell in _CELL_END.split(start[:end]) if not cell.isascii())
