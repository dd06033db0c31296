"""Queries to the operator's resolvers: one socket each, many questions in flight, and failover."""

import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from scans.probes.connector import Connector, Endpoint, Outage
from scans.probes.dns import wire
from scans.probes.dns.loop import Future, Loop, Slots
from scans.probes.dns.transport import LARGEST_MESSAGE, Tcp, random_id, udp_socket

_WINDOW = 100  # fresh questions in flight; more would overflow a socket's default buffer
_FRESH = 0.3  # seconds after which a question that later ones have overtaken stops holding up the others
_SILENCE = 1.0  # seconds without any reply after which the resolver itself is in doubt
_CONTROL = 3.0  # seconds that it then has to answer


@dataclass(slots=True)
class _Exchange:
    form: wire.QueryTemplate
    question: bytes
    arrival: Future[tuple[int, wire.DnsReply] | None]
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
        self._open: dict[bytes, _Exchange] = {}
        self._window = Slots(loop, _WINDOW)
        self._preferred = 0
        self._heard_at = time.monotonic()
        self._answered_up_to = 0.0  # when the newest of the answered questions was asked
        loop.spawn(self._watch_for_silence())

    def outage(self, fault: str) -> Outage:
        return Outage(f"The DNS resolver ({self._names}) {fault}. Check it, or name another in ZONEWATCH_RESOLVERS.")

    async def ask(self, form: wire.QueryTemplate, question: bytes, waits: Sequence[float]) -> wire.DnsReply | None:
        """One try for each wait, and at least one at each resolver. None if there was no reply."""
        await self._window.enter()
        exchange = _Exchange(form, question, Future(self._loop), holds_slot=True)
        self._loop.call_later(_FRESH, self._step_aside, exchange)
        return await self._converse(exchange, waits)

    async def control(self, name: str, rdtype: int, form: wire.QueryTemplate = wire.RECURSIVE) -> wire.DnsReply | None:
        """A question about the resolver's own health. It does not queue behind the others."""
        tries = max(3, len(self._endpoints))
        exchange = _Exchange(form, wire.question_for(name, rdtype), Future(self._loop))
        return await self._converse(exchange, [_CONTROL / tries] * tries)

    async def check(self) -> None:
        reply = await self.control(wire.ROOT, wire.NS)
        if not reply:
            raise self.outage("does not answer")
        if not reply.resolved:
            raise self.outage("cannot resolve names" if reply.rcode == wire.SERVFAIL else "refuses our queries")

    async def _watch_for_silence(self) -> None:
        while True:
            await self._loop.sleep(_SILENCE / 4)
            heard_at = self._heard_at
            if self._open and time.monotonic() - heard_at > _SILENCE:
                await self.control(wire.ROOT, wire.NS)
                if self._heard_at == heard_at:
                    raise self.outage("does not answer")

    async def _converse(self, exchange: _Exchange, waits: Sequence[float]) -> wire.DnsReply | None:
        while (query_id := random_id()) in self._open:
            pass
        self._open[query_id] = exchange  # one id for all tries, so that a late reply still counts
        first, count = self._preferred, len(self._endpoints)
        rejections: dict[int, wire.DnsReply] = {}
        try:
            for attempt in range(max(len(waits), count)):
                exchange.resolver = (first + attempt) % count
                if exchange.resolver in rejections:
                    continue
                if attempt:
                    exchange.arrival = Future(self._loop)
                self._loop.call_later(waits[min(attempt, len(waits) - 1)], exchange.arrival.resolve, None)
                self._send(exchange.resolver, exchange.form.packet(query_id, exchange.question))
                if not (arrival := await exchange.arrival):
                    continue
                sender, reply = arrival
                if reply.truncated:
                    if not (whole := await self._tcp.ask(self._endpoints[sender], exchange.form, exchange.question)):
                        continue
                    reply = whole
                if reply.resolved:
                    if sender != first:
                        self._preferred = sender
                    return reply
                rejections[sender] = reply
        finally:
            del self._open[query_id]
            self._free_slot(exchange)
        return min(rejections.values(), key=lambda reply: reply.rcode != wire.SERVFAIL, default=None)

    def _step_aside(self, exchange: _Exchange) -> None:
        # If nothing has overtaken it, the resolver is slow rather than the domain, and more questions would swamp it.
        if self._answered_up_to > exchange.asked_at:
            self._free_slot(exchange)
        elif exchange.holds_slot:
            self._loop.call_later(_FRESH, self._step_aside, exchange)

    def _free_slot(self, exchange: _Exchange) -> None:
        if exchange.holds_slot:
            exchange.holds_slot = False
            self._window.leave()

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
            exchange = self._open.get(packet[:2])
            if exchange and wire.is_reply(packet, packet[:2], exchange.question):
                self._heard_at = time.monotonic()
                self._answered_up_to = max(self._answered_up_to, exchange.asked_at)
                exchange.arrival.resolve((resolver, wire.DnsReply(packet, exchange.question)))

    def _give_up_on(self, resolver: int) -> None:
        """Its port is closed or out of reach, so nobody need wait for it."""
        for exchange in self._open.values():
            if exchange.resolver == resolver:
                exchange.arrival.resolve(None)
