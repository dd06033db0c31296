"""Takes records out of a WARC file without moving the others, so that the index and running readers stay right."""

import gzip
import uuid
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from scans.warc import DOMAIN_HEADER

_BLOCK = 16384
_HEAD = 131072  # holds a record's WARC fields, however long its URL is
_HAS_COMMENT = 0x10  # a flag in gzip's header (RFC 1952)
_GZIP_HEADER = 10


@dataclass(frozen=True, slots=True)
class Record:
    offset: int
    length: int
    fields: dict[str, str]
    torn: bool  # its writer was killed, or it is damaged; it runs to the end of the file

    @property
    def domain(self) -> str:
        return self.fields.get(DOMAIN_HEADER, "")

    @property
    def url(self) -> str:
        return self.fields.get("WARC-Target-URI", "")

    @property
    def is_filler(self) -> bool:
        return self.fields.get("WARC-Type") == "metadata"


def _read_record(content: bytes, offset: int) -> Record:
    inflater = zlib.decompressobj(31)  # with gzip's header
    head = b""
    end = offset
    try:
        while not inflater.eof and end < len(content):
            block = content[end : end + _BLOCK]
            plain = inflater.decompress(block)
            head += plain[: _HEAD - len(head)]
            end += len(block) - len(inflater.unused_data)
    except zlib.error:
        end = len(content)
    lines = head.partition(b"\r\n\r\n")[0].decode(errors="replace").split("\r\n")
    fields = {name: value for name, _, value in (line.partition(": ") for line in lines)}
    return Record(offset, end - offset, fields, not inflater.eof)


def records(content: bytes, starts: Collection[int] = ()) -> Iterator[Record]:
    """Yields a file's records. After a damaged one it goes on at the next of `starts`, the index's offsets."""
    offset = 0
    while offset < len(content):
        record = _read_record(content, offset)
        if record.torn and (later := [start for start in starts if start > offset]):
            record = Record(offset, min(later) - offset, record.fields, True)
        yield record
        offset += record.length


def _filler(length: int, date: str) -> bytes:
    """Makes an empty record of exactly this length, padded with a gzip comment."""
    fields = f"WARC-Type: metadata\r\nWARC-Record-ID: <{uuid.uuid4().urn}>\r\nWARC-Date: {date}\r\nContent-Length: 0"
    member = gzip.compress(f"WARC/1.1\r\n{fields}\r\n\r\n\r\n\r\n".encode(), mtime=0)
    if length <= len(member):  # only a torn record is this short
        return bytes(length)
    header = member[:3] + bytes([_HAS_COMMENT]) + member[4:_GZIP_HEADER]
    return header + b" " * (length - len(member) - 1) + b"\0" + member[_GZIP_HEADER:]


def without(content: bytes, unwanted: Collection[Record], date: str) -> bytes:
    """Gives the file's content with a filler in the place of each unwanted record."""
    edited = bytearray(content)
    for record in unwanted:
        at_end = record.offset + record.length == len(content)
        filler = b"" if record.torn and at_end else _filler(record.length, date)
        edited[record.offset : record.offset + record.length] = filler
    return bytes(edited)
