"""The opt-outs, read once, in the form that the connector asks about."""

import ipaddress
from collections import defaultdict

from frontier.models import OptOut
from scans.probes.names import parent_of
from scans.probes.policy import Network, destinations

# Whoever wants no web requests wants no content scan either, and whoever wants no page stored wants none rendered.
_RESTS_ON = {"content": ("web",), "render": ("web", "content")}


class OptOutList:
    def __init__(self) -> None:
        self.load()

    def load(self) -> None:
        domains: dict[str, set[str]] = defaultdict(set)
        networks: list[tuple[Network, str]] = []
        for domain, network, protocol in OptOut.objects.values_list("domain", "network", "protocol"):
            if domain:
                domains[domain].add(protocol)
            else:
                networks.append((ipaddress.ip_network(network, strict=False), protocol))
        self.domains, self.networks = dict(domains), networks

    def covers(self, protocol: str, host: str, address: str) -> bool:
        protocols = {"", protocol, *_RESTS_ON.get(protocol, ())}
        while host and self.domains:
            if not protocols.isdisjoint(self.domains.get(host, ())):
                return True
            host = parent_of(host)
        if not (address and self.networks):
            return False
        places = [ipaddress.ip_address(address), *destinations(address)]
        return any(place in network for network, listed in self.networks if listed in protocols for place in places)
