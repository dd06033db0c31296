import ipaddress
from dataclasses import dataclass

from classification.dns_evidence import listing, require_delegation
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, label
from scans.probes.dns.facts import DnsFacts

SINGLE_SERVER = FindingKind(
    "dns.single_server",
    "warning",
    "Only one name server",
    "When it is down, so is the domain: add a second one, in the zone and at the registrar.",
)
SINGLE_NETWORK = FindingKind(
    "dns.single_network",
    "info",
    "All name servers are in one network",
    "Unless that network is anycast, one fault cuts them all off: add a server elsewhere (RFC 2182).",
)


@dataclass(frozen=True)
class Redundancy:
    level: str | None = label("dns.redundancy", "Name server redundancy")
    findings: tuple[Finding, ...] = ()


def _network(address: str) -> str:
    """Gives the smallest network that can be routed on its own."""
    return str(ipaddress.ip_network((address, 48 if ":" in address else 24), strict=False))


def _is_one_per_family(places: set[str]) -> bool:
    return len(places) == len({":" in place for place in places})


@classifier("dns_redundancy", version=1, findings=[SINGLE_SERVER, SINGLE_NETWORK])
def classify(dns: DnsFacts) -> Redundancy:
    """Does the parent list a `single_server`, several in a `single_network` (/24 and /48), or `diverse` ones?

    Names that all have the same addresses are one server.
    """
    delegation = require_delegation(dns)
    if len(delegation.servers) == 1:
        return Redundancy("single_server", (SINGLE_SERVER(f"The parent lists only {delegation.servers[0]}."),))
    hosts = {name: dns.hosts[name] for name in delegation.servers if name in dns.hosts}
    by_name = [frozenset(host.addresses or delegation.glue.get(name, ())) for name, host in hosts.items()]
    addresses = {address for each in by_name for address in each}
    networks = set(map(_network, addresses))
    if not _is_one_per_family(networks):
        return Redundancy("diverse")
    if not by_name or not all(by_name):
        raise CouldNotTell("a name server's address is not known")
    if len(set(by_name)) == 1 and _is_one_per_family(addresses):
        return Redundancy("single_server", (SINGLE_SERVER(f"Every name server is at {listing(addresses)}."),))
    return Redundancy("single_network", (SINGLE_NETWORK(f"Every name server is in {listing(networks)}."),))
