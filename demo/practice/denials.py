"""The NSEC and NSEC3 records with which a practice zone proves that something is absent."""

from bisect import bisect_right
from collections.abc import Collection, Mapping

import dns.dnssec
import dns.name
import dns.rrset
from dns.rrset import RRset

from demo.practice.domains import DenialKind
from scans.probes.names import parent_of

TTL = 300
_SALT, _ITERATIONS = "ab12", 2
_NXNAME = "TYPE128"


def _in_order(name: str) -> dns.name.Name:
    return dns.name.from_text(f"{name}.")


def _hash(name: str) -> str:
    return dns.dnssec.nsec3_hash(f"{name}.", _SALT, _ITERATIONS, "SHA1").lower()


def _below(label: str, name: str) -> str:
    return f"{label}.{name}" if name else label


class Denials:
    """`nodes` holds the types at each name of the zone, and none at an empty non-terminal."""

    def __init__(self, zone: str, kind: DenialKind, nodes: Mapping[str, Collection[str]]) -> None:
        self._zone = zone
        self._kind = kind
        self._nodes = nodes

    def of_absence(self, name: str) -> list[RRset]:
        """Proves which types a name has, or that it does not exist and what the wildcard above it has."""
        if self._kind == "compact":
            return [self._compact_record(name)]
        if self._has_record(name) or (self._kind == "nsec" and name in self._nodes):
            return [self._record(name)]
        next_closer = self._next_closer(name)
        encloser = parent_of(next_closer)
        names = [next_closer, _below("*", encloser)]
        if self._kind != "nsec":
            names.append(encloser)
        records = map(self._record, names)
        return list({record.name: record for record in records}.values())

    def of_wildcard(self, name: str) -> list[RRset]:
        """Proves that nothing matches the name more closely than the wildcard does."""
        return [self._record(self._next_closer(name))]

    def _next_closer(self, name: str) -> str:
        while parent_of(name) not in self._nodes:
            name = parent_of(name)
        return name

    def _has_record(self, name: str) -> bool:
        types = self._nodes.get(name)
        if types is None:
            return False
        if self._kind == "opt_out":
            return set(types) != {"NS"}
        return bool(types) or self._kind == "nsec3"

    def _compact_record(self, name: str) -> RRset:
        """Claims that the name exists, as servers that sign on the fly do (RFC 9824)."""
        source = name if name in self._nodes else _below("*", parent_of(self._next_closer(name)))
        types = self._nodes.get(source, [_NXNAME])
        return dns.rrset.from_text(f"{name}.", TTL, "IN", "NSEC", f"\\000.{name}. RRSIG NSEC {' '.join(types)}")

    def _record(self, name: str) -> RRset:
        """Gives the record of the chain that matches the name, or else covers it."""
        key = _in_order if self._kind == "nsec" else _hash
        chain = sorted(filter(self._has_record, self._nodes), key=key)
        place = bisect_right(chain, key(name), key=key)
        owner, following = chain[place - 1], chain[place % len(chain)]
        types = " ".join(self._nodes[owner])
        if self._kind == "nsec":
            return dns.rrset.from_text(f"{owner}.", TTL, "IN", "NSEC", f"{following}. RRSIG NSEC {types}")
        text = f"1 {int(self._kind == 'opt_out')} {_ITERATIONS} {_SALT} {_hash(following)} {types}"
        return dns.rrset.from_text(f"{_below(_hash(owner), self._zone)}.", TTL, "IN", "NSEC3", text)
