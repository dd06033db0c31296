"""What a zone's NSEC or NSEC3 records prove to be absent (RFC 4035 5.4, RFC 5155 8, RFC 9824).

The caller has checked their signatures. dnspython has no such checks.
"""

import binascii
import hashlib
from abc import ABC, abstractmethod
from base64 import b32hexdecode
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from scans.probes.dns import wire
from scans.probes.dns.answers import RRset

# `insecure`: validators accept the answer but do not vouch for it, as in an opt-out span.
Strength = Literal["secure", "insecure", "missing"]

_SHA1 = 1
_OPT_OUT = 1
_MAX_ITERATIONS = 150  # beyond this, validators hash nothing and call the denial insecure (RFC 9276)
_NXNAME = 128


class _Span(NamedTuple):
    """One record: nothing lies between its two ends, and the name at its start has these types."""

    start: bytes
    end: bytes
    types: frozenset[int]
    opt_out: bool = False


class _Encloser(NamedTuple):
    """The nearest ancestor that exists, of a name that does not."""

    name: bytes
    opt_out: bool


def types_in(bitmap: bytes) -> frozenset[int]:
    """Reads a type bitmap. Raises Malformed."""
    types: set[int] = set()
    while bitmap:
        if len(bitmap) < 2 or bitmap[1] > min(32, len(bitmap) - 2):
            raise wire.Malformed("bad type bitmap")
        window, size = bitmap[:2]
        for place, byte in enumerate(bitmap[2 : 2 + size]):
            types.update(window * 256 + place * 8 + bit for bit in range(8) if byte & 0x80 >> bit)
        bitmap = bitmap[2 + size :]
    return frozenset(types)


def _is_delegation(types: frozenset[int]) -> bool:
    return wire.NS in types and wire.SOA not in types


def _ends_the_zone(types: frozenset[int]) -> bool:
    """Says whether the names below belong elsewhere, so that this zone can prove nothing about them."""
    return _is_delegation(types) or wire.DNAME in types


def _lacks(types: frozenset[int], rdtype: int) -> bool:
    speaks_for_the_name = rdtype == wire.DS or not _is_delegation(types)
    return speaks_for_the_name and rdtype not in types and wire.CNAME not in types


def _strength(opt_out: bool) -> Strength:
    return "insecure" if opt_out else "secure"


class DenialProof(ABC):
    def __init__(self, zone: bytes) -> None:
        self._zone = zone
        self._spans: list[_Span] = []

    @abstractmethod
    def _types_at(self, name: bytes) -> frozenset[int] | None:
        """Gives the types of a name that is shown to exist."""

    @abstractmethod
    def _span_over(self, name: bytes) -> _Span | None:
        """Gives the record which shows that a name does not exist."""

    @abstractmethod
    def _closest_encloser(self, name: bytes) -> _Encloser | None: ...

    def no_name(self, name: bytes) -> Strength:
        if _NXNAME in (self._types_at(name) or ()):
            return "secure"
        encloser = self._closest_encloser(name)
        if encloser and self._span_over(wire.WILDCARD + encloser.name):
            return _strength(encloser.opt_out)
        return "missing"

    def no_type(self, name: bytes, rdtype: int) -> Strength:
        if (types := self._types_at(name)) is not None:
            return "secure" if _lacks(types, rdtype) else "missing"
        if not (encloser := self._closest_encloser(name)):
            return "missing"
        if (types := self._types_at(wire.WILDCARD + encloser.name)) is not None:
            return _strength(encloser.opt_out) if _lacks(types, rdtype) else "missing"
        return "insecure" if encloser.opt_out else "missing"

    def no_closer_match(self, name: bytes, wildcard_parent: bytes) -> Strength:
        """Checks that a wildcard was rightly used for the name."""
        names = wire.lineage(name)
        span = self._span_over(names[names.index(wildcard_parent) - 1])
        return _strength(span.opt_out) if span else "missing"

    def allows_unsigned_zone(self, name: bytes) -> bool:
        """Says whether the name is, or under opt-out may be, a delegation without a DS record."""
        if (types := self._types_at(name)) is not None:
            return _is_delegation(types) and wire.DS not in types
        encloser = self._closest_encloser(name)
        return bool(encloser and encloser.opt_out)


