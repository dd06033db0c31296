import re
from dataclasses import dataclass

from classification.dns_evidence import values_of
from classification.registry import classifier
from classification.results import Finding, FindingKind, label
from classification.standards_evidence import measured
from scans.probes.standards.facts import StandardsFacts

INVALID = FindingKind(
    "mail.tls_rpt_invalid",
    "warning",
    "Invalid TLS reporting record",
    'Senders then send no reports: publish exactly one record, such as "v=TLSRPTv1; rua=mailto:tls@example.org".',
)
_RECORD = re.compile(r"v=TLSRPTv1[ \t]*(;|$)")
_RUA = re.compile(r";[ \t]*rua=([^;]*)")
_DESTINATION = re.compile(r"mailto:[^\s@]+@[^\s@]+|https://\S+", re.I)


@dataclass(frozen=True)
class TlsReporting:
    is_on: bool | None = label("mail.tls_rpt", "TLS reporting")
    findings: tuple[Finding, ...] = ()


@classifier("mail_tls_rpt", version=1, findings=[INVALID])
def classify(facts: StandardsFacts) -> TlsReporting:
    """Does a record at `_smtp._tls` tell senders where to report failures of TLS (RFC 8460)?"""
    answer = measured(facts, facts.tls_rpt, "TLS reporting")
    records = [text for text in values_of(answer, "TLSRPT") if _RECORD.match(text)]
    if not records:
        return TlsReporting(False)
    if len(records) > 1:
        return TlsReporting(False, (INVALID(f"There are {len(records)} TLSRPT records."),))
    destinations = [uri.strip() for listed in _RUA.findall(records[0]) for uri in listed.split(",")]
    if not any(map(_DESTINATION.fullmatch, destinations)):
        return TlsReporting(False, (INVALID("The TLSRPT record has no rua field with a mailto: or https: address."),))
    return TlsReporting(True)
