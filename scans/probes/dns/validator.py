"""Validates the answers that the resolver has not vouched for, and finds the zone that is at fault."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from scans.probes.dns import wire
from scans.probes.dns.answers import LookupResult, RRset
from scans.probes.dns.client import Client
from scans.probes.dns.denial import Strength, proof_from
from scans.probes.dns.rdata import type_text
from scans.probes.dns.signatures import DnssecFault, wildcard_parent
from scans.probes.dns.trust import Security, ZoneTrust, trust_at

_MAX_CHECKS = 256  # of sets of records and denials, for one domain
_ROOT = wire.encode_name(wire.ROOT)


class Validation(NamedTuple):
    """The state of one set of records, or of one denial."""

    status: Security
    zone: bytes
    fault: DnssecFault | None = None


class Validator:
    """Serves one domain. A hostile zone can make it give up, but cannot hold up the batch."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._checks_left = _MAX_CHECKS
        self._seconds_left = 3 * client.patience

    async def checks_within(self, found: LookupResult, zone: bytes = _ROOT) -> list[Validation]:
        """Checks each part of an answer whose name is at or below `zone`."""
        rrsets = [rrset for rrset in found.chain if wire.is_within(rrset.owner, zone)]
        checks = [await self._check_records(rrset, found, zone) for rrset in rrsets]
        if found.denied and wire.is_within(found.denied, zone):
            checks.append(await self._check_denial(found.denied, found, zone))
        return checks

    async def is_secure(self, found: LookupResult) -> bool | None:
        """Says whether a whole answer is validly signed, with every alias on the way. None if we could not tell."""
        if not found.answer.known:
            return None
        if found.verdict == "authentic":
            return True
        parts = [*found.chain, *(found.authority() if found.denied else ())]
        if not parts or not all(rrset.signatures for rrset in parts):
            return False
        secure = _all_secure(await self.checks_within(found))
        return None if secure and found.verdict == "rejected" else secure

    async def first_alias_is_secure(self, found: LookupResult) -> bool | None:
        alias = found.chain[0]
        return _all_secure([await self._check_records(alias, found, _ROOT)]) if alias.signatures else False

    async def _zone_of(self, name: bytes, evidence: Iterable[RRset], top: bytes) -> ZoneTrust:
        """Goes by the signer's name. Unsigned data costs lookups, which show whether it had to be signed."""
        if self._checks_left <= 0 or self._seconds_left <= 0:
            return ZoneTrust(name, "unknown")
        named = [signature.signer for rrset in evidence for signature in rrset.signatures]
        signers = [signer for signer in named if wire.is_within(name, signer) and wire.is_within(signer, top)]
        started = time.monotonic()
        zone = await trust_at(self._client, max(signers, key=len, default=name))
        self._checks_left -= 1
        self._seconds_left -= time.monotonic() - started
        return zone

    async def _check_records(self, rrset: RRset, found: LookupResult, top: bytes) -> Validation:
        zone = await self._zone_of(rrset.owner, [rrset], top)
        if zone.status != "secure":
            return Validation(zone.status, zone.name, zone.fault)
        result = zone.check(rrset, found)
        if isinstance(result, DnssecFault):
            return Validation("bogus", zone.name, result)
        if not (parent := wildcard_parent(rrset, result)):
            return Validation("secure", zone.name)
        if isinstance(proofs := zone.check_proofs(found), DnssecFault):
            return Validation("bogus", zone.name, proofs)
        proof = proof_from(zone.name, proofs)
        strength = proof.no_closer_match(rrset.owner, parent) if proof else "insecure"
        return _by_strength(strength, zone, f"a wildcard applies to {wire.name_text(rrset.owner)}")

    async def _check_denial(self, name: bytes, found: LookupResult, top: bytes) -> Validation:
        authority = found.authority()
        soa = [rrset for rrset in authority if rrset.type == wire.SOA]
        # A signed SOA record does not settle the zone: under opt-out, a denial without a proof is still accepted.
        zone = await self._zone_of(name, [rrset for rrset in authority if rrset.type != wire.SOA], top)
        if zone.status != "secure":
            return Validation(zone.status, zone.name, zone.fault)
        if soa and soa[0].owner == zone.name and isinstance(result := zone.check(soa[0], found), DnssecFault):
            return Validation("bogus", zone.name, result)
        if isinstance(proofs := zone.check_proofs(found), DnssecFault):
            return Validation("bogus", zone.name, proofs)
        if not (proof := proof_from(zone.name, proofs)):
            return Validation("insecure", zone.name)
        text, rdtype = wire.name_text(name), found.rdtype
        if found.answer.status == "nodata":
            return _by_strength(proof.no_type(name, rdtype), zone, f"{text} has no {type_text(rdtype)} records")
        strength = proof.no_name(name)
        if strength == "missing" and found.verdict != "rejected":
            # Some servers say NXDOMAIN of an empty non-terminal, and Unbound forgives that.
            strength = proof.no_type(name, rdtype)
        return _by_strength(strength, zone, f"{text} does not exist")


def _by_strength(strength: Strength, zone: ZoneTrust, claim: str) -> Validation:
    if strength == "missing":
        return Validation(
            "bogus", zone.name, DnssecFault("missing_proof", f"No NSEC or NSEC3 record proves that {claim}.")
        )
    return Validation(strength, zone.name)


def _all_secure(checks: list[Validation]) -> bool | None:
    statuses = {check.status for check in checks}
    if statuses & {"insecure", "bogus"}:
        return False
    return None if "unknown" in statuses else True
