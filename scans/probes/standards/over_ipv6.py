"""Tests whether the site and the mail servers answer at their IPv6 addresses."""

import time
from asyncio import Lock
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from ipaddress import IPv6Address

from scans.probes.connector import Connector
from scans.probes.contract import Target
from scans.probes.dns.client import Client
from scans.probes.dns.facts import Answer, DnsFacts, HostAddresses
from scans.probes.policy import stands_for_ipv4
from scans.probes.smtp.facts import MxServer, SmtpFacts
from scans.probes.standards.connections import Connection, Connections
from scans.probes.standards.facts import Ipv6Service
from scans.probes.standards.records import mail_hosts
from scans.probes.standards.sharing import SharedTests

_WEB_PORTS = (443, 80)
_ADDRESSES_TRIED = 2  # of one host, in each family
_EVIDENCE_LIFE = 3600  # seconds
_NO_CONNECTION = ("timeout", "refused", "unreachable")


def _port_is_open_for_us(connector: Connector, port: int, at: float) -> bool:
    """Had some server answered on this port over IPv6 shortly before that time, or has one since?"""
    return connector.ipv6_log.answered_on.get(port, 0) > at - _EVIDENCE_LIFE


def _native(host: HostAddresses) -> tuple[str, ...]:
    """Gives a host's IPv6 addresses, without those that a DNS64 resolver made up or that map to IPv4."""
    return tuple(each for each in host.aaaa.values if not stands_for_ipv4(IPv6Address(each)))


def _public(connector: Connector, addresses: tuple[str, ...]) -> list[str]:
    return [each for each in sorted(addresses) if connector.policy.permits(each)][:_ADDRESSES_TRIED]


def _worked(tried: Connection | None) -> bool:
    return tried is not None and not tried.error


class WebOverIpv6:
    """Connects to each address and port once. Only a failed handshake is repeated, since it may depend on the name."""

    def __init__(self, client: Client, connector: Connector, connections: Connections, shared: SharedTests) -> None:
        self._client = client
        self._connector = connector
        self._connections = connections
        self._shared = shared
        self._locks: dict[tuple[str, int], Lock] = defaultdict(Lock)
        self._undecided: set[tuple[str, int]] = set()

    async def run(self, domain: str, dns: DnsFacts) -> tuple[Ipv6Service, ...] | None:
        hosts = {name: dns.hosts[name] for name in (domain, f"www.{domain}")}
        if not all(host.aaaa.known for host in hosts.values()):
            return None
        started = [
            self._client.loop.spawn(self._service(domain, name, host, port))
            for name, host in hosts.items()
            if _native(host)
            for port in _WEB_PORTS
        ]
        return tuple([await each for each in started])

    async def _service(self, domain: str, name: str, host: HostAddresses, port: int) -> Ipv6Service:
        if not (addresses := _public(self._connector, _native(host))):
            return Ipv6Service(name, port, False, "no address is public", is_offered=False)
        failures = []
        for address in addresses:
            tried = await self._try(domain, name, address, port)
            if _worked(tried):
                return Ipv6Service(name, port, True, address=address)
            failures.append(tried)
        if None in failures or not (first := failures[0]):
            return Ipv6Service(name, port, None)
        over_ipv4 = [await self._try(domain, name, each, port) for each in _public(self._connector, host.a.values)]
        return Ipv6Service(
            name, port, False, f"{addresses[0]}: {first.error}", any(map(_worked, over_ipv4)), addresses[0]
        )

    async def _try(self, domain: str, name: str, address: str, port: int) -> Connection | None:
        """Gives None if we may not go there, or if the failure may be ours."""
        if self._connector.refusal("web", name, address, port):
            return None
        test = f"port {port}"
        async with self._locks[address, port]:
            if (address, port) in self._undecided:
                return None
            known = self._shared.find(test, address, Connection)
            if known and not (known.connected and known.error_kind in ("tls", "reset")):
                return known
            tried = await self._connections.open(name, address, port)
            if tried and tried.error_kind == "timeout":
                tried = await self._connections.open(name, address, port)
            if tried and ":" in address and not await self._is_theirs(domain, tried, port):
                self._undecided.add((address, port))
                return None
            if tried:
                self._shared.add(test, address, replace(tried, handshake=None))
            return tried

    async def _is_theirs(self, domain: str, tried: Connection, port: int) -> bool:
        if tried.connected or tried.declined:
            return True
        return await self._client.ipv6.works(domain) and _port_is_open_for_us(self._connector, port, time.time())


def mail_target(domain: str, dns: DnsFacts, state: bytes | None) -> Target:
    """Gives the mail probe a view of the domain in which its mail servers have no IPv4 address."""
    known = {name: dns.hosts[name] for name in mail_hosts(dns) if name in dns.hosts}
    hosts = {
        name: HostAddresses(Answer("nodata"), replace(host.aaaa, values=_native(host))) for name, host in known.items()
    }
    return Target(domain, frozenset({"smtp"}), {"dns": replace(dns, hosts=hosts, tlsa={})}, state)


def mail_services(connector: Connector, smtp: SmtpFacts) -> tuple[Ipv6Service, ...] | None:
    if smtp.mx == "unknown":
        return None
    return tuple(service for server in smtp.servers for service in _mail_service(connector, server))


def _mail_service(connector: Connector, server: MxServer) -> Iterator[Ipv6Service]:
    sessions = server.sessions
    if any(session.code for session in sessions):  # a refusal to take our mail is an answer too
        yield Ipv6Service(server.host, 25, True, address=sessions[-1].address)
    elif server.untried:
        yield Ipv6Service(server.host, 25, None)
    elif sessions:
        is_theirs = all(
            each.error_kind in _NO_CONNECTION and _port_is_open_for_us(connector, 25, each.at) for each in sessions
        )
        yield Ipv6Service(
            server.host,
            25,
            False if is_theirs else None,
            f"{sessions[0].address}: {sessions[0].error}",
            address=sessions[0].address,
        )
