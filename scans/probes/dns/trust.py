"""The chain of trust: which zone holds a name, and whether its keys can be trusted (RFC 4035 5).

The chain starts at the nearest DS record that the resolver has validated, or else at the root's keys as it gives them.
"""

import time
from asyncio import Future
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from scans.probes.dns import wire
from scans.probes.dns.answers import LookupResult, RRset
from scans.probes.dns.client import Client
from scans.probes.dns.denial import proof_from
from scans.probes.dns.keys import SUPPORTED, matches_ds
from scans.probes.dns.rdata import Signature
from scans.probes.dns.signatures import DnssecFault, check_signatures, wildcard_parent

Security = Literal["secure", "insecure", "bogus", "unknown"]

_DIGESTS = (1, 2, 4)  # SHA-1, SHA-256 and SHA-384
_SHA1 = 1
_ZONE_KEY, _REVOKED = 0x100, 0x80
_MAX_KEYS = 32
_MAX_LABELS = 12  # each costs a lookup
_NO_KEYS = "The parent holds a DS record, but the zone has no keys."
_NO_MATCH = "No DS record in the parent matches a key of the zone."


@dataclass(frozen=True, slots=True)
class ZoneTrust:
    """Where the chain ends. Everything below a zone that is not secure shares its state."""

    name: bytes
    status: Security
    reason: str = ""
    fault: DnssecFault | None = None
    keys: tuple[bytes, ...] = ()
    resolver_validates: bool = False

    def check(self, rrset: RRset, found: LookupResult) -> Signature | DnssecFault:
        # What a validating resolver has let through is current by its clock, and ours may be wrong.
        let_through = self.resolver_validates and found.verdict in ("authentic", "accepted")
        return check_signatures(rrset, self.name, self.keys, None if let_through else time.time())

    def check_proofs(self, found: LookupResult) -> list[RRset] | DnssecFault:
        """Gives this zone's NSEC or NSEC3 records that came with an answer, if all are validly signed."""
        proofs = []
        for rrset in found.authority():
            signers = {signature.signer for signature in rrset.signatures} or {self.name}
            if rrset.type == wire.SOA or self.name not in signers or not wire.is_within(rrset.owner, self.name):
                continue
            result = self.check(rrset, found)
            if isinstance(result, DnssecFault):
                return result
            if not wildcard_parent(rrset, result):
                proofs.append(rrset)
        return proofs


def zone_keys(dnskey: LookupResult) -> tuple[bytes, ...]:
    rrset = dnskey.own_records()
    keys = rrset.data[:_MAX_KEYS] if rrset else ()
    return tuple(key for key in keys if int.from_bytes(key[:2]) & (_ZONE_KEY | _REVOKED) == _ZONE_KEY)


def trust_at(client: Client, name: bytes) -> Future[ZoneTrust]:
    """Finds the zone that holds a name, once in a batch."""
    return client.once(_trust_at, client, name)


def _look_up(client: Client, name: bytes, rdtype: int) -> Future[LookupResult]:
    text = wire.name_text(name)
    return client.lookup(text, rdtype, text)


async def _trust_at(client: Client, name: bytes) -> ZoneTrust:
    names = wire.lineage(name)
    if len(names) == 1:
        return await _trust_in_root(client, name)
    if len(names) > _MAX_LABELS:
        return ZoneTrust(name, "unknown", "A name has too many labels to find its zone.")
    ds = await _look_up(client, name, wire.DS)
    digests = ds.own_records()
    if digests and digests.signatures and ds.verdict == "authentic":
        return trust_from(name, digests.data, await _look_up(client, name, wire.DNSKEY))
    above = await trust_at(client, names[1])
    if above.status != "secure":
        return above
    if not ds.answer.known:
        return ZoneTrust(name, "unknown", f"The DS records of {wire.name_text(name)} could not be looked up.")
    if digests:
        if isinstance(result := above.check(digests, ds), DnssecFault):
            return ZoneTrust(above.name, "bogus", fault=result)
        return trust_from(name, digests.data, await _look_up(client, name, wire.DNSKEY))
    if not ds.chain and not isinstance(proofs := above.check_proofs(ds), DnssecFault):
        proof = proof_from(above.name, proofs)
        if proof is None or proof.allows_unsigned_zone(name):
            return ZoneTrust(name, "insecure", f"The delegation of {wire.name_text(name)} is not signed.")
    return above


async def _trust_in_root(client: Client, root: bytes) -> ZoneTrust:
    dnskey = await _look_up(client, root, wire.DNSKEY)
    denial = await _look_up(client, root, wire.A)
    proves_absence = any(rrset.type != wire.SOA for rrset in denial.authority())
    if not (dnskey.answer.signatures and proves_absence):
        return ZoneTrust(root, "unknown", "The resolver passes on no signatures or proofs, not even the root's.")
    return ZoneTrust(root, "secure", keys=zone_keys(dnskey), resolver_validates=dnskey.verdict == "authentic")


def trust_from(zone: bytes, digests: Sequence[bytes], dnskey: LookupResult) -> ZoneTrust:
    """Judges a zone's keys by DS records that are trusted."""
    usable = [digest for digest in digests[:_MAX_KEYS] if digest[2] in SUPPORTED and digest[3] in _DIGESTS]
    if not usable:
        return ZoneTrust(zone, "insecure", "No DS record uses an algorithm that validators support.")
    if not dnskey.answer.known:
        return ZoneTrust(zone, "unknown", "The DNSKEY records could not be looked up.")
    keys = zone_keys(dnskey)
    if dnskey.verdict == "authentic" and keys:
        return ZoneTrust(zone, "secure", keys=keys, resolver_validates=True)
    # RFC 4509: SHA-1 counts only when there is nothing better.
    usable = [digest for digest in usable if digest[3] != _SHA1] or usable
    entry_keys = [key for key in keys if any(matches_ds(key, zone, digest) for digest in usable)]
    if not keys:
        return ZoneTrust(zone, "bogus", fault=DnssecFault("ds_mismatch", _NO_KEYS))
    if not entry_keys:
        return ZoneTrust(zone, "bogus", fault=DnssecFault("ds_mismatch", _NO_MATCH))
    result = check_signatures(dnskey.chain[0], zone, entry_keys, time.time())
    if isinstance(result, DnssecFault):
        return ZoneTrust(zone, "bogus", fault=result)
    return ZoneTrust(zone, "secure", keys=keys)
