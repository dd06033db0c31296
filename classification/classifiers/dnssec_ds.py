from dataclasses import dataclass

from classification.dns_evidence import own_values, require_existing
from classification.registry import classifier
from classification.results import Finding, FindingKind, NotApplicable
from scans.probes.dns.facts import DnsFacts

SHA1_DS = FindingKind(
    "dnssec.sha1_ds",
    "warning",
    "DS record uses only SHA-1",
    "Give the registrar a DS record with digest type 2, SHA-256 (RFC 8624).",
)
_SHA1 = "1"


@dataclass(frozen=True)
class DsDigests:
    findings: tuple[Finding, ...] = ()


@classifier("dnssec_ds", version=1, findings=[SHA1_DS])
def classify(dns: DnsFacts) -> DsDigests:
    """Is SHA-1 the only digest in the parent's DS records? Beside a stronger one, resolvers ignore it (RFC 4509)."""
    require_existing(dns)
    if not (records := own_values(dns, "DS")):
        raise NotApplicable("the parent holds no DS record")
    if {record.split()[2] for record in records} == {_SHA1}:
        return DsDigests((SHA1_DS("Every DS record in the parent has a SHA-1 digest."),))
    return DsDigests()
