import re
from collections.abc import Iterator
from dataclasses import dataclass

from classification.dns_evidence import require_resolving, values_of
from classification.registry import classifier
from classification.results import Finding, FindingKind, label
from scans.probes.dns.facts import DnsFacts

INVALID = FindingKind(
    "dns.caa_invalid",
    "warning",
    "CAA record keeps authorities from issuing",
    'Correct it, to a form such as 0 issue "letsencrypt.org", before the next certificate is due.',
)
_CRITICAL = 128
_ISSUE_TAGS = ("issue", "issuewild")
_KNOWN_TAGS = (*_ISSUE_TAGS, "iodef", "issuemail", "issuevmc", "contactemail", "contactphone")
_ISSUER = re.compile(r"[ \t]*([a-z0-9]([a-z0-9.-]*[a-z0-9])?)?[ \t]*(;.*)?", re.I)


@dataclass(frozen=True)
class Caa:
    restricts: bool | None = label("dns.caa", "CAA")
    findings: tuple[Finding, ...] = ()


def _faults(flags: str, tag: str, quoted: str) -> Iterator[str]:
    if int(flags) & _CRITICAL and tag not in _KNOWN_TAGS:
        yield f'The unknown tag "{tag[:40]}" is marked critical, so no authority may issue a certificate.'
    if tag in _ISSUE_TAGS and not _ISSUER.fullmatch(quoted[1:-1]):
        yield f"The {tag} record {quoted[:80]} is malformed, and so permits no authority."


@classifier("dns_caa", version=1, findings=[INVALID])
def classify(dns: DnsFacts) -> Caa:
    """Does a CAA record at the domain say which authorities may issue its certificates (RFC 8659)?"""
    require_resolving(dns)
    records = [value.lower().split(" ", 2) for value in values_of(dns.records.get("CAA"), "CAA")]
    faults = [fault for record in records for fault in _faults(*record)]
    return Caa(any(tag in _ISSUE_TAGS for _, tag, _ in records), (INVALID(faults[0]),) if faults else ())
