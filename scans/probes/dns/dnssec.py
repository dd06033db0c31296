"""Validates a zone's keys and records from the DS records in its parent (RFC 4034, RFC 4035)."""

import hashlib
import struct
from collections.abc import Sequence

from scans.probes.dns import wire
from scans.probes.dns.answers import Found, RRset
from scans.probes.dns.facts import Dnssec
from scans.probes.dns.keys import SUPPORTED, algorithm_name, is_weak, key_tag, verifies
from scans.probes.dns.rdata import Signature, type_text

_DIGESTS = {1: "sha1", 2: "sha256", 4: "sha384"}
_ZONE_KEY, _REVOKED = 0x100, 0x80
_MAX_KEYS = 32
_MAX_VERIFICATIONS = 64  # a zone can be built so that trying every key on every signature takes hours
_CLOCK_SKEW = 300  # seconds by which a fresh signature may seem to come from the future

_FAULTS = {
    "expired_signature": "The signature on {} has expired.",
    "premature_signature": "The signature on {} is not valid yet.",
    "bad_signature": "The signature on {} does not verify.",
    "missing_signature": "No trusted key has signed {}.",
}


def _verifies(rrset: RRset, signature: Signature, key: bytes) -> bool:
    owner, labels = rrset.owner, wire.labels_of(rrset.owner)
    if signature.labels > len(labels):
        return False
    if extra := labels[: len(labels) - signature.labels]:  # it was made from a wildcard
        owner = b"\x01*" + owner[sum(len(label) + 1 for label in extra) :]
    head = owner + struct.pack("!HHI", rrset.type, wire.INTERNET, signature.original_ttl)
    signed = signature.signed_fields() + b"".join([head + len(data).to_bytes(2) + data for data in rrset.data])
    return verifies(key, signature.value, signed)


def _vouches_for(ds: bytes, zone: bytes, key: bytes) -> bool:
    same_key = ds[2] == key[3] and int.from_bytes(ds[:2]) == key_tag(key)
    return same_key and hashlib.new(_DIGESTS[ds[3]], zone + key).digest() == ds[4:]


class _Validator:
    def __init__(self, zone: bytes, now: float) -> None:
        self.zone = zone
        self.now = now
        self.faults: dict[str, str] = {}  # the first sentence for each problem
        self.relied_on: list[Signature] = []
        self._verifications = 0

    def check(self, rrset: RRset, keys: list[bytes]) -> None:
        fault = "missing_signature"
        # One valid signature is enough; the one that lasts longest says when the records turn bogus.
        for signature in sorted(rrset.signatures, key=lambda signature: -signature.expiration):
            signers = [key for key in keys if key[3] == signature.algorithm and key_tag(key) == signature.key_tag]
            if signature.signer != self.zone or not signers:
                continue
            if signature.expiration < self.now:
                fault = "expired_signature"
                self.relied_on.append(signature)
                break
            if signature.inception > self.now + _CLOCK_SKEW:
                fault = "premature_signature"
            elif any(self._within_budget() and _verifies(rrset, signature, key) for key in signers):
                self.relied_on.append(signature)
                return
            else:
                fault = "bad_signature"
        what = f"the {type_text(rrset.type)} records of {wire.name_text(rrset.owner)}"
        self.faults.setdefault(fault, _FAULTS[fault].format(what))

    def _within_budget(self) -> bool:
        self._verifications += 1
        return self._verifications <= _MAX_VERIFICATIONS


def _data(found: Found, rdtype: int) -> list[bytes]:
    return found.rrset.data[:_MAX_KEYS] if found.rrset and found.rrset.type == rdtype else []


def validate(zone: str, ds: Found, dnskey: Found, rrsets: Sequence[RRset], now: float) -> Dnssec:
    """Each of `rrsets` must be signed by the zone."""
    if not ds.answer.known:
        return Dnssec("unknown", "The DS records could not be looked up.")
    digests = _data(ds, wire.DS)
    keys = [key for key in _data(dnskey, wire.DNSKEY) if int.from_bytes(key[:2]) & (_ZONE_KEY | _REVOKED) == _ZONE_KEY]
    algorithms = tuple(sorted({algorithm_name(key) for key in keys}))
    weak = ("weak_algorithm",) if any(is_weak(key) for key in keys) else ()
    if not digests:
        if keys:
            reason = "The zone is signed, but its parent holds no DS record for it."
            return Dnssec("insecure", reason, ("missing_ds", *weak), algorithms)
        return Dnssec("insecure", "The parent holds no DS record for the zone.")
    usable = [digest for digest in digests if digest[2] in SUPPORTED and digest[3] in _DIGESTS]
    if not usable:
        return Dnssec("insecure", "No DS record uses an algorithm that validators support.", weak, algorithms)
    if not dnskey.answer.known:
        return Dnssec("unknown", "The DNSKEY records could not be looked up.")
    if any(digest[3] != 1 for digest in usable):  # RFC 4509: SHA-1 counts only when there is nothing better
        usable = [digest for digest in usable if digest[3] != 1]
    name = wire.encode_name(zone)
    entry_keys = [key for key in keys if any(_vouches_for(digest, name, key) for digest in usable)]
    if not entry_keys or not dnskey.rrset:
        reason = "No DS record in the parent matches a key of the zone."
        reason = reason if keys else "The parent holds a DS record, but the zone has no keys."
        return Dnssec("bogus", reason, ("ds_mismatch", *weak), algorithms)
    if not ds.answer.signatures and not dnskey.answer.signatures:
        return Dnssec("unknown", "The resolver passed on no signatures, not even the parent's.", weak, algorithms)
    validator = _Validator(name, now)
    validator.check(dnskey.rrset, entry_keys)
    for rrset in rrsets:
        validator.check(rrset, keys)
    first = min(validator.relied_on, key=lambda signature: signature.expiration, default=None)
    return Dnssec(
        "bogus" if validator.faults else "secure",
        " ".join(validator.faults.values()),
        (*validator.faults, *weak),
        algorithms,
        expires_at=first.expiration if first else None,
        signed_at=first.inception if first else None,
    )
