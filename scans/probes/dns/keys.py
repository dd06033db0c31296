"""What a DNSKEY record says about itself: its tag, its algorithm and its strength."""

from functools import lru_cache
from typing import NamedTuple, cast

import dns.dnssec
import dns.name
import dns.rdata
import dns.rdataclass
import dns.rdatatype
from dns.dnssectypes import Algorithm, DSDigest
from dns.rdtypes.ANY.DNSKEY import DNSKEY

_RSA = frozenset({5, 7, 8, 10})
SUPPORTED = _RSA | {13, 14, 15, 16}  # with ECDSA and EdDSA, but not MD5 or DSA, as RFC 8624 says
_WEAK = frozenset({1, 3, 5, 6, 7})
_SHORTEST_RSA = 2048 - 7  # a modulus may fall a few bits short of its nominal size
_LONGEST_RSA, _LONGEST_EXPONENT = 8192, 64  # bits; longer ones only serve to burn our time


class _RsaNumbers(NamedTuple):
    exponent: int
    modulus: int


def parse_key(key: bytes) -> DNSKEY:
    return cast(DNSKEY, dns.rdata.from_wire(dns.rdataclass.IN, dns.rdatatype.DNSKEY, key, 0, len(key)))


@lru_cache(maxsize=256)
def key_tag(key: bytes) -> int:
    return dns.dnssec.key_id(parse_key(key))


def _rsa_numbers(key: bytes) -> _RsaNumbers:
    """Reads an RSA key (RFC 3110)."""
    start, size = (5, key[4]) if key[4] else (7, int.from_bytes(key[5:7]))
    end = start + size
    return _RsaNumbers(exponent=int.from_bytes(key[start:end]), modulus=int.from_bytes(key[end:]))


def is_weak(key: bytes) -> bool:
    return key[3] in _WEAK or (key[3] in _RSA and _rsa_numbers(key).modulus.bit_length() < _SHORTEST_RSA)


def algorithm_name(key: bytes) -> str:
    name = Algorithm.to_text(Algorithm.make(key[3]))
    return f"{name} ({_rsa_numbers(key).modulus.bit_length()} bits)" if key[3] in _RSA else name


def is_usable(key: bytes) -> bool:
    """Says whether we verify signatures with this key: its algorithm is supported, and its size is bounded."""
    if key[3] not in _RSA:
        return key[3] in SUPPORTED
    exponent, modulus = _rsa_numbers(key)
    return exponent.bit_length() <= _LONGEST_EXPONENT and modulus.bit_length() <= _LONGEST_RSA


def matches_ds(key: bytes, zone: bytes, ds: bytes) -> bool:
    """Says whether a DS record, whose digest type is supported, stands for this key of the zone."""
    if ds[2] != key[3] or int.from_bytes(ds[:2]) != key_tag(key):
        return False
    name, _ = dns.name.from_wire(zone, 0)
    expected = dns.dnssec.make_ds(name, parse_key(key), DSDigest(ds[3]), policy=dns.dnssec.allow_all_policy)
    return bool(expected.digest == ds[4:])
