from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from classification.dns_evidence import listing, require_existing
from classification.inputs import Subject
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, label
from scans.probes.dns.facts import DnsFacts, Dnssec

# Knot DNS 3.2 is the last to refresh by default: an hour before a cached copy could outlive its signature.
_MARGIN = timedelta(minutes=30)
# Signers whose signatures last longer than Knot's two weeks refresh them with at least two days left.
_LONG_LIFE, _LONG_LIFE_MARGIN = timedelta(days=20), timedelta(hours=36)
_BLOCKED = "Until then, validating resolvers reject the answers."

EXPIRED = FindingKind("dnssec.expired_signature", "error", "Expired signature", f"Sign the zone again. {_BLOCKED}")
BAD_SIGNATURE = FindingKind(
    "dnssec.bad_signature",
    "error",
    "Missing or invalid signature",
    f"Check the signer's clock, and sign the zone again with its published keys. {_BLOCKED}",
)
DS_MISMATCH = FindingKind(
    "dnssec.ds_mismatch",
    "error",
    "DS record matches no key",
    f"Give the registrar the DS record of the current key, or have the old one removed. {_BLOCKED}",
)
MISSING_DS = FindingKind(
    "dnssec.missing_ds",
    "warning",
    "Signed, with no DS record",
    "Give the registrar the DS record; without it the signatures protect nothing.",
)
WEAK = FindingKind(
    "dnssec.weak_algorithm",
    "warning",
    "Weak algorithm or key",
    "Roll over to ECDSAP256SHA256, or to RSASHA256 with keys of at least 2048 bits.",
)
EXPIRING = FindingKind(
    "dnssec.expiring_signature", "warning", "Signature close to expiry", "Check that the zone is still being signed."
)


@dataclass(frozen=True)
class DnssecState:
    status: str | None = label("dns.dnssec", "DNSSEC")
    algorithm: str | None = label("dns.dnssec_algorithm", "DNSSEC algorithm")
    findings: tuple[Finding, ...] = ()


def _signing_has_stopped(dnssec: Dnssec, end: datetime, now: datetime) -> bool:
    """Is the first signature to expire older than any common signer lets it become?"""
    left = end - now
    lifetime = end - datetime.fromtimestamp(dnssec.signed_at or 0, UTC)
    # Servers that sign as they answer make signatures that last from an hour to a few days.
    if not timedelta() < left < lifetime / 4:
        return False
    if left < timedelta(seconds=dnssec.ttl) + _MARGIN:
        return True
    cached_for = timedelta(seconds=dnssec.original_ttl - dnssec.ttl)
    return lifetime >= _LONG_LIFE and left + cached_for < _LONG_LIFE_MARGIN


def _findings(dnssec: Dnssec, now: datetime) -> Iterator[Finding]:
    if "expired_signature" in dnssec.problems:
        yield EXPIRED(dnssec.reason)
    elif "ds_mismatch" in dnssec.problems:
        yield DS_MISMATCH(dnssec.reason)
    elif dnssec.status == "bogus":
        yield BAD_SIGNATURE(dnssec.reason)
    if "missing_ds" in dnssec.problems:
        yield MISSING_DS(dnssec.reason)
    if "weak_algorithm" in dnssec.problems:
        yield WEAK(f"A key of the zone is too weak to rely on. The zone uses {listing(dnssec.algorithms)}.")
    if dnssec.status == "secure" and dnssec.expires_at:
        end = datetime.fromtimestamp(dnssec.expires_at, UTC)
        if _signing_has_stopped(dnssec, end, now):
            yield EXPIRING(f"A signature expires on {end:%Y-%m-%d at %H:%M} UTC.")


@classifier("dnssec", version=2, findings=[EXPIRED, BAD_SIGNATURE, DS_MISMATCH, MISSING_DS, WEAK, EXPIRING])
def classify(dns: DnsFacts, subject: Subject) -> DnssecState:
    """Do validating resolvers accept the zone's answers and denials (RFC 4035), and are its keys sound (RFC 8624)?

    A signature is close to expiry only once its signer should have replaced it: when it would run out within half an
    hour of a cached copy's end, or when it was made for 20 days or more and has less than 36 hours left.
    """
    require_existing(dns)
    if dns.dnssec.status == "unknown":
        raise CouldNotTell(dns.dnssec.reason or "DNSSEC was not checked")
    keys = dns.records.get("DNSKEY")
    if dns.dnssec.status == "insecure" and keys and keys.values and not keys.signatures:
        return DnssecState("insecure")  # a key that signs nothing is not in use
    algorithm = ", ".join(sorted({name.split()[0] for name in dns.dnssec.algorithms})) or None
    return DnssecState(dns.dnssec.status, algorithm, tuple(_findings(dns.dnssec, subject.scanned_at)))
