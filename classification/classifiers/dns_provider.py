from dataclasses import dataclass

from classification.dns_evidence import most_common, name_servers, require_existing
from classification.inputs import Subject
from classification.providers import provider_of
from classification.registry import classifier
from classification.results import NotApplicable, label
from scans.probes.dns.facts import DnsFacts


@dataclass(frozen=True)
class DnsProvider:
    provider: str | None = label("dns.provider", "DNS provider")


@classifier("dns_provider", version=1)
def classify(dns: DnsFacts, subject: Subject) -> DnsProvider:
    """Who runs most of the name servers: a known company, else their registrable domain, or `self-hosted`."""
    require_existing(dns)
    if not (hosts := name_servers(dns)):
        raise NotApplicable("the name has no name servers of its own")
    return DnsProvider(most_common(provider_of("dns", host, subject.name) for host in hosts))
