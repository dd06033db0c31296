from dataclasses import dataclass

from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, label
from scans.probes.dns.facts import DnsFacts

UNRESOLVABLE = FindingKind(
    "dns.unresolvable",
    "error",
    "The domain does not resolve",
    "Have its name servers serve the zone, or have the registrar list ones that do.",
)


@dataclass(frozen=True)
class DnsStatus:
    status: str | None = label("dns.status", "DNS")
    findings: tuple[Finding, ...] = ()


@classifier("dns_status", version=2, findings=[UNRESOLVABLE])
def classify(dns: DnsFacts) -> DnsStatus:
    """Does the domain resolve? One with broken DNSSEC counts as resolving, and has findings of its own."""
    if dns.status == "unreachable":
        unrouted = {refusal.address for refusal in dns.refusals if refusal.kind == "no_route"}
        if dns.servers and all(check.address in unrouted for check in dns.servers):
            raise CouldNotTell("its name servers have only IPv6, and ours does not work")
        return DnsStatus(dns.status, (UNRESOLVABLE("The resolver got no usable answer about the domain."),))
    return DnsStatus(dns.status)
