"""DNS messages as bytes. Building and parsing them with dnspython would be most of the scan's CPU time."""

import re
import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import dns.exception
import dns.name

A, NS, CNAME, SOA, MX, TXT, AAAA, DS, RRSIG, DNSKEY = 1, 2, 5, 6, 15, 16, 28, 43, 46, 48
DNAME, NSEC, NSEC3, NSEC3PARAM, TLSA, CDS, HTTPS, CAA = 39, 47, 50, 51, 52, 59, 65, 257
INTERNET, CHAOS = 1, 3
NOERROR, SERVFAIL, NXDOMAIN = 0, 2, 3

ROOT = "."
WILDCARD = b"\x01*"  # the label
MAX_RECORDS = 500  # in one section

_RESPONSE, _AUTHORITATIVE, _TRUNCATED, _RECURSE, _CAN_RECURSE, _CHECKING_DISABLED = (
    0x8000,
    0x400,
    0x200,
    0x100,
    0x80,
    0x10,
)
_AUTHENTIC = 0x20
_OPCODE = 0x7800
_DNSSEC_OK = 0x8000
_OPT, _EXTENDED_ERROR = 41, 15
_VALIDATION_ERRORS = range(6, 13)  # from DNSSEC Bogus to NSEC Missing (RFC 8914)
_PAYLOAD = 1232  # fits any path without fragments
_HEADER = struct.Struct("!6H")
_FIXED = struct.Struct("!HHIH")
# For the types whose data holds names: the bytes before them, how many there are, and the bytes after them.
_NAME_LAYOUTS = {NS: (0, 1, 0), CNAME: (0, 1, 0), DNAME: (0, 1, 0), MX: (2, 1, 0), SOA: (0, 2, 20)}
_PLAIN_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_PLAIN_LABEL = re.compile(rb"[a-z0-9_-]+")


class Malformed(ValueError):
    pass


class ResourceRecord(NamedTuple):
    """Names are in the canonical form that signatures cover: uncompressed, and in lower case."""

    owner: bytes
    type: int
    ttl: int
    data: bytes


@dataclass(frozen=True, slots=True)
class QueryTemplate:
    """What a query holds between its id and its question, and after it."""

    head: bytes
    tail: bytes = b""

    def packet(self, query_id: bytes, question: bytes) -> bytes:
        return query_id + self.head + question + self.tail


def _form(flags: int, edns_flags: int | None = None) -> QueryTemplate:
    tail = b"" if edns_flags is None else b"\0" + _FIXED.pack(_OPT, _PAYLOAD, edns_flags, 0)
    return QueryTemplate(struct.pack("!5H", flags, 1, 0, 0, bool(tail)), tail)


RECURSIVE = _form(_RECURSE | _CHECKING_DISABLED, _DNSSEC_OK)
RECURSIVE_CHECKED = _form(_RECURSE, _DNSSEC_OK)
DIRECT = _form(0, 0)
DIRECT_WITHOUT_EDNS = _form(0)


@lru_cache(maxsize=2048)
def encode_name(name: str) -> bytes:
    """Gives a name's wire form. Raises Malformed for a name that cannot exist."""
    if len(name) <= 253 and _PLAIN_NAME.fullmatch(name):
        return b"".join([bytes([len(label)]) + label for label in name.encode().split(b".")]) + b"\0"
    try:
        return dns.name.from_text(name.encode("ascii")).to_digestable()
    except (dns.exception.DNSException, ValueError, struct.error) as error:
        raise Malformed("not a domain name") from error


def labels_of(name: bytes) -> list[bytes]:
    labels, at = [], 0
    while size := name[at]:
        labels.append(name[at + 1 : at + 1 + size])
        at += size + 1
    return labels


def lineage(name: bytes) -> list[bytes]:
    """Lists the name, its parent, and so on to the root."""
    names = [name]
    while size := name[0]:
        name = name[size + 1 :]
        names.append(name)
    return names


def is_within(name: bytes, ancestor: bytes) -> bool:
    return name.endswith(ancestor) and ancestor in lineage(name)


@lru_cache(maxsize=2048)
def name_text(name: bytes) -> str:
    """Writes a name as text. Odd bytes are escaped as in a zone file."""
    labels = labels_of(name)
    if labels and _PLAIN_LABEL.fullmatch(b"".join(labels)):
        return b".".join(labels).decode()
    return dns.name.Name([*labels, b""]).to_text(omit_final_dot=True)


def question_for(name: str, rdtype: int, rdclass: int = INTERNET) -> bytes:
    return encode_name(name) + struct.pack("!HH", rdtype, rdclass)


