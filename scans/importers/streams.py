"""From a path, file or pipe to numbered lines of text: unpacks, decodes, and holds the limits."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any

from scans.importers.rows import Line, Truncated, Unreadable, quote

File = str | os.PathLike[str] | IO[bytes]

MAX_BYTES = 64 * 2**30  # unpacked; the largest zone has about half of that
MAX_LINE = 2**20
MAX_RATIO = 200  # zone files shrink about fivefold, and no real list a hundredfold
_RATIO_FROM = 8 * 2**20
_BLOCK = 2**16
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
]
_SPREADSHEET = "It is a spreadsheet or another office document. Save it as CSV."
_UNDECODED = re.compile("[\udc80-\udcff]")
# Western text has accents here and there. Other scripts give long runs, and other code pages symbols inside words.
_NOT_WESTERN = re.compile(r"[^\x00-\x7f]{4}|[A-Za-z][ˆ‰‹†‡ƒ¡-¬¯-³µ¶¸¹¼-¿�][A-Za-z]")


class _Metered(io.RawIOBase):
    """Counts what is read, and lets the start of a pipe be looked at."""

    def __init__(self, inner: Any) -> None:
        self.take = getattr(inner, "read1", inner.read)  # read() would drop what it has when an archive breaks off
        self.count = 0
        self.start = b""
        while len(self.start) < 512 and (more := self.take(512)):
            self.start += more
        self.ahead = self.start

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        size = _BLOCK if size < 0 else size
        data, self.ahead = (self.ahead[:size], self.ahead[size:]) if self.ahead else (self.take(size), b"")
        self.count += len(data)
        return data


class Text:
    def __init__(self, file: File, encoding: str = "", max_bytes: int = MAX_BYTES) -> None:
        self.file, self.encoding, self.max_bytes = file, encoding, max_bytes
        self.notes: list[str] = []
        self.open_line = 0  # the number of the last line, if it has no line end
        self._size = 0
        self._meter: _Metered | None = None

    @property
    def fraction(self) -> float | None:
        """How much has been read; None for a pipe."""
        return min(self._meter.count / self._size, 1) if self._meter and self._size else None

    def lines(self, blocks: Iterator[str] | None = None) -> Iterator[Line]:
        """Pass `blocks` after having looked at the first of them."""
        number, rest = 0, ""
        for block in blocks or self.blocks():
            text = rest + block
            held = "\r" if text.endswith("\r") else ""  # its line feed may come with the next block
            lines = text.removesuffix(held).replace("\r\n", "\n").replace("\r", "\n").split("\n")
            if len(lines[0]) > MAX_LINE:
                raise Unreadable(f"Line {number + 1} is longer than the limit of {MAX_LINE:,} characters.")
            rest = lines.pop() + held
            if not text.isascii():
                lines = [self._mend(line, at) for at, line in enumerate(lines, number + 1)]
            yield from enumerate(lines, number + 1)
            number += len(lines)
        if rest := rest.removesuffix("\x1a"):
            self.open_line = 0 if rest.endswith("\r") else number + 1
            yield number + 1, self._mend(rest.removesuffix("\r"), number + 1)

    def blocks(self) -> Iterator[str]:
        """The text in pieces. Bytes that are not UTF-8 are left as surrogates."""
        try:
            with ExitStack() as stack:
                stream, packed = self._unpack(stack)
                decoder = self._decoder(stream.start)
                while data := stream.read(_BLOCK):
                    self._check_size(stream.count)
                    if stream.count > max(_RATIO_FROM, MAX_RATIO * (self._size or packed.count)):
                        raise Unreadable(f"It unpacks to over {MAX_RATIO} times its size, which is the limit.")
                    yield decoder.decode(data)
                yield decoder.decode(b"", True)
        except EOFError:
            raise Truncated("The compressed file breaks off before its end, so it is truncated.") from None
        except UnicodeError as error:
            raise Unreadable(f"It is not valid {getattr(error, 'encoding', self.encoding)} text.") from None
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
            raise Unreadable(f"The archive is damaged or truncated ({error}).") from None
        except OSError as error:
            raise Unreadable(f"It cannot be read: {error.strerror or error}.") from None

    def _check_size(self, size: int) -> None:
        if size > self.max_bytes:
            raise Unreadable(f"It is larger than the limit of {self.max_bytes / 2**20:,.0f} MiB.")

    def _unpack(self, stack: ExitStack) -> tuple[_Metered, _Metered]:
        raw: Any = sys.stdin.buffer if self.file == "-" else self.file
        if isinstance(raw, str | os.PathLike):
            raw = stack.enter_context(open(raw, "rb"))  # noqa: SIM115
        if seekable := raw.seekable():
            position = raw.tell()
            raw.seek(0, os.SEEK_END)
            self._size = raw.tell() - position
            raw.seek(position)
            self._check_size(self._size)
        stream = packed = self._meter = _Metered(raw)
        if stream.start.startswith((b"PK\3\4", b"PK\5\6")):
            if not seekable:  # a zip file's index is at its end
                raw = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                while data := stream.read(_BLOCK):
                    self._check_size(stream.count)
                    raw.write(data)
            stream = self._meter = self._member(stack.enter_context(zipfile.ZipFile(raw)), stack)
        for _ in range(2):  # a web server may have compressed a compressed file
            if stream.start.startswith(b"\x1f\x8b"):
                stream = _Metered(stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb")))
            elif re.match(rb"BZh\d1AY", stream.start):
                stream = _Metered(stack.enter_context(bz2.BZ2File(stream)))
        return stream, packed

    def _member(self, archive: zipfile.ZipFile, stack: ExitStack) -> _Metered:
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise Unreadable(_SPREADSHEET)
        members = [
            each
            for each in archive.infolist()
            if not each.is_dir() and not re.search(r"(^|/)(\.[^./]|__MACOSX/|readme|licen[cs]e)", each.filename, re.I)
        ]
        if len(members) != 1:
            listed = "".join(f" {quote(each.filename)}" for each in members[:5])
            raise Unreadable(f"The zip file must hold one list, and holds {len(members)}{':' * bool(listed)}{listed}.")
        self._size = members[0].file_size
        self._check_size(self._size)
        if self._size > max(_RATIO_FROM, MAX_RATIO * members[0].compress_size):
            raise Unreadable(f"It unpacks to over {MAX_RATIO} times its size, which is the limit.")
        try:
            return _Metered(stack.enter_context(archive.open(members[0])))
        except RuntimeError:
            raise Unreadable("The zip file is encrypted, or packed in an unusual way. Unpack it first.") from None

    def _decoder(self, start: bytes) -> codecs.IncrementalDecoder:
        encoding = next((name for mark, name in _MARKS if start.startswith(mark)), self.encoding)
        if not encoding and start.count(0) > len(start) / 4:
            even, odd = start[::2].count(0), start[1::2].count(0)
            encoding = "utf-16-le" if odd > 8 * even else "utf-16-be" if even > 8 * odd else ""
        if start.startswith(b"\xd0\xcf\x11\xe0"):
            raise Unreadable(_SPREADSHEET)
        if not encoding and (start.startswith(b"%PDF") or len(re.findall(rb"[\0-\x08\x0e-\x19]", start)) > 8):
            raise Unreadable("It is not text, nor text packed with gzip, bzip2 or zip.")
        if not encoding:
            return codecs.getincrementaldecoder("utf-8")("surrogateescape")
        return codecs.getincrementaldecoder(check_encoding(encoding))()

    def _mend(self, line: str, number: int) -> str:
        if _UNDECODED.search(line):
            line = line.encode(errors="surrogateescape").decode("cp1252", "replace")
            if _NOT_WESTERN.search(line):
                raise Unreadable(
                    f"Line {number} is neither UTF-8 nor Windows-1252. Save the file as UTF-8, or name its encoding "
                    "(--encoding cp1251, for example)."
                )
            if not self.notes:
                self.notes.append(f"Line {number} is not UTF-8. Such lines were read as Windows-1252 (see --encoding).")
        return line.lstrip("\ufeff")


def check_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise Unreadable(f"There is no encoding called {quote(name)}.") from None
    return name
