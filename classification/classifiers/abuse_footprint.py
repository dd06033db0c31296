from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_address

from classification.inputs import Previous, Subject
from classification.providers import cloud_at, is_cloud, known_provider, owner_of_network
from classification.registry import classifier
from classification.results import CouldNotTell, label
from scans.probes.dns.facts import Answer, DnsFacts
from scans.probes.names import site_of

Servers = dict[str, list[str]]


@dataclass(frozen=True)
class Footprint:
    servers: Mapping[str, list[str]] | None = label(
        "abuse.footprint", "Servers, to compare with the next scan", facet=False
    )


def _cloud_or_network(network: str) -> str:
    """Gives the name of the cloud that an autonomous system or a prefix belongs to, or else the network as it is."""
    if "/" in network:
        return cloud_at(network.partition("/")[0]) or network
    owner = owner_of_network(int(network[2:])) if network.startswith("AS") else None
    return owner if owner and is_cloud(owner) else network


def earlier_servers(previous: Previous | None) -> Servers:
    servers = dict(previous.labels.get("abuse.footprint", {})) if previous else {}
    if "web" in servers:  # older scans named a cloud's networks one by one
        servers["web"] = sorted(set(map(_cloud_or_network, servers["web"])))
    return servers


def network_of(address: str, dns: DnsFacts) -> str:
    """Names its cloud, else its autonomous system where that is known, else its /16 or /32."""
    if (origin := dns.origins.get(address)) and origin.asn:
        return _cloud_or_network(f"AS{origin.asn}")
    if cloud := cloud_at(address):
        return cloud
    if ":" in address:
        return f"{ip_address(address).exploded[:9]}::/32"
    return f"{address.rsplit('.', 2)[0]}.0.0/16"


def platform_of(answer: Answer) -> str | None:
    """Names the known hosting platform that picks these addresses, because the name is an alias of one of its own."""
    return known_provider("hosting", answer.aliases[-1]) if answer.values and answer.aliases else None


@classifier("abuse_footprint", version=2)
def classify(subject: Subject, dns: DnsFacts, previous: Previous | None) -> Footprint:
    """Who runs the name and mail servers, and which networks host the site? Fast flux and sudden change compare it.

    A cloud is one network, wherever its load balancers move. What this scan could not tell keeps its earlier value.
    """
    if dns.status == "unreachable":
        raise CouldNotTell("the name servers did not answer")
    servers = dict(earlier_servers(previous))
    if (ns := dns.records.get("NS")) and ns.known:
        servers["ns"] = sorted({site_of(host.rstrip(".")) for host in ns.values})[:8]
    if (mx := dns.records.get("MX")) and mx.known:
        servers["mx"] = sorted({site_of(each.host) for each in dns.mx if each.host != "."})[:8]
    hosts = [dns.hosts[name] for name in (subject.name, f"www.{subject.name}") if name in dns.hosts]
    if hosts and all(host.known for host in hosts):
        networks = sorted({network_of(address, dns) for host in hosts for address in host.addresses})[:16]
        platforms = {platform for host in hosts if (platform := platform_of(host.a))}
        servers["web"] = sorted({*networks, *platforms})
    return Footprint(dict(sorted(servers.items())))
