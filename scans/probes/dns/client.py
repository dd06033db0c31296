"""One batch's view of the DNS. It asks each question once, and reports a failure only when our own side works."""

import os
import random
import time
from asyncio import Future, Task, sleep
from collections import defaultdict
from collections.abc import Callable, Coroutine, Hashable, Sequence
from typing import Any, NamedTuple, Self, TypeVar

from scans.probes.connector import ConnectorRefusal, Outage, Refused
from scans.probes.contract import ProbeContext
from scans.probes.dns import wire
from scans.probes.dns.answers import MAX_ALIASES, LookupResult, interpret, nothing
from scans.probes.dns.direct import DirectClient, NameServer
from scans.probes.dns.facts import Answer, HostAddresses
from scans.probes.dns.ipv6 import Ipv6Check
from scans.probes.dns.loop import Loop
from scans.probes.dns.resolver import Resolvers
from scans.probes.dns.transport import Tcp, patience

T = TypeVar("T")

MAX_NAME_SERVERS = 13
_SHORTEST_MEMORY = 10  # seconds for which even an empty or short-lived answer is reused
_CONTROL_SERVERS = 3  # servers of each zone above a domain that are asked before the uplink is called dead
_CONTROL_WAIT = 1.5
_IPV6_CONTROLS = 2  # of each zone above a domain
# The wait after each try, as a share of the patience. At 1% loss each way, three tries all fail for one question in
# 125,000, which is a thousand healthy domains in a large zone. So a silence is believed only after five or six.
_RESOLVER_WAITS = (0.15, 0.15, 0.2)  # a lookup that fails is made twice
_SERVER_WAITS = ((0.2, 0.1, 0.1), (0.1, 0.3))  # our own side is checked after each group


class ParentZone(NamedTuple):
    name: str
    servers: list[NameServer]  # those that we may ask


def ancestors(name: str) -> list[str]:
    """Lists the names above a name, nearest first and ending with the root."""
    labels = name.split(".")
    return [".".join(labels[start:]) for start in range(1, len(labels))] + [wire.ROOT]


