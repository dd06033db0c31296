from dataclasses import dataclass

from classification.dns_evidence import require_resolving
from classification.inputs import Subject
from classification.providers import known_provider, owner_of_network
from classification.registry import classifier
from classification.results import CouldNotTell, NotApplicable, label
from scans.probes.dns.facts import AddressOrigin, DnsFacts
from scans.probes.names import site_of


@dataclass(frozen=True)
class Hosting:
    provider: str | None = label("hosting.provider", "Hosting provider")
    asn: int | None = label("hosting.asn", "Hosting network (ASN)")
    country: str | None = label("hosting.country", "Hosting country")


@classifier("hosting", version=2)
def classify(dns: DnsFacts, subject: Subject) -> Hosting:
    """Where the web site is. The network and the country need the operator's MMDB files.

    The provider is a known platform that the domain or www is an alias of, else the owner of the address's network,
    else the registrable domain that an alias leads to.
    """
    require_resolving(dns)
    hosts = [dns.hosts[name] for name in (subject.name, f"www.{subject.name}") if name in dns.hosts]
    addresses = [address for host in hosts for address in host.addresses]
    if not addresses:
        if hosts and all(host.known for host in hosts):
            raise NotApplicable("the domain has no address")
        raise CouldNotTell("an address lookup failed")
    origin = next((dns.origins[address] for address in addresses if address in dns.origins), AddressOrigin())
    aliases = [alias for host in hosts if host.addresses for alias in host.a.aliases or host.aaaa.aliases]
    elsewhere = [alias for alias in aliases if site_of(alias) != site_of(subject.name)]
    candidates = [known_provider("hosting", alias) for alias in elsewhere]
    candidates += [owner_of_network(origin.asn), origin.as_name, *map(site_of, reversed(elsewhere))]
    provider = next(filter(None, candidates), None)
    if not provider and origin == AddressOrigin():
        raise CouldNotTell("no MMDB file covers the address")
    return Hosting(provider, origin.asn, origin.country or None)
