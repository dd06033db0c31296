"""Queries straight to other people's name servers: each packet is vetted, and waits its turn at the gate."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

from scans.probes.connector import Connector, Endpoint, Refusal, Refused
from scans.probes.contract import Gate
from scans.probes.dns import wire
from scans.probes.dns.loop import Future, Loop
from scans.probes.dns.transport import LARGEST_MESSAGE, Tcp, random_id, udp_socket
from scans.probes.ipv6_log import Ipv6Peer

SCAN_TYPE = "dns"
_MAX_TURNS = 192  # reserved or in use; each needs a socket
_MAX_RESERVATION = 48  # turns at one address
_AHEAD = 1.0  # seconds' worth of an address's turns to reserve at once
_GATHER = 0.02  # seconds for which requests are collected into one call of the gate


class NameServer(NamedTuple):
    host: str
    address: str


@dataclass(slots=True)
class _Line:
    """Those who wait for one address."""

    waiting: deque[Future[None]] = field(default_factory=deque)
    reservation: int = 2  # grows to fit the rate that the gate's answers show
    reserved_until: float = 0


class Turns:
    def __init__(self, loop: Loop, gate: Gate) -> None:
        self._loop = loop
        self._gate = gate
        self._lines: dict[str, _Line] = {}
        self._taken = 0
        self._scheduled = False

    def take(self, address: str, urgent: bool = False) -> Future[None]:
        turn: Future[None] = Future(self._loop)
        if address not in self._lines:
            self._lines[address] = _Line()
        line = self._lines[address].waiting
        line.insert(0 if urgent else len(line), turn)
        self._schedule()
        return turn

    def give_back(self) -> None:
        self._taken -= 1

    def _schedule(self) -> None:
        if not self._scheduled:
            self._scheduled = True
            self._loop.call_later(_GATHER, self._reserve)

    def _reserve(self) -> None:
        self._scheduled = False
        now, wanted = time.monotonic(), {}
        for address, line in self._lines.items():
            count = min(len(line.waiting), line.reservation, _MAX_TURNS - self._taken)
            if count and line.reserved_until <= now:
                wanted[address] = count
                self._taken += count
        for address, times in (self._gate.reserve(wanted) if wanted else {}).items():
            line = self._lines[address] = self._lines.pop(address)  # to the back, for fairness
            line.reserved_until = times[-1]
            if len(times) > 1:
                step = max((times[-1] - times[0]) / (len(times) - 1), _AHEAD / _MAX_RESERVATION)
                line.reservation = max(1, min(4 * line.reservation, int(_AHEAD / step)))
            for at in times:
                self._loop.call_later(at - time.monotonic(), line.waiting.popleft().resolve, None)
        if any(line.waiting for line in self._lines.values()):
            self._schedule()


class Direct:
    def __init__(self, loop: Loop, tcp: Tcp, connector: Connector, gate: Gate) -> None:
        self._loop = loop
        self._tcp = tcp
        self._connector = connector
        self._turns = Turns(loop, gate)
        self._refusal = cache(partial(connector.refusal, SCAN_TYPE))
        self.heard_at = 0.0  # the last reply from any server

    def refusal(self, server: NameServer) -> Refusal | None:
        return self._refusal(server.host, server.address, 53)

    async def ask(
        self,
        server: NameServer,
        form: wire.QueryTemplate,
        question: bytes,
        waits: Sequence[float],
        urgent: bool = False,
    ) -> wire.DnsReply | None:
        """One try for each wait. None if there was no reply. An urgent one is first in our own line. Raises Refused."""
        if refusal := self.refusal(server):
            raise Refused(refusal)
        endpoint = self._connector.locate(server.address, 53)
        reply = None
        for wait in waits:
            await self._turns.take(server.address, urgent)
            try:
                reply = await self._over_udp(endpoint, form, question, wait)
            finally:
                self._turns.give_back()
            if reply:
                self.heard_at = time.monotonic()
                if ":" in server.address:
                    self._connector.ipv6_log.note_answer(Ipv6Peer(SCAN_TYPE, *server, 53))
                break
        if reply and reply.truncated:
            await self._turns.take(server.address)
            self._turns.give_back()
            return await self._tcp.ask(endpoint, form, question)
        return reply

    async def handshake(self, peer: Ipv6Peer) -> None:
        """Opens a TCP connection and closes it again. The connector notes whether that worked."""
        await self._turns.take(peer.address, urgent=True)
        self._turns.give_back()
        with suppress(OSError, Refused):
            await self._tcp.on_thread(lambda: self._connector.open(*peer, max_bytes=0).close())

    async def _over_udp(
        self, endpoint: Endpoint, form: wire.QueryTemplate, question: bytes, wait: float
    ) -> wire.DnsReply | None:
        # A socket of its own gives the query a random port, and reports a closed port at once.
        if not (sock := udp_socket(endpoint)):
            return None
        query_id = random_id()
        arrival: Future[wire.DnsReply | None] = Future(self._loop)

        def receive() -> None:
            try:
                packet = sock.recv(LARGEST_MESSAGE)
            except BlockingIOError:
                return
            except OSError:
                arrival.resolve(None)
                return
            if wire.is_reply(packet, query_id, question):
                arrival.resolve(wire.DnsReply(packet, question))

        self._loop.watch(sock, receive)
        self._loop.call_later(wait, arrival.resolve, None)
        try:
            sock.send(form.packet(query_id, question))
            return await arrival
        except OSError:
            return None
        finally:
            self._loop.discard(sock)