def read_name(packet: bytes, at: int) -> tuple[bytes, int]:
    """Reads the name that starts here, and the offset after it."""
    name, start, after = b"", at, 0
    try:
        for _ in range(256):  # each step is a label or a pointer, so no honest name takes more
            size = packet[at]
            if size == 0:
                name += packet[start : at + 1]
                if len(name) > 255:
                    break
                return name.lower(), after or at + 1
            if size < 64:
                at += size + 1
                continue
            target = (size & 0x3F) << 8 | packet[at + 1]
            if size < 0xC0 or target >= start:
                break
            name += packet[start:at]
            after = after or at + 2
            at = start = target
    except IndexError:
        pass
    raise Malformed("bad name")


def is_reply(packet: bytes, query_id: bytes, question: bytes) -> bool:
    if len(packet) < 12 or packet[:2] != query_id:
        return False
    flags, questions = _HEADER.unpack_from(packet)[1:3]
    if flags & (_RESPONSE | _OPCODE) != _RESPONSE:
        return False
    if questions == 0:  # some servers do not repeat a question that they reject
        return flags & 15 not in (NOERROR, NXDOMAIN) or bool(flags & _TRUNCATED)
    echo = packet[12 : 12 + len(question)]
    return questions == 1 and (echo == question or echo[:-4].lower() + echo[-4:] == question)


class DnsReply:
    """A packet that `is_reply` accepted. Its records are parsed only on demand."""

    __slots__ = ("flags", "packet", "question", "rcode")

    def __init__(self, packet: bytes, question: bytes) -> None:
        self.packet = packet
        self.question = question
        self.flags = packet[2] << 8 | packet[3]
        self.rcode = self.flags & 15

    @property
    def authoritative(self) -> bool:
        return bool(self.flags & _AUTHORITATIVE)

    @property
    def authentic(self) -> bool:
        return bool(self.flags & _AUTHENTIC)

    @property
    def truncated(self) -> bool:
        return bool(self.flags & _TRUNCATED)

    @property
    def resolved(self) -> bool:
        """Is it a final answer, and not an error or a referral from a server that does no recursion?"""
        final = self.flags & (_CAN_RECURSE | _AUTHORITATIVE) or self.packet[6:8] != b"\0\0"
        return self.rcode in (NOERROR, NXDOMAIN) and bool(final)

    def has_edns(self) -> bool:
        try:
            return any(record.type == _OPT for record in self.sections(3)[2])
        except Malformed:
            return False

    def blames_dnssec(self) -> bool:
        """Does an extended error say that validation failed? Not all resolvers give one."""
        try:
            options = b"".join(record.data for record in self.sections(3)[2] if record.type == _OPT)
        except Malformed:
            return False
        while len(options) >= 6:
            code, size, error = struct.unpack_from("!3H", options)
            if code == _EXTENDED_ERROR and size >= 2 and error in _VALIDATION_ERRORS:
                return True
            options = options[4 + size :]
        return False

    def sections(self, how_many: int) -> list[list[ResourceRecord]]:
        """Parses the first few of answer, authority and additional. Raises Malformed."""
        at = 12 + len(self.question)
        sections = []
        for count in _HEADER.unpack_from(self.packet)[3 : 3 + how_many]:
            if count > MAX_RECORDS:
                raise Malformed("too many records")
            records = []
            for _ in range(count):
                record, at = self._record(at)
                if record:
                    records.append(record)
            sections.append(records)
        return sections

    def _record(self, at: int) -> tuple[ResourceRecord | None, int]:
        packet = self.packet
        if packet[at : at + 2] == b"\xc0\x0c":
            owner, at = self.question[:-4], at + 2
        else:
            owner, at = read_name(packet, at)
        if at + 10 > len(packet):
            raise Malformed("a record is cut short")
        rdtype, rdclass, ttl, size = _FIXED.unpack_from(packet, at)
        at += 10
        end = at + size
        if end > len(packet):
            raise Malformed("a record is cut short")
        if rdclass != self.question[-1] and rdtype != _OPT:
            return None, end
        data = _expand(packet, at, end, *_NAME_LAYOUTS[rdtype]) if rdtype in _NAME_LAYOUTS else packet[at:end]
        return ResourceRecord(owner, rdtype, ttl if ttl < 2**31 else 0, data), end


def _expand(packet: bytes, at: int, end: int, before: int, names: int, after: int) -> bytes:
    data = packet[at : at + before]
    at += before
    for _ in range(names):
        name, at = read_name(packet, at)
        data += name
    if at + after != end:
        raise Malformed("a record has the wrong length")
    return data + packet[at:end]
