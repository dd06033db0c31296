"""Queries to the operator's resolvers: one socket each, many questions in flight, and failover."""

import socket
import time
from asyncio import Future, Semaphore, sleep
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from scans.probes.connector import Connector, Endpoint, Outage
from scans.probes.dns import wire
from scans.probes.dns.loop import Loop, resolve
from scans.probes.dns.transport import LARGEST_MESSAGE, Tcp, random_id, udp_socket

_WINDOW = 100  # fresh questions in flight; more would overflow a socket's default buffer
_FRESH = 0.3  # seconds after which a question that later ones have overtaken stops holding up the others
_SILENCE = 1.0  # seconds without any reply after which the resolver itself is in doubt
_CONTROL = 3.0  # seconds that it then has to answer


class _Arrival(NamedTuple):
    resolver: int
    reply: wire.DnsReply


@dataclass(slots=True)
class _Query:
    form: wire.QueryTemplate
    question: bytes
    arrival: Future[_Arrival | None]
    resolver: int = 0
    holds_slot: bool = False
    asked_at: float = field(default_factory=time.monotonic)


class Resolvers:
    def __init__(self, loop: Loop, tcp: Tcp, connector: Connector, resolvers: Sequence[Endpoint]) -> None:
        if not resolvers:
            raise Outage("No DNS resolver is configured. Name one in ZONEWATCH_RESOLVERS.")
        self._loop = loop
        self._tcp = tcp
        self._names = ", ".join(address if port == 53 else f"{address} port {port}" for address, port in resolvers)
        self._endpoints = [connector.locate(*resolver) for resolver in resolvers]
        self._sockets: dict[int, socket.socket] = {}
        self._open: dict[bytes, _Query] = {}
        self._window = Semaphore(_WINDOW)
        self._preferred = 0
        self._heard_at = time.monotonic()
        self._answered_up_to = 0.0  # when the newest of the answered questions was asked
        loop.spawn(self._watch_for_silence())

    def outage(self, fault: str) -> Outage:
        return Outage(f"The DNS resolver ({self._names}) {fault}. Check it, or name another in ZONEWATCH_RESOLVERS.")

    async def ask(self, form: wire.QueryTemplate, question: bytes, waits: Sequence[float]) -> wire.DnsReply | None:
        """Sends a query once for each wait, and at least once to each resolver. Gives None if there was no reply."""
        await self._window.acquire()
        query = _Query(form, question, Future(), holds_slot=True)
        self._loop.call_later(_FRESH, self._step_aside, query)
        return await self._converse(query, waits)

    async def control(self, name: str, rdtype: int, form: wire.QueryTemplate = wire.RECURSIVE) -> wire.DnsReply | None:
        """Asks a question about the resolver's own health. It does not queue behind the others."""
        tries = max(3, len(self._endpoints))
        query = _Query(form, wire.question_for(name, rdtype), Future())
        return await self._converse(query, [_CONTROL / tries] * tries)

    async def check(self) -> None:
        reply = await self.control(wire.ROOT, wire.NS)
        if not reply:
            raise self.outage("does not answer")
        if not reply.resolved:
            raise self.outage("cannot resolve names" if reply.rcode == wire.SERVFAIL else "refuses our queries")

    async def _watch_for_silence(self) -> None:
        while True:
            await sleep(_SILENCE / 4)
            heard_at = self._heard_at
            if self._open and time.monotonic() - heard_at > _SILENCE:
                await self.control(wire.ROOT, wire.NS)
                if self._heard_at == heard_at:
                    raise self.outage("does not answer")

    async def _converse(self, query: _Query, waits: Sequence[float]) -> wire.DnsReply | None:
        while (query_id := random_id()) in self._open:
            pass
        self._open[query_id] = query  # one id for all tries, so that a late reply still counts
        first, count = self._preferred, len(self._endpoints)
        rejections: dict[int, wire.DnsReply] = {}
        try:
            for attempt in range(max(len(waits), count)):
                query.resolver = (first + attempt) % count
                if query.resolver in rejections:
                    continue
                if attempt:
                    query.arrival = Future()
                wait = waits[min(attempt, len(waits) - 1)]
                self._loop.call_later(wait, resolve, query.arrival, None)
                self._send(query.resolver, query.form.packet(query_id, query.question))
                if not (arrival := await query.arrival):
                    continue
                sender, reply = arrival
                if reply.truncated:
                    if not (whole := await self._tcp.ask(self._endpoints[sender], query.form, query.question)):
                        continue
                    reply = whole
                if reply.resolved:
                    if sender != first:
                        self._preferred = sender
                    return reply
                rejections[sender] = reply
        finally:
            del self._open[query_id]
            self._free_slot(query)
        return min(rejections.values(), key=lambda reply: reply.rcode != wire.SERVFAIL, default=None)

    def _step_aside(self, query: _Query) -> None:
        # If nothing has overtaken it, the resolver is slow rather than the domain, and more questions would swamp it.
        if self._answered_up_to > query.asked_at:
            self._free_slot(query)
        elif query.holds_slot:
            self._loop.call_later(_FRESH, self._step_aside, query)

    def _free_slot(self, query: _Query) -> None:
        if query.holds_slot:
            query.holds_slot = False
            self._window.release()

    def _send(self, resolver: int, packet: bytes) -> None:
        if resolver not in self._sockets:
            if not (sock := udp_socket(self._endpoints[resolver])):
                self._give_up_on(resolver)
                return
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
            self._sockets[resolver] = sock
            self._loop.watch(sock, partial(self._receive, resolver))
        try:
            self._sockets[resolver].send(packet)
        except BlockingIOError:
            pass  # as if lost on the way
        except OSError:
            self._give_up_on(resolver)

    def _receive(self, resolver: int) -> None:
        sock = self._sockets[resolver]
        for _ in range(10 * _WINDOW):
            try:
                packet = sock.recv(LARGEST_MESSAGE)
            except BlockingIOError:
                return
            except OSError:
                self._give_up_on(resolver)
                return
            query = self._open.get(packet[:2])
            if query and wire.is_reply(packet, packet[:2], query.question):
                self._heard_at = time.monotonic()
                self._answered_up_to = max(self._answered_up_to, query.asked_at)
                resolve(query.arrival, _Arrival(resolver, wire.DnsReply(packet, query.question)))

    def _give_up_on(self, resolver: int) -> None:
        """Ends every wait for a resolver whose port is closed or out of reach."""
        for query in self._open.values():
            if query.resolver == resolver:
                resolve(query.arrival, None)