class Client:
    """Makes a batch's lookups.

    The `domain` that its methods take is the one being scanned. The zones above it serve as controls.
    """

    def __init__(self, context: ProbeContext) -> None:
        try:
            self.loop = Loop()
        except OSError as error:
            raise Outage(f"This machine cannot open a socket: {error.strerror}.") from error
        self._tcp = Tcp(context.connector)
        self.resolvers = Resolvers(self.loop, self._tcp, context.connector, context.resolvers)
        self.direct = DirectClient(self.loop, self._tcp, context.connector, context.gate)
        self.ipv6 = Ipv6Check(self.loop, self.direct, context.connector, self._ipv6_servers_above)
        self.patience = patience(context.connector)
        self._lookups: dict[tuple[str, int], Task[LookupResult]] = {}
        self._asked_for: defaultdict[str, dict[tuple[str, int], Task[LookupResult]]] = defaultdict(dict)
        self._expiry: dict[tuple[str, int], float] = {}
        self._once: dict[Hashable, Task[Any]] = {}
        self._next_checks: dict[str, Task[None]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.loop.close()
        self._tcp.close()
        # The keys hold this client's methods, so all its answers would stay until the collector finds the cycle.
        self._once.clear()
        self._lookups.clear()
        self._asked_for.clear()

    def once(self, work: Callable[..., Coroutine[Any, None, T]], *arguments: Hashable) -> Future[T]:
        """Starts some work, unless this batch has already started it with the same arguments."""
        key = (work, arguments)
        if key not in self._once:
            self._once[key] = self.loop.spawn(work(*arguments))
        return self._once[key]

    def lookup(self, name: str, rdtype: int, domain: str) -> Future[LookupResult]:
        """Looks up a name through the resolver. It starts at once, so start several before awaiting the first."""
        key = (name, rdtype)
        task = self._lookups.get(key)
        if not task or (task.done() and self._expiry.get(key, 0) < time.monotonic()):
            task = self._lookups[key] = self.loop.spawn(self._lookup(name, rdtype, domain))
        self._asked_for[domain][key] = task
        return task

    async def answers_for(self, domain: str) -> list[LookupResult]:
        """Gives the answer to each lookup that was made for a domain so far."""
        return [await task for task in list(self._asked_for[domain].values())]

    def lookup_unconfirmed(self, name: str, rdtype: int) -> Future[LookupResult]:
        """Makes a lookup whose failure will not be recorded. It waits as long as any, but checks nothing after."""
        return self.once(self._resolve, name, rdtype, _RESOLVER_WAITS * 2)

    async def check_again(self, question: bytes) -> wire.DnsReply | None:
        """Has the resolver validate an answer once more, and gives its reply as it is."""
        return await self.resolvers.ask(wire.RECURSIVE_CHECKED, question, [0.1 * self.patience] * 5)

    async def hosts(self, names: Sequence[str], domain: str) -> dict[str, HostAddresses]:
        started = [(name, self.lookup(name, wire.A, domain), self.lookup(name, wire.AAAA, domain)) for name in names]
        return {name: HostAddresses((await a).answer, (await aaaa).answer) for name, a, aaaa in started}

    async def ask_server(
        self, server: NameServer, form: wire.QueryTemplate, question: bytes, domain: str
    ) -> wire.DnsReply | None:
        """Asks a name server, and gives None only if it stays silent while others answer.

        Raises Refused, also if our IPv6 is down.
        """
        for shares in _SERVER_WAITS:
            if reply := await self.direct.ask(server, form, question, [share * self.patience for share in shares]):
                return reply
            if ":" in server.address and not await self.ipv6.works(domain):
                raise Refused(ConnectorRefusal("no_route", *server, 53))
            await self.confirm_health(domain)
        return None

    async def _lookup(self, name: str, rdtype: int, domain: str) -> LookupResult:
        found = await self._resolve(name, rdtype, checked=True)
        if found.answer.status == "servfail":  # a bogus domain is scanned all the same
            found = (await self._resolve(name, rdtype))._replace(verdict="rejected")
        if found.answer.status == "servfail":
            looping = await self.once(self._alias_loop, name)
            found = looping or found
        if not found.answer.known:
            await self.confirm_health(domain)
            # Asked again, because our side may have been down for the first tries and have come back since.
            found = await self._resolve(name, rdtype)
            if not found.answer.known:
                await self.confirm_health(domain)
        self._expiry[name, rdtype] = time.monotonic() + max(found.answer.ttl, _SHORTEST_MEMORY)
        return found

    async def _resolve(
        self, name: str, rdtype: int, shares: Sequence[float] = _RESOLVER_WAITS, checked: bool = False
    ) -> LookupResult:
        try:
            question = wire.question_for(name, rdtype)
        except wire.Malformed:
            return nothing("nxdomain")
        form = wire.RECURSIVE_CHECKED if checked else wire.RECURSIVE
        reply = await self.resolvers.ask(form, question, [share * self.patience for share in shares])
        return interpret(reply, rdtype, checked)

    async def _alias_loop(self, name: str) -> LookupResult | None:
        """Looks for a loop of aliases link by link, since most resolvers report one as a plain failure."""
        names = [name]
        deadline = time.monotonic() + self.patience
        while names[-1] not in names[:-1] and len(names) <= MAX_ALIASES + 1:
            targets = (await self._resolve(names[-1], wire.CNAME)).answer.values
            if not targets or time.monotonic() > deadline:
                return None
            names.append(targets[0])
        return LookupResult(Answer("cname_loop", aliases=tuple(names[1:])))

    async def parent_zone(self, domain: str) -> ParentZone | None:
        """Finds the nearest zone above a name that resolves, which may be several labels up."""
        for name in ancestors(domain):
            if zone := await self.once(self._zone_at, name):
                return zone
        return None

    async def _zone_at(self, name: str) -> ParentZone | None:
        answer = (await self._resolve(name, wire.NS)).answer
        if not answer.values or answer.aliases:
            return None
        hosts = answer.values[:MAX_NAME_SERVERS]
        started = [(host, self.once(self._resolve, host, rdtype)) for host in hosts for rdtype in (wire.A, wire.AAAA)]
        servers = []
        for host, lookup in started:
            addresses = (await lookup).answer.values
            servers += [NameServer(host, address) for address in addresses[:4]]
        return ParentZone(name, [server for server in servers if not self.direct.refusal(server)])

    def confirm_health(self, domain: str) -> Future[None]:
        """Checks that the resolver and the uplink work at some time after this call. Raises Outage."""
        parent = ancestors(domain)[0]
        if parent not in self._next_checks:
            self._next_checks[parent] = self.loop.spawn(self._check_health(parent, domain))
        return self._next_checks[parent]

    async def _check_health(self, parent: str, domain: str) -> None:
        await sleep(0.05)  # failures come in bursts, and one check serves them all
        del self._next_checks[parent]
        started = time.monotonic()
        await self._check_recursion(domain)
        if self.direct.heard_at < started:
            await self.check_uplink(domain)

    async def _recurses_into(self, zone: str) -> bool:
        # A name that no cache holds.
        reply = await self.resolvers.control(f"zonewatch-check-{os.urandom(4).hex()}.{zone.strip('.')}", wire.SOA)
        return bool(reply and reply.resolved)

    async def _check_recursion(self, domain: str) -> None:
        top = domain.rpartition(".")[2]
        if await self._recurses_into(top):
            return
        await self.resolvers.check()
        # One dead top-level domain must not hold up a batch for ever.
        zone = await self.once(self._zone_at, top)
        if (zone and await self._any_answers([zone])) or not await self._recurses_into(wire.ROOT):
            raise self.resolvers.outage("answers, but cannot reach the name servers that it needs")

    async def check_uplink(self, domain: str) -> None:
        nearest = await self.parent_zone(domain)
        if nearest and await self._any_answers([nearest], per_zone=1):
            return
        zones = await self._zones_at(ancestors(domain))
        if not zones:
            await self.resolvers.check()
        if await self._any_answers(zones) is False:
            raise Outage(
                "This machine reaches its DNS resolver but not the internet: no name server of "
                f"{' or '.join('the root' if zone.name == wire.ROOT else zone.name for zone in zones)} answers. "
                "Check the uplink, and that the firewall lets port 53 out."
            )

    async def _ipv6_servers_above(self, domain: str) -> list[NameServer]:
        servers = []
        for zone in await self._zones_at(ancestors(domain)):
            servers += pick([server for server in zone.servers if ":" in server.address], _IPV6_CONTROLS)
        return servers

    async def _zones_at(self, names: Sequence[str]) -> list[ParentZone]:
        started = [self.once(self._zone_at, name) for name in names]
        return [zone for each in started if (zone := await each)]

    async def _any_answers(self, zones: list[ParentZone], per_zone: int = _CONTROL_SERVERS) -> bool | None:
        """Says whether any server of these zones answers. Gives None if there is none that we may ask."""
        waits = [_CONTROL_WAIT] * min(2, per_zone)
        started = [
            self.loop.spawn(
                self.direct.ask(server, wire.DIRECT, wire.question_for(zone.name, wire.SOA), waits, urgent=True)
            )
            for zone in zones
            for server in pick(zone.servers, per_zone)
        ]
        for reply in started:
            if await reply:
                return True
        return False if started else None


def pick(servers: list[NameServer], count: int) -> list[NameServer]:
    """Picks servers at random, to spread the load. IPv4 goes first, since it fails less."""
    return sorted(random.sample(servers, len(servers)), key=lambda server: ":" in server.address)[:count]
