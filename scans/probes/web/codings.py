"""Undoes a body's content codings piece by piece, within a bound on the output."""

import re
import sys
import zlib
from typing import Protocol

import brotli
import webencodings

from scans.probes.stream import TooLarge

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ACCEPTED = "gzip, deflate, br, zstd"

_MAX_CODINGS = 3
_NO_CODING = ("identity", "none")
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 23}  # 8 MiB, as RFC 9659 says
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


class Undecodable(OSError):
    pass


class _Codec(Protocol):
    @property
    def finished(self) -> bool: ...

    def feed(self, data: bytes, limit: int) -> bytes:
        """Decodes some more. It stops at about `limit` bytes, and cannot go on after that."""


class _Zlib:
    """Decodes gzip, or deflate with or without its wrapper. The first bytes tell which, whatever the header says."""

    def __init__(self) -> None:
        self._start = b""
        self._zlib: zlib._Decompress | None = None

    @property
    def finished(self) -> bool:
        return self._zlib is not None and self._zlib.eof

    def feed(self, data: bytes, limit: int) -> bytes:
        if self._zlib is None:
            data = self._start = self._start + data
            if len(data) < 2:
                return b""
            wrapped = data[:2] == b"\x1f\x8b" or (data[0] & 0x8F == 8 and int.from_bytes(data[:2]) % 31 == 0)
            self._zlib = zlib.decompressobj(32 + zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS)
        return b"" if self.finished else self._zlib.decompress(data, limit)


class _Brotli:
    def __init__(self) -> None:
        self._brotli = brotli.Decompressor()

    @property
    def finished(self) -> bool:
        return bool(self._brotli.is_finished())

    def feed(self, data: bytes, limit: int) -> bytes:
        return b"" if self.finished else bytes(self._brotli.process(data, output_buffer_limit=limit))


class _Zstd:
    """A body may consist of several frames."""

    def __init__(self) -> None:
        self._frame = zstd.ZstdDecompressor(options=_ZSTD_OPTIONS)

    @property
    def finished(self) -> bool:
        return self._frame.eof

    def feed(self, data: bytes, limit: int) -> bytes:
        output = bytearray()
        while data and len(output) < limit:
            if self._frame.eof:
                self._frame = zstd.ZstdDecompressor(options=_ZSTD_OPTIONS)
            output += self._frame.decompress(data, limit - len(output))
            data = self._frame.unused_data
        return bytes(output)


_CODECS: dict[str, type[_Codec]] = {"gzip": _Zlib, "x-gzip": _Zlib, "deflate": _Zlib, "br": _Brotli, "zstd": _Zstd}


class BodyDecoder:
    """Gathers a body, decoded. After any error, `body` holds as much as could be read."""

    def __init__(self, content_encoding: str, max_bytes: int) -> None:
        names = content_encoding.lower().replace(",", " ").split()
        # Some servers put the character set in this header, and browsers overlook it.
        names = [name for name in names if name not in _NO_CODING and not webencodings.lookup(name)]
        self._is_known = len(names) <= _MAX_CODINGS and all(name in _CODECS for name in names)
        self._codecs = [_CODECS[name]() for name in reversed(names)] if self._is_known else []
        self._max_bytes = max_bytes
        self._body = bytearray()
        self._is_empty = True

    @property
    def body(self) -> bytes:
        """Gives the body. One in an unknown coding is kept only if it is text, which a browser would show as it is."""
        if not self._is_known and _BINARY.search(self._body, 0, 1024):
            return b""
        return bytes(self._body[: self._max_bytes])

    def feed(self, piece: bytes) -> None:
        """Takes the next piece from the wire. Raises TooLarge or Undecodable."""
        self._is_empty = False
        overflowed = False
        for codec in self._codecs:
            try:
                piece = codec.feed(piece, self._max_bytes + 1)
            except (zlib.error, brotli.error, zstd.ZstdError):
                raise Undecodable("the compressed body is corrupt") from None
            overflowed |= len(piece) > self._max_bytes
        self._body += piece
        if overflowed or len(self._body) > self._max_bytes:
            raise TooLarge("the body exceeds the byte cap")

    def finish(self) -> None:
        """Checks that the whole body was read. Raises Undecodable."""
        if self._is_empty:
            return
        if not self._is_known:
            raise Undecodable("the body is in an unknown coding")
        if not all(codec.finished for codec in self._codecs):
            raise Undecodable("the compressed body ends early")
