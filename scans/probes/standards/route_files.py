"""Reads the operator's exports of validated ROA payloads (VRPs), and tables of the routes that are announced."""

import csv
import re
import socket
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from scans.importers.rows import Line, Unreadable, quote
from scans.importers.streams import TextReader, peek

_MAX_BYTES = 2**30
_COMMENT = ("#", ";", "%")
_SEPARATOR = re.compile(r"[\s,;|]+")
_ORIGINS = re.compile(r"(?:AS)?[0-9]{1,10}(?:_[0-9]{1,10})*", re.I)
_AS_SET = re.compile(r"[{}]|\t[0-9_]+,[0-9]")
_VRP_COLUMNS = ("asn", "ip prefix", "max length")


class Prefix(NamedTuple):
    network: bytes  # 4 or 16 bytes
    length: int


class Entry(NamedTuple):
    """A VRP, or a route, whose `max_length` is its own length."""

    prefix: Prefix
    asn: int
    max_length: int


class _Roa(msgspec.Struct, rename="camel", gc=False):
    asn: int | str
    prefix: str
    max_length: int


class _Export(msgspec.Struct):
    roas: list[_Roa]


def packed(address: str) -> bytes:
    return socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)


def masked(address: bytes, length: int) -> bytes:
    host_bits = 8 * len(address) - length
    return (int.from_bytes(address) >> host_bits << host_bits).to_bytes(len(address))


def _entry(prefix_text: str, asn_text: str, max_length: int | None = None) -> Entry:
    """Raises ValueError or OSError."""
    address, length_text = prefix_text.split("/")
    network, length = packed(address), int(length_text)
    asn = int(asn_text.upper().removeprefix("AS"))
    max_length = length if max_length is None else max_length
    if not (0 <= length <= max_length <= 8 * len(network) and 0 <= asn < 2**32):
        raise ValueError("out of range")
    return Entry(Prefix(masked(network, length), length), asn, max_length)


def _data_lines(lines: Iterable[Line]) -> Iterator[Line]:
    for number, line in lines:
        if (text := line.strip()).strip(",;") and not text.startswith(_COMMENT):
            yield number, text


def read_vrps(path: str) -> Iterator[Entry]:
    """Reads the JSON or CSV of Routinator or rpki-client. Raises Unreadable."""
    reader = TextReader(path, max_bytes=_MAX_BYTES)
    start, blocks = peek(reader.blocks(), 100)
    return _vrps_in_json("".join(blocks)) if start.lstrip().startswith("{") else _vrps_in_csv(reader.lines(blocks))


def _vrps_in_json(text: str) -> Iterator[Entry]:
    try:
        roas = msgspec.json.decode(text, type=_Export, strict=False).roas
    except msgspec.DecodeError as error:
        raise Unreadable(f"It is no export of VRPs: {error}.") from None
    for roa in roas:
        try:
            yield _entry(roa.prefix, str(roa.asn), roa.max_length)
        except (ValueError, OSError):
            raise Unreadable(f"The VRP for {quote(roa.prefix)} is not valid.") from None


def _vrps_in_csv(lines: Iterable[Line]) -> Iterator[Entry]:
    data = _data_lines(lines)
    _, header = next(data, (0, ""))
    names = [name.strip().lower() for name in next(csv.reader([header]), [])]
    if not set(_VRP_COLUMNS) <= set(names):
        raise Unreadable('It must be JSON with "roas", or CSV whose first line has "ASN,IP Prefix,Max Length".')
    places = [names.index(name) for name in _VRP_COLUMNS]
    for number, line in data:
        try:
            cells = next(csv.reader([line]))
            asn, prefix, max_length = (cells[place].strip() for place in places)
            yield _entry(prefix, asn, int(max_length) if max_length else None)
        except (ValueError, OSError, IndexError, csv.Error):
            raise Unreadable(f"Line {number} is not a VRP: {quote(line)}.") from None


def read_routes(path: str) -> Iterator[Entry]:
    """Reads lines of a prefix and its origin, as CAIDA, RIPE RIS and bgp.tools write them. Raises Unreadable."""
    for place, (number, line) in enumerate(_data_lines(TextReader(path, max_bytes=_MAX_BYTES).lines())):
        is_heading = place == 0 and not any(map(str.isdigit, line))
        if is_heading or _AS_SET.search(line):  # a route that ends in a set has no origin to check (RFC 6811)
            continue
        try:
            yield from _routes_in(_SEPARATOR.split(line.replace('"', "")))
        except (ValueError, OSError):
            raise Unreadable(f"Line {number} is not a prefix with its origin: {quote(line)}.") from None


def _routes_in(words: list[str]) -> list[Entry]:
    first, second, *rest = words
    if "/" in first:
        prefix, origins = first, second
    elif "/" in second:
        prefix, origins = second, first
    else:
        origins, *_ = rest
        prefix = f"{first}/{second}"
    if not _ORIGINS.fullmatch(origins):
        raise ValueError("no origin")
    return [_entry(prefix, origin) for origin in origins.split("_")]
