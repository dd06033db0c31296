"""Checks the signatures on one set of records against a zone's keys (RFC 4034, RFC 4035)."""

import struct
from collections.abc import Sequence
from typing import Literal, NamedTuple

from scans.probes.dns import wire
from scans.probes.dns.answers import RRset
from scans.probes.dns.keys import key_tag, verifies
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


def _verifies(rrset: RRset, signature: Signature, key: bytes) -> bool:
    if signature.labels > len(wire.labels_of(rrset.owner)):
        return False
    parent = wildcard_parent(rrset, signature)
    owner = wire.WILDCARD + parent if parent else rrset.owner
    head = owner + struct.pack("!HHI", rrset.type, wire.INTERNET, signature.original_ttl)
    signed = signature.signed_fields() + b"".join([head + len(data).to_bytes(2) + data for data in rrset.data])
    return verifies(key, signature.value, signed)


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
            if _verifies(rrset, signature, key):
                return signature
    return fault_in(rrset, problem)
