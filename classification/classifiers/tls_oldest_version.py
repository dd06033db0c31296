from dataclasses import dataclass

from classification.registry import classifier
from classification.results import Finding, FindingKind, NotApplicable, label
from classification.standards_evidence import measured
from scans.probes.standards.facts import StandardsFacts

ACCEPTS_OLD = FindingKind(
    "tls.accepts_old_version",
    "warning",
    "Retired TLS version is accepted",
    "RFC 8996 forbids TLS 1.0 and 1.1: make 1.2 the minimum in the web server or the CDN.",
)
_RETIRED = {"TLSv1": "TLS 1.0", "TLSv1.1": "TLS 1.1"}


@dataclass(frozen=True)
class OldestVersion:
    version: str | None = label("tls.oldest_version", "Oldest TLS version accepted")
    findings: tuple[Finding, ...] = ()


@classifier("tls_oldest_version", version=1, findings=[ACCEPTS_OLD])
def classify(facts: StandardsFacts) -> OldestVersion:
    """The oldest of `TLSv1`, `TLSv1.1`, `TLSv1.2` and `TLSv1.3` that the domain's port 443 accepts, else www's."""
    reply = facts.security_txt.reply if facts.security_txt else None
    if not facts.oldest_tls and reply and (reply.end == "no_address" or (reply.port_closed and not reply.may_be_ours)):
        raise NotApplicable("neither the domain nor www has TLS")
    oldest = measured(facts, facts.oldest_tls, "old versions of TLS")
    version = measured(facts, oldest.version, "old versions of TLS")
    if version in _RETIRED:
        return OldestVersion(version, (ACCEPTS_OLD(f"{oldest.host} completes a handshake with {_RETIRED[version]}."),))
    return OldestVersion(version)