def _canonical_order(name: bytes) -> list[bytes]:
    return wire.labels_of(name)[::-1]


class NsecProof(DenialProof):
    def add(self, owner: bytes, data: bytes) -> None:
        following, end = wire.read_name(data, 0)
        self._spans.append(_Span(owner, following, types_in(data[end:])))

    def _span_around(self, name: bytes) -> _Span | None:
        place = _canonical_order(name)
        for span in self._spans:
            if wire.is_within(name, span.start) and _ends_the_zone(span.types):
                continue
            is_last = span.end == self._zone
            if _canonical_order(span.start) < place and (is_last or place < _canonical_order(span.end)):
                return span
        return None

    def _types_at(self, name: bytes) -> frozenset[int] | None:
        for span in self._spans:
            if span.start == name:
                return span.types
        around = self._span_around(name)
        is_empty_non_terminal = around and wire.is_within(around.end, name)
        return frozenset() if is_empty_non_terminal else None

    def _span_over(self, name: bytes) -> _Span | None:
        span = self._span_around(name)
        return span if span and not wire.is_within(span.end, name) else None

    def _closest_encloser(self, name: bytes) -> _Encloser | None:
        if not (span := self._span_over(name)):
            return None
        existing = {*wire.lineage(span.start), *wire.lineage(span.end)}
        return _Encloser(next(each for each in wire.lineage(name) if each in existing), opt_out=False)


class Nsec3Proof(DenialProof):
    def __init__(self, zone: bytes) -> None:
        super().__init__(zone)
        self._iterations = 0
        self._salt = b""

    def add(self, owner: bytes, data: bytes) -> None:
        """Ignores a record that validators ignore, or whose parameters differ from those of the first."""
        try:
            algorithm, flags = data[0], data[1]
            salt_end = 5 + data[4]
            hash_end = salt_end + 1 + data[salt_end]
            start = b32hexdecode(owner[1 : 1 + owner[0]], casefold=True)
        except (IndexError, binascii.Error) as error:
            raise wire.Malformed("bad NSEC3 record") from error
        iterations = int.from_bytes(data[2:4])
        salt = data[5:salt_end]
        if algorithm != _SHA1 or flags & ~_OPT_OUT or owner[1 + owner[0] :] != self._zone:
            return
        if not self._spans:
            self._iterations, self._salt = iterations, salt
        if (iterations, salt) == (self._iterations, self._salt):
            end = data[salt_end + 1 : hash_end]
            self._spans.append(_Span(start, end, types_in(data[hash_end:]), opt_out=bool(flags)))

    @property
    def too_costly(self) -> bool:
        return self._iterations > _MAX_ITERATIONS

    def _hash(self, name: bytes) -> bytes:
        digest = name
        for _ in range(self._iterations + 1):
            digest = hashlib.sha1(digest + self._salt, usedforsecurity=False).digest()
        return digest

    def _types_at(self, name: bytes) -> frozenset[int] | None:
        digest = self._hash(name)
        return next((span.types for span in self._spans if span.start == digest), None)

    def _span_over(self, name: bytes) -> _Span | None:
        digest = self._hash(name)
        for span in self._spans:
            is_last = span.end <= span.start
            if span.start < digest < span.end or (is_last and (digest > span.start or digest < span.end)):
                return span
        return None

    def _closest_encloser(self, name: bytes) -> _Encloser | None:
        next_closer = None
        for ancestor in wire.lineage(name):
            if (types := self._types_at(ancestor)) is not None:
                span = self._span_over(next_closer) if next_closer and not _ends_the_zone(types) else None
                return _Encloser(ancestor, span.opt_out) if span else None
            next_closer = ancestor
        return None


def proof_from(zone: bytes, rrsets: Sequence[RRset]) -> DenialProof | None:
    """Gathers a zone's NSEC or NSEC3 records. Gives None if validators would not take the trouble to hash them."""
    hashed = any(rrset.type == wire.NSEC3 for rrset in rrsets)
    proof = Nsec3Proof(zone) if hashed else NsecProof(zone)
    for rrset in rrsets:
        if rrset.type == (wire.NSEC3 if hashed else wire.NSEC):
            with suppress(wire.Malformed):
                proof.add(rrset.owner, rrset.data[0])
    return None if isinstance(proof, Nsec3Proof) and proof.too_costly else proof
