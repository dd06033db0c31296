"""Reads an HTTP/1.x reply as leniently as a browser does, and keeps the start of a body that breaks off."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from scans.probes.stream import ErrorKind, describe, kind_of
from scans.probes.web.codings import BodyDecoder

MAX_HEAD = 256 * 1024
REDIRECTS = (301, 302, 303, 307, 308)

_STATUS_LINE = re.compile(rb"HTTP/([0-9.]+)[ \t]+([1-9][0-9]{2})(?![0-9])", re.I)
_HEAD_END = re.compile(rb"\n\r?\n")
_CHUNK_SIZE = re.compile(rb"[ \t]*([0-9a-fA-F]{1,16})[ \t]*(?:;[^\n]*)?\r?\n")
_NAME = re.compile(rb"[!#-'*+.0-9A-Z^-z|~-]{1,200}")
_MAX_CHUNK_LINE = 4096
_MAX_INTERIM = 20
_MAX_FIELDS = 2000


class ByteSource(Protocol):
    def receive(self) -> bytes:
        """Reads some bytes, or none at the end. Raises OSError."""


class NotHttp(OSError):
    pass


class Silence(OSError):
    """The connection ended before the first byte."""


@dataclass(slots=True)
class HttpMessage:
    status: int
    fields: list[tuple[bytes, bytes]]
    first: dict[bytes, bytes]  # the first value of each field, by its lower-case name
    body: bytes = b""
    capped: bool = False  # by size or time
    error: str = ""  # why the body is not whole
    error_kind: ErrorKind | None = None
    reusable: bool = False  # another request may follow on the connection


class _Reader:
    def __init__(self, source: ByteSource) -> None:
        self.source = source
        self.buffer = b""
        self.framed = False  # the body ended where the reply said that it would

    def more(self) -> bool:
        data = self.source.receive()
        self.buffer += data
        return bool(data)

    def head(self) -> tuple[bytes, HttpMessage]:
        searched = 0
        while True:
            self.buffer = self.buffer.lstrip()
            if not b"HTTP/".startswith(self.buffer[:5].upper()):
                raise NotHttp("the reply is not HTTP")
            if end := _HEAD_END.search(self.buffer, searched):
                head, self.buffer = self.buffer[: end.start()], self.buffer[end.end() :]
                break
            if len(self.buffer) > MAX_HEAD:
                raise NotHttp("the headers are too large")
            searched = max(0, len(self.buffer) - 2)
            if not self.more():
                if not self.buffer:
                    raise Silence("closed without a reply")
                head, self.buffer = self.buffer, b""
                break
        if not (status := _STATUS_LINE.match(head)):
            raise NotHttp("the status line is malformed")
        fields: list[tuple[bytes, bytes]] = []
        for line in head.split(b"\n", _MAX_FIELDS)[1:_MAX_FIELDS]:
            name, colon, value = line.partition(b":")
            if line.startswith((b" ", b"\t")) and fields:
                fields[-1] = (fields[-1][0], fields[-1][1] + b" " + line.strip())
            elif colon and _NAME.fullmatch(name := name.strip()):
                fields.append((name, value.strip()))
        return status[1], HttpMessage(int(status[2]), fields, {name.lower(): value for name, value in reversed(fields)})

    def counted(self, length: int) -> Iterator[bytes]:
        while length:
            if not self.buffer and not self.more():
                raise OSError("the body ends early")
            piece, self.buffer = self.buffer[:length], self.buffer[length:]
            length -= len(piece)
            yield piece

    def to_the_end(self) -> Iterator[bytes]:
        while self.buffer or self.more():
            piece, self.buffer = self.buffer, b""
            yield piece

    def line(self) -> bytes:
        while not (end := self.buffer.find(b"\n") + 1) and len(self.buffer) < _MAX_CHUNK_LINE and self.more():
            pass
        line, self.buffer = self.buffer[:end], self.buffer[end:]
        return line

    def chunks(self) -> Iterator[bytes]:
        line = self.line()
        if not _CHUNK_SIZE.fullmatch(line):  # announced as chunked, and sent plain
            self.buffer = line + self.buffer
            yield from self.to_the_end()
            return
        while size := _CHUNK_SIZE.fullmatch(line):
            if not (length := int(size[1], 16)):
                self.framed = self.buffer in (b"\r\n", b"\n")  # trailers are not worth a wait
                self.buffer = b""
                return
            yield from self.counted(length)
            line = self.line()
            if line.isspace():
                line = self.line()
        raise OSError("the chunks are malformed" if line or self.buffer else "the body ends early")

    def body(self, message: HttpMessage) -> Iterator[bytes]:
        declared = message.first.get(b"content-length", b"").partition(b",")[0].strip()
        length = int(declared) if declared.isdigit() and len(declared) < 19 else None
        chunked = b"chunked" in message.first.get(b"transfer-encoding", b"").lower()
        if message.status in (101, 204, 304):
            self.framed = message.status != 101
        elif message.status in REDIRECTS and message.first.get(b"location"):
            # A browser is on its way before the body comes.
            self.framed = not chunked and length == len(self.buffer)
            self.buffer = b""
        elif chunked:
            yield from self.chunks()
        elif length is None:
            yield from self.to_the_end()
        else:
            yield from self.counted(length)
            self.framed = True


def read_reply(source: ByteSource, max_body: int) -> HttpMessage:
    """Reads one reply. Raises OSError if no head arrives; after that, a failure is noted in the message."""
    reader = _Reader(source)
    for _ in range(_MAX_INTERIM):
        version, message = reader.head()
        if message.status >= 200 or message.status == 101:
            break
    else:
        raise NotHttp("the interim replies do not end")
    codings = b",".join(value for name, value in message.fields if name.lower() == b"content-encoding")
    decoder = BodyDecoder(codings.decode("latin-1"), max_body)
    try:
        for piece in reader.body(message):
            decoder.feed(piece)
        decoder.finish()
    except OSError as error:
        message.error = describe(error)
        message.error_kind = kind_of(error)
        message.capped = message.error_kind in ("too_large", "timeout")
    message.body = decoder.body
    stays_open = version == b"1.1" and b"close" not in message.first.get(b"connection", b"").lower()
    message.reusable = stays_open and reader.framed and not reader.buffer and not message.error
    return message
