"""Checks the signatures on one set of records against a zone's keys (RFC 4034, RFC 4035)."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, cast

import dns.dnssec
import dns.exception
import dns.name
import dns.rdata
import dns.rdataset
import dns.set
from cryptography.exceptions import UnsupportedAlgorithm
from dns.rdataclass import IN
from dns.rdatatype import RdataType
from dns.rdtypes.ANY.RRSIG import RRSIG

from scans.probes.dns import wire
from scans.probes.dns.answers import RRset
from scans.probes.dns.keys import is_usable, key_tag, parse_key
from scans.probes.dns.rdata import Signature, type_text

Problem = Literal[
    "expired_signature", "premature_signature", "bad_signature", "missing_signature", "missing_proof", "ds_mismatch"
]

_MAX_VERIFICATIONS = 4  # a zone can be built so that trying every key on every signature takes hours
_CLOCK_SKEW = 300  # seconds by which a fresh signature may seem to come from the future
_SENTENCES = {
    "expired_signature": "The signature on {} has expired.",
    "premature_signature": "The signature on {} is not valid yet.",
    "bad_signature": "The signature on {} does not verify.",
    "missing_signature": "No trusted key has signed {}.",
}


class DnssecFault(NamedTuple):
    problem: Problem
    sentence: str


def fault_in(rrset: RRset, problem: Problem) -> DnssecFault:
    what = f"the {type_text(rrset.type)} records of {wire.name_text(rrset.owner)}"
    return DnssecFault(problem, _SENTENCES[problem].format(what))


def wildcard_parent(rrset: RRset, signature: Signature) -> bytes | None:
    """Gives the name above the wildcard that the records were made from, or None if they were not."""
    names = wire.lineage(rrset.owner)
    extra_labels = len(names) - 1 - signature.labels
    if extra_labels <= 0 or rrset.owner == wire.WILDCARD + names[extra_labels]:
        return None
    return names[extra_labels]


def _as_rdataset(rrset: RRset) -> dns.rdataset.Rdataset:
    """Wraps the records for dnspython. They are in canonical form already, so they need not be parsed."""
    rdtype = RdataType.make(rrset.type)
    rdataset = dns.rdataset.Rdataset(IN, rdtype)
    for data in rrset.data:
        # Rdataset.add would keep only the last of several CNAME or SOA records, and the signature must cover all.
        dns.set.Set.add(rdataset, dns.rdata.GenericRdata(IN, rdtype, data))  # type: ignore[no-untyped-call]
    return rdataset


def verifies(rrset: RRset, signature: Signature, key: bytes) -> bool:
    """Says whether this key made the signature on these records, whatever its dates."""
    if not is_usable(key):
        return False
    parent = wildcard_parent(rrset, signature)
    owner, _ = dns.name.from_wire(wire.WILDCARD + parent if parent else rrset.owner, 0)
    signer, _ = dns.name.from_wire(signature.signer, 0)
    data = signature.to_wire()
    try:
        dns.dnssec.validate_rrsig(
            (owner, _as_rdataset(rrset)),
            cast(RRSIG, dns.rdata.from_wire(IN, RdataType.RRSIG, data, 0, len(data))),
            {signer: dns.rdataset.from_rdata(0, parse_key(key))},
            now=signature.inception,
            policy=dns.dnssec.allow_all_policy,
        )
    except (dns.exception.DNSException, UnsupportedAlgorithm, ValueError):
        return False
    return True


def check_signatures(rrset: RRset, zone: bytes, keys: Sequence[bytes], now: float | None) -> Signature | DnssecFault:
    """Gives a valid signature, of which one is enough, or says why there is none. Without `now`, dates are ignored."""
    problem: Problem = "missing_signature"
    verifications = 0
    for signature in sorted(rrset.signatures, key=lambda signature: -signature.expiration):
        signers = [key for key in keys if key[3] == signature.algorithm and key_tag(key) == signature.key_tag]
        if signature.signer != zone or not signers:
            continue
        if now and signature.expiration < now:
            return fault_in(rrset, "expired_signature")
        if now and signature.inception > now + _CLOCK_SKEW:
            problem = "premature_signature"
            continue
        problem = "bad_signature"
        for key in signers[: _MAX_VERIFICATIONS - verifications]:
            verifications += 1
            if verifies(rrset, signature, key):
                return signature
    return fault_in(rrset, problem)
