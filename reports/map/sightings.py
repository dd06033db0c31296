"""What one scan's facts say about the map. No database is involved."""

import ipaddress
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

from classification.dns_evidence import name_servers
from classification.results import CouldNotTell
from reports.models.map import Kind
from scans.probes.dns.facts import DnsFacts, HostAddresses
from scans.probes.smtp.facts import SmtpFacts
from scans.probes.web.facts import Route, WebFacts
from scans.probes.web.urls import split

DOMAIN, NAME_SERVER, MAIL_SERVER, REDIRECT_TARGET, ADDRESS, NETWORK, CERTIFICATE = map(str, Kind)
HOSTS = (NAME_SERVER, MAIL_SERVER, REDIRECT_TARGET)
MAX_TARGETS = 20  # of one kind, from one object; whoever runs a domain chooses how many there are
_MAX_NAME = 255

Key = tuple[str, str, str]  # name, kind and data class


@dataclass(slots=True)
class Sighting:
    first: datetime
    last: datetime
    targets: set[tuple[str, str]] = field(default_factory=set)  # kind and name
    complete: set[str] = field(default_factory=set)  # the kinds of target that it is certain to have no others of


@lru_cache(maxsize=4096)
def network_of(address: str) -> str:
    if ":" not in address:
        return f"{address.rpartition('.')[0]}.0/24"
    return str(ipaddress.ip_network(f"{address}/48", strict=False))


def _addresses_are_certain(host: HostAddresses | None) -> bool:
    return host is not None and host.a.known and host.aaaa.known


def _has_no_tls(route: Route, web: WebFacts) -> bool:
    """A silent port 443 tells only when the server answers otherwise, and did not just time out."""
    if route.end != "no_reply":
        return route.end == "no_address"
    # Older facts do not say what kind an error was.
    timed_out = any(each.error and each.error_kind in ("timeout", None) for each in web.exchanges)
    return web.final is not None and not timed_out


class Sightings(dict[Key, Sighting]):
    """Of a batch of scans, added in the order of their times. What many domains share is in it once."""

    def add_scan(self, domain: str, at: datetime, facts: Mapping[str, Any]) -> None:
        self.at = at
        if dns := facts.get("dns"):
            self._dns(domain, dns)
        if smtp := facts.get("smtp"):
            self._smtp(smtp)
        if web := facts.get("web"):
            self._web(domain, web)

    def _see(self, key: Key) -> Sighting:
        if found := self.get(key):
            found.last = self.at
        else:
            found = self[key] = Sighting(self.at, self.at)
        return found

    def _link(self, key: Key, kind: str, names: Iterable[str], complete: bool) -> list[str]:
        source = self._see(key)
        kept = [name for name in sorted(set(names)) if len(name) <= _MAX_NAME][:MAX_TARGETS]
        for name in kept:
            source.targets.add((kind, name))
            self._see((name, kind, key[2]))
        if complete:
            source.complete.add(kind)
        return kept

    def _dns(self, domain: str, dns: DnsFacts) -> None:
        key, gone = (domain, DOMAIN, "dns"), dns.status == "nxdomain"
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
            addresses += self._link((name, kind, "dns"), ADDRESS, found, _addresses_are_certain(host))
        for address in addresses:
            if NETWORK not in self[address, ADDRESS, "dns"].complete:
                origin = dns.origins.get(address)
                networks = [network_of(address), *([f"AS{origin.asn}"] if origin and origin.asn else [])]
                self._link((address, ADDRESS, "dns"), NETWORK, networks, True)

    def _smtp(self, smtp: SmtpFacts) -> None:
        for server in smtp.servers[:MAX_TARGETS]:
            greeted = [session for session in server.sessions if session.code == 220]
            shown = [each.tls.chain[0] for each in greeted if each.tls and each.tls.chain and not each.for_other_host]
            if greeted and len(server.host) <= _MAX_NAME:
                certain = bool(shown) or all(each.starttls is False and not each.error for each in greeted)
                self._link((server.host, MAIL_SERVER, "smtp"), CERTIFICATE, shown, certain)

    def _web(self, domain: str, web: WebFacts) -> None:
        key, route = (domain, DOMAIN, "web"), web.main_route
        addresses: dict[str, set[str]] = {}
        certificates: dict[str, set[str]] = {}
        for exchange in web.exchanges:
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
        certain = route.end == "no_address" or bool((final := web.final) and (final.status or 0) < 500)
        for host in self._link(key, REDIRECT_TARGET, elsewhere, certain):
            for kind, found in ((ADDRESS, addresses), (CERTIFICATE, certificates)):
                self._link((host, REDIRECT_TARGET, "web"), kind, found.get(host, ()), host in found)
