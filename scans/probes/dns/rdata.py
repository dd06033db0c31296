"""A record's data as text. The common types are written here for speed, and the others by dnspython."""

import socket
import struct
import time
from base64 import b64encode
from functools import lru_cache
from typing import NamedTuple

import dns.exception
import dns.rdata
import dns.rdataclass
import dns.rdatatype

from scans.probes.dns import wire
from scans.probes.text import clean, from_wire

_SIGNATURE = struct.Struct("!HBBIIIH")
_LONGEST = 65535


class Signature(NamedTuple):
    covers: int
    algorithm: int
    labels: int
    original_ttl: int
    expiration: int
    inception: int
    key_tag: int
    signer: bytes
    value: bytes

    @classmethod
    def parse(cls, data: bytes) -> "Signature":
        signer, end = wire.read_name(data, _SIGNATURE.size)
        return cls._make((*_SIGNATURE.unpack_from(data), signer, data[end:]))

    def to_wire(self) -> bytes:
        return _SIGNATURE.pack(*self[:7]) + self.signer + self.value

    def text(self) -> str:
        return (
            f"{type_text(self.covers)} {self.algorithm} {self.labels} {self.original_ttl} {_date(self.expiration)} "
            f"{_date(self.inception)} {self.key_tag} {wire.name_text(self.signer)} {b64encode(self.value).decode()}"
        )


@lru_cache(maxsize=256)
def type_text(rdtype: int) -> str:
    return dns.rdatatype.to_text(dns.rdatatype.RdataType.make(rdtype))


@lru_cache(maxsize=256)
def _date(seconds: int) -> str:
    return time.strftime("%Y%m%d%H%M%S", time.gmtime(seconds))


def _joined_strings(data: bytes) -> bytes:
    strings, at = [], 0
    while at < len(data):
        strings.append(data[at + 1 : at + 1 + data[at]])
        at += data[at] + 1
    if at > len(data):
        raise wire.Malformed("a string is cut short")
    return b"".join(strings)


def serial_of(soa: bytes) -> int:
    return int.from_bytes(soa[-20:-16])


def to_text(rdtype: int, data: bytes) -> str:
    """Writes a record's data as text. Raises Malformed."""
    match rdtype:
        case wire.A | wire.AAAA:
            if len(data) != (4 if rdtype == wire.A else 16):
                raise wire.Malformed("an address has the wrong length")
            return socket.inet_ntop(socket.AF_INET if rdtype == wire.A else socket.AF_INET6, data)
        case wire.NS | wire.CNAME:
            return wire.name_text(data)
        case wire.MX:
            return f"{int.from_bytes(data[:2])} {wire.name_text(data[2:])}"
        case wire.TXT:
            return from_wire(_joined_strings(data), _LONGEST)
        case wire.SOA:
            primary, end = wire.read_name(data, 0)
            numbers = " ".join(map(str, struct.unpack("!5I", data[-20:])))
            return f"{wire.name_text(primary)} {wire.name_text(data[end:-20])} {numbers}"
        case wire.DS | wire.CDS | wire.DNSKEY:
            if len(data) < 5:
                raise wire.Malformed("a key or digest is cut short")
            rest = b64encode(data[4:]).decode() if rdtype == wire.DNSKEY else data[4:].hex()
            return f"{int.from_bytes(data[:2])} {data[2]} {data[3]} {rest}"
    try:
        parsed = dns.rdata.from_wire(dns.rdataclass.IN, dns.rdatatype.RdataType.make(rdtype), data, 0, len(data))
        return clean(parsed.to_text(chunksize=0), _LONGEST)
    except (dns.exception.DNSException, ValueError) as error:
        raise wire.Malformed("bad record data") from error
