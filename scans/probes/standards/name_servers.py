"""Tests whether name servers answer over TCP and with EDNS. The only question is for the zone's own SOA record."""

from asyncio import Lock
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from scans.probes.connector import Connector, Refused
from scans.probes.dns import wire
from scans.probes.dns.client import Client, pick
from scans.probes.dns.direct import SCAN_TYPE, NameServer
from scans.probes.dns.facts import DnsFacts
from scans.probes.standards.facts import Edns, NameServerTest
from scans.probes.standards.sharing import SharedTests

_TEST = "name server"
_TCP_TRIES = 2
_CONTROLS = 2  # of the parent's servers


class NameServerTests:
    """Tests each address once. A silence counts only if a server of the parent answers the same kind of query."""

    def __init__(self, client: Client, connector: Connector, shared: SharedTests) -> None:
        self._client = client
        self._connector = connector
        self._shared = shared
        self._locks: dict[str, Lock] = defaultdict(Lock)
        self._undecided: dict[str, NameServerTest] = {}  # by address; not worth another try in this batch

    async def run(self, domain: str, dns: DnsFacts) -> tuple[NameServerTest, ...]:
        """Tests the domain's servers, except those that the `dns` scan found lame or silent."""
        if self._connector.refusal(SCAN_TYPE, domain, "", 53):
            return tuple(NameServerTest(check.host, check.address) for check in dns.servers)
        servers = [
            NameServer(each.host, each.address) for each in dns.servers if each.status not in ("lame", "no_reply")
        ]
        started = [self._client.loop.spawn(self._outcome(server, domain)) for server in servers]
        return tuple([await each for each in started])

    async def _outcome(self, server: NameServer, domain: str) -> NameServerTest:
        if self._client.direct.refusal(server):
            return NameServerTest(*server)
        address = server.address
        async with self._locks[address]:
            known = self._shared.find(_TEST, address, NameServerTest) or self._undecided.get(address)
            return replace(known, host=server.host) if known else await self._measure(server, domain)

    async def _measure(self, server: NameServer, domain: str) -> NameServerTest:
        question = wire.question_for(domain, wire.SOA)
        outcome = NameServerTest(*server)
        with suppress(Refused):
            if plain := await self._client.ask_server(server, wire.DIRECT_WITHOUT_EDNS, question, domain):
                if plain.rcode != wire.NOERROR:  # it may yet serve another domain, and can be tested with that
                    return outcome
                edns = await self._edns(server, question, domain)
                outcome = NameServerTest(*server, await self._tcp(server, question, domain), edns)
        if outcome.tcp is None or outcome.edns is None:
            self._undecided[server.address] = outcome
        else:
            self._shared.add(_TEST, server.address, replace(outcome, host=""))
        return outcome

    async def _edns(self, server: NameServer, question: bytes, domain: str) -> Edns | None:
        if reply := await self._client.ask_server(server, wire.DIRECT, question, domain):
            if reply.rcode != wire.NOERROR:
                return "rejected"
            return "ok" if reply.has_edns() else "ignored"
        is_still_up = await self._client.ask_server(server, wire.DIRECT_WITHOUT_EDNS, question, domain)
        return "dropped" if is_still_up and await self._parent_answers(server, domain, over_tcp=False) else None

    async def _tcp(self, server: NameServer, question: bytes, domain: str) -> bool | None:
        for _ in range(_TCP_TRIES):
            if await self._client.direct.ask_over_tcp(server, wire.DIRECT_WITHOUT_EDNS, question):
                return True
        return False if await self._parent_answers(server, domain, over_tcp=True) else None

    async def _parent_answers(self, like: NameServer, domain: str, over_tcp: bool) -> bool:
        """Sends the parent a query that has EDNS, over the same transport and IP version."""
        if not (parent := await self._client.parent_zone(domain)):
            return False
        direct = self._client.direct
        question = wire.question_for(parent.name, wire.SOA)
        controls = [each for each in parent.servers if (":" in each.address) == (":" in like.address)]
        for control in pick(controls, _CONTROLS):
            if over_tcp:
                reply = await direct.ask_over_tcp(control, wire.DIRECT, question)
            else:
                reply = await direct.ask(control, wire.DIRECT, question, [self._client.patience * 0.2] * 2)
            if reply:
                return True
        return False
