"""Extracts the map's nodes and relations from scans' facts. No database is involved."""

import ipaddress
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from classification.dns_evidence import name_servers
from classification.reported_urls import public_web
from classification.results import CouldNotTell
from reports.models.map import NodeKind
from scans.probes.dns.facts import DnsFacts, HostAddresses
from scans.probes.smtp.facts import SmtpFacts
from scans.probes.web.facts import Route, WebFacts
from scans.probes.web.urls import split

DOMAIN, NAME_SERVER, MAIL_SERVER, REDIRECT_TARGET, ADDRESS, NETWORK, CERTIFICATE = map(str, NodeKind)
HOSTS = (NAME_SERVER, MAIL_SERVER, REDIRECT_TARGET)
MAX_TARGETS = 20  # of one kind, from one object; whoever runs a domain chooses how many there are
_MAX_NAME = 255


class NodeKey(NamedTuple):
    """The primary key of a MapObject."""

    name: str
    kind: str
    data_class: str


@dataclass(slots=True)
class SeenNode:
    """When a batch's scans saw a node, and what it pointed at."""

    first: datetime
    last: datetime
    targets: set[tuple[str, str]] = field(default_factory=set)  # kind and name; their repr is in stored digests
    complete: set[str] = field(default_factory=set)  # the kinds for which `targets` is known to be the full list


@lru_cache(maxsize=4096)
def network_of(address: str) -> str:
    if ":" not in address:
        return f"{address.rpartition('.')[0]}.0/24"
    return str(ipaddress.ip_network(f"{address}/48", strict=False))


def _addresses_are_certain(host: HostAddresses | None) -> bool:
    return host is not None and host.a.known and host.aaaa.known


def _has_no_tls(route: Route, web: WebFacts) -> bool:
    """Is it certain that the host has no HTTPS? Silence on port 443 counts if HTTP answered and nothing timed out."""
    if route.end != "no_reply":
        return route.end == "no_address"
    # Older facts do not say what kind an error was.
    timed_out = any(each.error and each.error_kind in ("timeout", None) for each in web.exchanges)
    return web.final is not None and not timed_out


class MapUpdate(dict[NodeKey, SeenNode]):
    """Collects the nodes of a batch of scans, each once. Add the scans in the order of their times."""

    def add_scan(self, domain: str, at: datetime, facts: Mapping[str, Any]) -> None:
        self.at = at
        if dns := facts.get("dns"):
            self._dns(domain, dns)
        if smtp := facts.get("smtp"):
            self._smtp(smtp)
        if web := facts.get("web"):
            self._web(domain, web)

    def _see(self, key: NodeKey) -> SeenNode:
        if found := self.get(key):
            found.last = self.at
        else:
            found = self[key] = SeenNode(self.at, self.at)
        return found

    def _link(self, key: NodeKey, kind: str, names: Iterable[str], complete: bool) -> list[str]:
        """Notes that the node depends on these names, and gives those that were kept."""
        source = self._see(key)
        kept = [name for name in sorted(set(names)) if len(name) <= _MAX_NAME][:MAX_TARGETS]
        for name in kept:
            source.targets.add((kind, name))
            self._see(NodeKey(name, kind, key.data_class))
        if complete:
            source.complete.add(kind)
        return kept

    def _dns(self, domain: str, dns: DnsFacts) -> None:
        key = NodeKey(domain, DOMAIN, "dns")
        gone = dns.status == "nxdomain"
        try:
            servers, certain = name_servers(dns), True
        except CouldNotTell:
            servers, certain = (), gone
        hosts = [(name, NAME_SERVER) for name in self._link(key, NAME_SERVER, servers, certain)]
        certain = gone or ("MX" in dns.records and dns.records["MX"].known)
        mail = self._link(key, MAIL_SERVER, (mx.host for mx in dns.mx if mx.host != "."), certain)
        hosts += [(name, MAIL_SERVER) for name in mail]
        own = [dns.hosts.get(domain), dns.hosts.get(f"www.{domain}")]
        certain = gone or all(map(_addresses_are_certain, own))
        addresses = self._link(key, ADDRESS, (each for host in own if host for each in host.addresses), certain)
        glue = dns.delegation.glue if dns.delegation else {}
        for name, kind in hosts:
            host = dns.hosts.get(name)
            found = (host.addresses if host else ()) or glue.get(name, ())
            addresses += self._link(NodeKey(name, kind, "dns"), ADDRESS, found, _addresses_are_certain(host))
        for address in addresses:
            address_key = NodeKey(address, ADDRESS, "dns")
            if NETWORK not in self[address_key].complete:
                networks = [network_of(address)]
                origin = dns.origins.get(address)
                if origin and origin.asn:
                    networks.append(f"AS{origin.asn}")
                self._link(address_key, NETWORK, networks, complete=True)

    def _smtp(self, smtp: SmtpFacts) -> None:
        for server in smtp.servers[:MAX_TARGETS]:
            greeted = [session for session in server.sessions if session.code == 220]
            shown = [each.tls.chain[0] for each in greeted if each.tls and each.tls.chain and not each.for_other_host]
            if greeted and len(server.host) <= _MAX_NAME:
                certain = bool(shown) or all(each.starttls is False and not each.error for each in greeted)
                self._link(NodeKey(server.host, MAIL_SERVER, "smtp"), CERTIFICATE, shown, certain)

    def _web(self, domain: str, web: WebFacts) -> None:
        key = NodeKey(domain, DOMAIN, "web")
        addresses: dict[str, set[str]] = {}
        certificates: dict[str, set[str]] = {}
        for exchange in public_web(web).exchanges:
            host = split(exchange.url).host
            if exchange.status:
                addresses.setdefault(host, set()).add(exchange.address)
            if exchange.tls and exchange.tls.chain:
                certificates.setdefault(host, set()).add(exchange.tls.chain[0])
        secure = {split(each.urls[0]).host: each for each in web.routes[1::2]}
        certain = all(host in certificates or _has_no_tls(each, web) for host, each in secure.items())
        self._link(key, CERTIFICATE, (each for host in secure for each in certificates.get(host, ())), certain)
        hosts = (split(url).host for url in web.trail[1:])
        elsewhere = [host for host in hosts if not f".{host}".endswith(f".{domain}")]
        answered = web.final is not None and (web.final.status or 0) < 500
        certain = answered or web.main_route.end == "no_address"
        for host in self._link(key, REDIRECT_TARGET, elsewhere, certain):
            for kind, found in ((ADDRESS, addresses), (CERTIFICATE, certificates)):
                self._link(NodeKey(host, REDIRECT_TARGET, "web"), kind, found.get(host, ()), host in found)
