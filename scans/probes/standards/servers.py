"""Runs a batch's lookups and its tests of servers, all on one event loop."""

import time
from collections.abc import Iterable, Sequence
from typing import Self

from scans.probes.contract import ProbeContext
from scans.probes.dns import wire
from scans.probes.dns.client import Client
from scans.probes.dns.facts import DnsFacts
from scans.probes.dns.validator import Validator
from scans.probes.smtp.digests import chain_digests
from scans.probes.smtp.facts import Session
from scans.probes.standards import records
from scans.probes.standards.connections import Connections
from scans.probes.standards.facts import OldestTls, StandardsFacts, WebTlsa
from scans.probes.standards.name_servers import NameServerTests
from scans.probes.standards.over_ipv6 import WebOverIpv6
from scans.probes.standards.sharing import SharedTests
from scans.probes.standards.tls_versions import TlsVersionTests
from scans.probes.web.facts import Exchange
from scans.probes.web.urls import split


def _addresses_in(dns: DnsFacts) -> set[str]:
    return {address for host in dns.hosts.values() for address in host.addresses} | {
        each.address for each in dns.servers
    }


def _tls_addresses(domain: str, exchanges: Sequence[Exchange]) -> dict[str, str]:
    """Gives an address at which a handshake worked, for the domain and then for www."""
    worked = {split(each.url).host: each.address for each in exchanges if each.tls and split(each.url).port == 443}
    return {host: worked[host] for host in (domain, f"www.{domain}") if host in worked}


class ServerTests:
    def __init__(self, context: ProbeContext, client: Client, batch: Iterable[DnsFacts]) -> None:
        self._context = context
        self._client = client
        self._shared = SharedTests(context.shared, {address for dns in batch for address in _addresses_in(dns)})
        self._connections = Connections(context.connector, client.direct)
        self._name_servers = NameServerTests(client, context.connector, self._shared)
        self._tls_versions = TlsVersionTests(self._connections, self._shared)
        self._over_ipv6 = WebOverIpv6(client, context.connector, self._connections, self._shared)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._connections.close()
        if not error_type:
            self._shared.save()

    async def run(self, domain: str, dns: DnsFacts, exchanges: Sequence[Exchange]) -> StandardsFacts:
        """Gives the facts that need no web request and no mail dialogue. `exchanges` show where the site has TLS."""
        client = self._client
        tls_addresses = _tls_addresses(domain, exchanges)
        tls_rpt = client.lookup(f"_smtp._tls.{domain}", wire.TXT, domain)
        return StandardsFacts(
            "ok",
            name_servers=await self._name_servers.run(domain, dns),
            denial=await records.find_denial(client, domain, dns),
            tls_rpt=(await tls_rpt).answer,
            mx_signed=await records.find_signed_mail_hosts(client, domain, dns),
            oldest_tls=await self._oldest_tls(tls_addresses),
            web_tlsa=await self._web_tlsa(domain, dns, tls_addresses),
            web_over_ipv6=await self._over_ipv6.run(domain, dns),
        )

    async def declines_https(self, host: str, dns: DnsFacts) -> bool:
        """Says whether the host itself refuses connections to port 443, and not a firewall on our side."""
        for address in dns.hosts[host].addresses[:1] if host in dns.hosts else ():
            tried = await self._connections.open(host, address, 443)
            return bool(tried and tried.declined)
        return False

    async def _oldest_tls(self, tls_addresses: dict[str, str]) -> OldestTls | None:
        for host, address in tls_addresses.items():
            if not self._context.connector.refusal("web", host, address, 443):
                return await self._tls_versions.run(host, address)
        return None

    async def _web_tlsa(self, domain: str, dns: DnsFacts, tls_addresses: dict[str, str]) -> tuple[WebTlsa, ...] | None:
        """Fetches the chain of each host for which the `dns` scan found TLSA records."""
        answers = {host: each for host in (domain, f"www.{domain}") if (each := dns.tlsa.get(f"_443._tcp.{host}"))}
        if not all(answer.known for answer in (dns.records["DS"], *answers.values())):
            return None
        found = []
        for host in (host for host, answer in answers.items() if answer.values):
            lookup = await self._client.lookup(f"_443._tcp.{host}", wire.TLSA, domain)
            session = await self._session(host, tls_addresses[host]) if host in tls_addresses else None
            found.append(WebTlsa(host, answers[host].values, await Validator(self._client).is_secure(lookup), session))
        return tuple(found)

    async def _session(self, host: str, address: str) -> Session | None:
        tried = await self._connections.open(host, address, 443)
        if not tried or not tried.handshake:
            return None
        tls = self._context.trust.judge(tried.handshake, host)
        return Session(address, 443, time.time(), tls=tls, chain_digests=chain_digests(tried.handshake.chain))
