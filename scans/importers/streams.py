"""Reads a path, file or pipe as numbered lines of text: unpacks it, decodes it, and enforces the limits."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import IO, Any

from scans.importers import workbooks
from scans.importers.decoding import decode
from scans.importers.rows import Line, Truncated, Unreadable, quote
from scans.importers.size_limits import check_ratio, check_size, vetted

File = str | os.PathLike[str] | IO[bytes]

MAX_BYTES = 64 * 2**30  # unpacked; the largest zone has about half of that
MAX_LINE = 2**20
_PACKED_READ = 2**13
_MAX_WORKBOOK = 2**28
_BLOCK = 2**16
_BOM = "\ufeff"
_OFFICE_DOCUMENT = "It is an office document, but no workbook that can be read. Save it as CSV."
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}  # of .xlsx, .xlsb and .ods
_XLS = b"\xd0\xcf\x11\xe0"


class _CountingStream(io.RawIOBase):
    """Counts what is read, and lets the start of a pipe be looked at."""

    def __init__(self, inner: Any) -> None:
        # read() would drop what it has when an archive breaks off.
        self._read_some = getattr(inner, "read1", inner.read)
        self.count = 0
        self.max_read = _BLOCK
        self.start = b""
        while len(self.start) < 512 and (more := self._read_some(512)):
            self.start += more
        self._unread = self.start

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        size = self.max_read if size < 0 else min(size, self.max_read)
        if self._unread:
            data = self._unread[:size]
            self._unread = self._unread[size:]
        else:
            data = self._read_some(size)
        self.count += len(data)
        return data


class TextReader:
    """Reads a file's text once, in bounded memory."""

    def __init__(self, file: File, encoding: str = "", max_bytes: int = MAX_BYTES) -> None:
        self.file = file
        self.encoding = encoding
        self.max_bytes = max_bytes
        self.notes: list[str] = []
        self.unfinished_line = 0  # the number of the last line, if it has no line end
        self._size = 0
        self._progress: _CountingStream | None = None

    @property
    def fraction(self) -> float | None:
        """How much has been read; None for a pipe."""
        return min(self._progress.count / self._size, 1) if self._progress and self._size else None

    def lines(self, blocks: Iterator[str] | None = None) -> Iterator[Line]:
        """Yields the lines. A caller that has looked at the first of `blocks()` passes them all back in."""
        number, rest = 0, ""
        for block in blocks or self.blocks():
            text = rest + block
            held = "\r" if text.endswith("\r") else ""  # its line feed may come with the next block
            lines = text.removesuffix(held).replace("\r\n", "\n").replace("\r", "\n").split("\n")
            if len(lines[0]) > MAX_LINE:
                raise Unreadable(f"Line {number + 1} is longer than the limit of {MAX_LINE:,} characters.")
            rest = lines.pop() + held
            if _BOM in text:  # where files were joined, it starts later lines too
                lines = [line.lstrip(_BOM) for line in lines]
            yield from enumerate(lines, number + 1)
            number += len(lines)
        if rest := rest.removesuffix("\x1a"):
            self.unfinished_line = 0 if rest.endswith("\r") else number + 1
            yield number + 1, rest.removesuffix("\r").lstrip(_BOM)

    def blocks(self) -> Iterator[str]:
        """Yields the text in pieces."""
        try:
            with ExitStack() as stack:
                yield from decode(self._unpacked_blocks(stack), self.encoding, self.notes)
        except EOFError:
            raise Truncated("The compressed file breaks off before its end, so it is truncated.") from None
        except UnicodeError as error:
            raise Unreadable(f"It is not valid {getattr(error, 'encoding', self.encoding)} text.") from None
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
            raise Unreadable(f"The archive is damaged or truncated ({error}).") from None
        except OSError as error:
            raise Unreadable(f"It cannot be read: {error.strerror or error}.") from None

    def _unpacked_blocks(self, stack: ExitStack) -> Iterator[bytes]:
        stream, packed_position = self._unpack(stack)
        _require_text(stream.start)
        blocks: Iterator[bytes] = iter(stream.read, b"")
        for data in vetted(blocks, packed_position) if packed_position else blocks:
            check_size(stream.count, self.max_bytes)
            yield data

    def _unpack(self, stack: ExitStack) -> tuple[_CountingStream, Callable[[], int] | None]:
        """Opens the file. Returns the stream of its unpacked bytes and, if it is packed, how far that has been read."""
        raw: Any = sys.stdin.buffer if self.file == "-" else self.file
        if isinstance(raw, str | os.PathLike):
            raw = stack.enter_context(open(raw, "rb"))  # noqa: SIM115
        if seekable := raw.seekable():
            position = raw.tell()
            raw.seek(0, os.SEEK_END)
            self._size = raw.tell() - position
            raw.seek(position)
            check_size(self._size, self.max_bytes)
        stream = packed = self._progress = _CountingStream(raw)
        if stream.start.startswith(_XLS):
            return self._workbook(stream, stack), None
        is_zip = stream.start.startswith((b"PK\3\4", b"PK\5\6"))
        if is_zip:
            if not seekable:  # a zip file's index is at its end
                raw = self._spool(stream, self.max_bytes, stack)
            archive = stack.enter_context(zipfile.ZipFile(raw))
            if _WORKBOOK_PARTS & set(archive.namelist()):
                parts = archive.infolist()
                check_ratio(sum(part.file_size for part in parts), sum(part.compress_size for part in parts))
                raw.seek(0)
                return self._workbook(raw, stack), None
            stream = self._progress = self._member(archive, stack)
        for _ in range(2):  # a web server may have compressed a compressed file
            if stream.start.startswith(b"\x1f\x8b"):
                stream = _CountingStream(stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb")))
            elif re.match(rb"BZh\d1AY", stream.start):
                stream = _CountingStream(stack.enter_context(bz2.BZ2File(stream)))
        if stream is packed:
            return stream, None
        packed.max_read = _PACKED_READ  # or the count would run far ahead of what has been unpacked
        return stream, raw.tell if is_zip else lambda: packed.count

    def _spool(self, stream: Any, max_bytes: int, stack: ExitStack) -> IO[bytes]:
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        while data := stream.read(_BLOCK):
            copy.write(data)
            check_size(copy.tell(), max_bytes)
        copy.seek(0)
        return copy

    def _workbook(self, stream: Any, stack: ExitStack) -> _CountingStream:
        text = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        workbook = self._spool(stream, _MAX_WORKBOOK, stack)
        workbooks.convert(workbook, text)
        self._size = text.seek(0, os.SEEK_END)
        check_ratio(self._size, workbook.seek(0, os.SEEK_END))  # many cells can share one long string
        text.seek(0)
        self._progress = _CountingStream(text)
        return self._progress

    def _member(self, archive: zipfile.ZipFile, stack: ExitStack) -> _CountingStream:
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise Unreadable(_OFFICE_DOCUMENT)
        members = [
            each
            for each in archive.infolist()
            if not each.is_dir() and not re.search(r"(^|/)(\.[^./]|__MACOSX/|readme|licen[cs]e)", each.filename, re.I)
        ]
        if len(members) != 1:
            listed = "".join(f" {quote(each.filename)}" for each in members[:5])
            colon = ":" if members else ""
            raise Unreadable(f"The zip file must hold one list, and holds {len(members)}{colon}{listed}.")
        self._size = members[0].file_size
        check_size(self._size, self.max_bytes)
        check_ratio(self._size, members[0].compress_size)
        try:
            return _CountingStream(stack.enter_context(archive.open(members[0])))
        except RuntimeError:
            raise Unreadable("The zip file is encrypted, or packed in an unusual way. Unpack it first.") from None


def peek(blocks: Iterator[str], size: int) -> tuple[str, Iterator[str]]:
    """Returns about `size` characters from the start of the blocks, and all the blocks again."""
    start = ""
    cut: Truncated | None = None
    try:
        while len(start) < size and (block := next(blocks, None)) is not None:
            start += block
    except Truncated as error:
        cut = error

    def again() -> Iterator[str]:
        yield start
        if cut:
            raise cut
        yield from blocks

    return start, again()


def _require_text(start: bytes) -> None:
    if start.startswith((_XLS, b"PK\3\4")):
        raise Unreadable("It holds a workbook or another archive. Unpack it first.")
    if start.startswith((b"%PDF", b"\xfd7zXZ", b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd")):  # the last is Zstandard
        raise Unreadable("It is not text, nor text packed with gzip, bzip2 or zip.")
