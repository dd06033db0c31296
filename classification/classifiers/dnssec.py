from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from classification.dns_evidence import listing, require_existing
from classification.inputs import Subject
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, label
from scans.probes.dns.facts import DnsFacts, Dnssec

_NOTICE = timedelta(days=3)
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
        lifetime = timedelta(seconds=dnssec.expires_at - (dnssec.signed_at or 0))
        # Servers that sign as they answer make signatures that last only a day or two.
        if end - now < min(_NOTICE, lifetime / 4):
            yield EXPIRING(f"A signature expires on {end:%Y-%m-%d at %H:%M} UTC.")


@classifier("dnssec", version=1, findings=[EXPIRED, BAD_SIGNATURE, DS_MISMATCH, MISSING_DS, WEAK, EXPIRING])
def classify(dns: DnsFacts, subject: Subject) -> DnssecState:
    """Do the zone's records validate from the DS record in its parent (RFC 4035), with sound keys (RFC 8624)?

    A signature is close to expiry in its last three days, or in the last quarter of its life if that is shorter.
    """
    require_existing(dns)
    if dns.dnssec.status == "unknown":
        raise CouldNotTell(dns.dnssec.reason or "DNSSEC was not checked")
    algorithm = ", ".join(sorted({name.split()[0] for name in dns.dnssec.algorithms})) or None
    return DnssecState(dns.dnssec.status, algorithm, tuple(_findings(dns.dnssec, subject.scanned_at)))
