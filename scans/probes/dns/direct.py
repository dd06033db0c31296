"""Queries straight to other people's name servers: each packet is vetted, and waits its turn at the gate."""

import time
from asyncio import Future
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from scans.probes.connector import Connector, ConnectorRefusal, Endpoint, Refused
from scans.probes.contract import Gate
from scans.probes.dns import wire
from scans.probes.dns.loop import Loop, resolve
from scans.probes.dns.transport import LARGEST_MESSAGE, Tcp, random_id, udp_socket
from scans.probes.ipv6_log import Ipv6Peer
from scans.probes.pacing import AddressPacer

SCAN_TYPE = "dns"
_MAX_TURNS = 192  # booked or in use; each needs a socket
_MAX_BURST = 48  # turns that are booked at one address at once
_GATHER = 0.02  # seconds for which requests are collected into one call of the gate


class NameServer(NamedTuple):
    host: str
    address: str


class _QueryQueues:
    """Holds queries back, by address, until the pacer has a turn for them."""

    def __init__(self, loop: Loop, pacer: AddressPacer) -> None:
        self._loop = loop
        self._pacer = pacer
        self._waiting: dict[str, deque[Future[None]]] = {}  # by address
        self._taken = 0
        self._scheduled = False

    async def take_turn(self, address: str, urgent: bool = False) -> None:
        """Waits for a turn at the address. Call `end_turn` after using it."""
        turn: Future[None] = Future()
        queue = self._waiting.setdefault(address, deque())
        if urgent:
            queue.appendleft(turn)
        else:
            queue.append(turn)
        self._schedule_booking()
        await turn

    def end_turn(self) -> None:
        self._taken -= 1

    def _schedule_booking(self) -> None:
        if not self._scheduled:
            self._scheduled = True
            self._loop.call_blocking_later(_GATHER, self._book)

    def _book(self) -> None:
        self._scheduled = False
        wanted: list[str] = []
        for address, queue in self._waiting.items():
            room = _MAX_TURNS - self._taken - len(wanted)
            wanted += [address] * min(len(queue), self._pacer.allowance(address), _MAX_BURST, room)
        self._taken += len(wanted)
        for booking in self._pacer.book(wanted):
            queue = self._waiting.pop(booking.address)
            self._loop.call_later(booking.seconds_left, resolve, queue.popleft(), None)
            if queue:
                self._waiting[booking.address] = queue  # now last, for fairness
        if self._waiting:
            self._schedule_booking()


class DirectClient:
    """Asks name servers themselves, and not through the resolver."""

    def __init__(self, loop: Loop, tcp: Tcp, connector: Connector, gate: Gate) -> None:
        self._loop = loop
        self._tcp = tcp
        self._connector = connector
        self._queues = _QueryQueues(loop, AddressPacer(gate))
        self._refusal = cache(partial(connector.refusal, SCAN_TYPE))
        self.heard_at = 0.0  # the last reply from any server

    def refusal(self, server: NameServer) -> ConnectorRefusal | None:
        return self._refusal(server.host, server.address, 53)

    async def ask(
        self,
        server: NameServer,
        form: wire.QueryTemplate,
        question: bytes,
        waits: Sequence[float],
        urgent: bool = False,
    ) -> wire.DnsReply | None:
        """Sends a query once for each wait, and gives the reply, if any. Raises Refused.

        An urgent one goes first among ours at that address.
        """
        if refusal := self.refusal(server):
            raise Refused(refusal)
        endpoint = self._connector.locate(server.address, 53)
        reply = None
        for wait in waits:
            await self._queues.take_turn(server.address, urgent)
            try:
                reply = await self._over_udp(endpoint, form, question, wait)
            finally:
                self._queues.end_turn()
            if reply:
                self.heard_at = time.monotonic()
                if ":" in server.address:
                    self._connector.ipv6_log.note_answer(Ipv6Peer(SCAN_TYPE, server.host, server.address, 53))
                break
        if reply and reply.truncated:
            return await self.ask_over_tcp(server, form, question)
        return reply

    async def ask_over_tcp(self, server: NameServer, form: wire.QueryTemplate, question: bytes) -> wire.DnsReply | None:
        """Sends a query once, and gives the reply, if any. Raises Refused."""
        if refusal := self.refusal(server):
            raise Refused(refusal)
        await self.wait_for_turn(server.address)
        return await self._tcp.ask(self._connector.locate(server.address, 53), form, question)

    async def wait_for_turn(self, address: str, urgent: bool = False) -> None:
        """Waits until one connection may be made to the address."""
        await self._queues.take_turn(address, urgent)
        self._queues.end_turn()

    async def handshake(self, peer: Ipv6Peer) -> None:
        """Opens a TCP connection and closes it again. The connector notes whether that worked."""
        await self.wait_for_turn(peer.address, urgent=True)
        with suppress(OSError, Refused):
            await self._tcp.on_thread(lambda: self._connector.open(*peer, max_bytes=0).close())

    async def _over_udp(
        self, endpoint: Endpoint, form: wire.QueryTemplate, question: bytes, wait: float
    ) -> wire.DnsReply | None:
        # A socket of its own gives the query a random port, and reports a closed port at once.
        if not (sock := udp_socket(endpoint)):
            return None
        query_id = random_id()
        arrival: Future[wire.DnsReply | None] = Future()

        def receive() -> None:
            try:
                packet = sock.recv(LARGEST_MESSAGE)
            except BlockingIOError:
                return
            except OSError:
                resolve(arrival, None)
                return
            if wire.is_reply(packet, query_id, question):
                resolve(arrival, wire.DnsReply(packet, question))

        self._loop.watch(sock, receive)
        self._loop.call_later(wait, resolve, arrival, None)
        try:
            sock.send(form.packet(query_id, question))
            return await arrival
        except OSError:
            return None
        finally:
            self._loop.discard(sock)
