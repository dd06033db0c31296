"""Puts the practice servers together."""

import tempfile
import threading
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

import dns.exception

from demo.practice import addresses
from demo.practice.authority import Authority
from demo.practice.dns_servers import PARENTS, DnsServers
from demo.practice.domains import Misbehaviour, PracticeDomain, PracticeMail
from demo.practice.mail_servers import MailServers
from demo.practice.network import Network, Peer
from demo.practice.web_servers import WebServers
from demo.practice.zones import Zones, parse_records
from scans.probes.connector import Connector
from scans.probes.policy import PORTS, AddressPolicy

_MAIL_PORTS = (25, 465, 587)
_MAIL_ADDRESSES = (*addresses.MAIL_SERVERS, addresses.MAIL_V6)
_DNS_ADDRESSES = (
    addresses.RESOLVER,
    *PARENTS,
    *addresses.NAME_SERVERS,
    addresses.NAME_SERVER_V6,
    addresses.LAME_NAME_SERVER,
    addresses.SILENT,
    addresses.FORBIDDEN,
)


def _stay_silent(peer: Peer) -> None:
    peer.misbehave(Misbehaviour.HANG)


class PracticeZone:
    """Serves from the moment that it is made until `close`, or the end of its `with` block."""

    def __init__(self, domains: Iterable[PracticeDomain] = ()) -> None:
        self.domains: dict[str, PracticeDomain] = {}
        self.resolvers = [(addresses.RESOLVER, 53)]
        self.networks = addresses.NETWORKS
        self._zones: Zones | None = None
        self._lock = threading.Lock()
        self._folder = tempfile.TemporaryDirectory(prefix="zonewatch-practice-")
        self.authority = authority = Authority(Path(self._folder.name))
        self.ca_bundle = str(authority.bundle)
        self._dns = DnsServers(self._current_zones)
        self._mail = MailServers(authority)
        self._web = WebServers(authority, self.domains)
        self._network = Network()
        self.address_map = self._network.address_map
        self.connections = self._network.connections
        self.queries = self._dns.queries
        self.mail_commands = self._mail.commands
        self.requests = self._web.requests
        try:
            self._open_ports()
            self.add(*domains)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._network.close()
        self._folder.cleanup()

    def add(self, *domains: PracticeDomain) -> None:
        """Add domains, or replace those of the same names."""
        for domain in domains:
            try:
                parse_records(domain.name, domain.records)
            except dns.exception.DNSException as error:
                raise ValueError(f"{domain.name} has a bad record: {error}") from error
            with self._lock:
                mail = [self._start_mail_server(each, domain.name) for each in domain.mail]
                self.domains[domain.name] = replace(domain, mail=mail)
                self._zones = None

    def remove(self, name: str) -> None:
        """Take a domain out of the zone, as a suspension does."""
        with self._lock:
            del self.domains[name]
            self._zones = None

    def connector(self, timeout: float = 2, **options: Any) -> Connector:
        return Connector(AddressPolicy(self.networks), timeout=timeout, address_map=self.address_map, **options)

    def stop_resolver(self) -> None:
        """Makes the resolver log queries and answer none, until `start_resolver`."""
        self._dns.resolver_is_up = False

    def start_resolver(self) -> None:
        self._dns.resolver_is_up = True

    def stop_validating(self) -> None:
        """Makes the resolver one that passes DNSSEC records on without checking them."""
        self._dns.resolver_validates = False

    def lose_ipv6(self, what: Literal["packets", "route"] = "packets") -> None:
        """Cuts off every IPv6 address until `restore_ipv6`. Only this process sees the route go; all lose packets."""
        if what == "route":
            self._network.remove_ipv6_route()
        else:
            self._network.drop_ipv6_packets()

    def restore_ipv6(self) -> None:
        self._network.restore_ipv6()

    def clear_logs(self) -> None:
        for log in (self.connections, self.queries, self.mail_commands, self.requests):
            log.clear()

    def _open_ports(self) -> None:
        network = self._network
        for address in _DNS_ADDRESSES:
            network.listen_on_both(address, 53, self._dns.serve_stream, self._dns.reply)
        for address in (*addresses.WEB_SERVERS, addresses.WEB_V6, addresses.FORBIDDEN):
            for port in (80, 443):
                network.listen(address, port, self._web.serve)
        network.listen(addresses.HTTP_ONLY, 80, self._web.serve)
        network.listen(addresses.HTTPS_ONLY, 443, self._web.serve)
        for port in PORTS - {53}:
            network.listen(addresses.SILENT, port, _stay_silent)
        for port in _MAIL_PORTS:
            network.listen(addresses.FORBIDDEN, port, self._mail.serve)
            for address in _MAIL_ADDRESSES:
                network.reserve(address, port)
        for address in {addresses.CLOSED, *(address for address, _ in self.address_map)}:
            for port in PORTS:
                self.address_map.setdefault((address, port), network.closed_port)

    def _start_mail_server(self, mail: PracticeMail, domain: str) -> PracticeMail:
        host = mail.host or f"mail.{domain}"
        mail = replace(mail, host=host, addresses=mail.addresses or [self._mail_address(host)])
        self._mail.hosts = {**self._mail.hosts, host: mail}
        for address in set(mail.addresses).intersection(_MAIL_ADDRESSES):
            for port in mail.ports:
                self._network.listen(address, port, self._mail.serve)
        return mail

    def _mail_address(self, host: str) -> str:
        taken = {address for mail in self._mail.hosts.values() if mail.host != host for address in mail.addresses}
        earlier = self._mail.hosts[host].addresses if host in self._mail.hosts else ()
        for address in (*earlier, *addresses.MAIL_SERVERS):
            if address in addresses.MAIL_SERVERS and address not in taken:
                return address
        raise ValueError(f"no address is left for {host}: let some domains share a mail host")

    def _current_zones(self) -> Zones:
        with self._lock:
            if self._zones is None:
                mail_hosts = {host: mail.addresses for host, mail in self._mail.hosts.items()}
                self._zones = Zones(self.domains.values(), mail_hosts)
            return self._zones
