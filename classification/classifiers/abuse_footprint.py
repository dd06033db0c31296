from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_address

from classification.inputs import Previous, Subject
from classification.registry import classifier
from classification.results import CouldNotTell, label
from scans.probes.dns.facts import DnsFacts
from scans.probes.names import site_of

Servers = dict[str, list[str]]


@dataclass(frozen=True)
class Footprint:
    servers: Mapping[str, list[str]] | None = label(
        "abuse.footprint", "Servers, to compare with the next scan", facet=False
    )


def earlier_servers(previous: Previous | None) -> Servers:
    return previous.labels.get("abuse.footprint", {}) if previous else {}


def network_of(address: str, dns: DnsFacts) -> str:
    """Its autonomous system where that is known, else its /16 or /32."""
    if (origin := dns.origins.get(address)) and origin.asn:
        return f"AS{origin.asn}"
    if ":" in address:
        return f"{ip_address(address).exploded[:9]}::/32"
    return f"{address.rsplit('.', 2)[0]}.0.0/16"


@classifier("abuse_footprint", version=1)
def classify(subject: Subject, dns: DnsFacts, previous: Previous | None) -> Footprint:
    """Who runs the name and mail servers, and which networks host the site? Fast flux and sudden change compare it.

    A part that this scan could not tell keeps its earlier value.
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
        servers["web"] = sorted({network_of(address, dns) for host in hosts for address in host.addresses})[:16]
    return Footprint(servers)
