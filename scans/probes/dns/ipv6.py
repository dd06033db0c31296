"""Finds out whether our own IPv6 works, so that its loss is not held against a domain."""

import time
from asyncio import Future, Task, sleep
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from scans.probes.connector import Connector
from scans.probes.dns import wire
from scans.probes.dns.direct import SCAN_TYPE, DirectClient, NameServer
from scans.probes.dns.loop import Loop
from scans.probes.dns.transport import patience
from scans.probes.ipv6_log import Ipv6Peer

_CONTROL_SERVERS = 3  # of the servers that answered lately
_GATHER = 0.05  # seconds: failures come in bursts, and one check serves them all
_POLL = 0.02
_DOWN_MEMORY = 10  # seconds for which a loss is believed, unless something answers


def is_known_down(connector: Connector) -> bool:
    log = connector.ipv6_log
    return log.answered_at < log.found_down_at and time.monotonic() - log.found_down_at < _DOWN_MEMORY


class Ipv6Check:
    """Tests our IPv6. `servers_above` gives some IPv6 servers of the zones above a domain."""

    def __init__(
        self,
        loop: Loop,
        direct: DirectClient,
        connector: Connector,
        servers_above: Callable[[str], Coroutine[Any, None, Sequence[NameServer]]],
    ) -> None:
        self._loop = loop
        self._direct = direct
        self._connector = connector
        self._servers_above = servers_above
        self._wait = patience(connector) * 0.2
        self._next_check: Task[bool] | None = None

    def works(self, domain: str) -> Future[bool]:
        """Says whether some server answers over IPv6 after this call. A route alone shows nothing."""
        if not self._next_check:
            self._next_check = self._loop.spawn(self._check(domain))
        return self._next_check

    async def _check(self, domain: str) -> bool:
        await sleep(_GATHER)
        self._next_check = None
        if not self._connector.ipv6 or is_known_down(self._connector):
            return False
        log = self._connector.ipv6_log
        started = time.monotonic()
        controls = [Ipv6Peer(SCAN_TYPE, *server, 53) for server in await self._servers_above(domain)]
        controls += [peer for peer in log.recent_peers() if not self._connector.refusal(*peer)][:_CONTROL_SERVERS]
        waits: list[Future[None]] = [self._loop.spawn(self._call(peer)) for peer in dict.fromkeys(controls)]
        if not waits:  # the batch's other exchanges may still show it
            waits.append(self._loop.spawn(sleep(self._wait)))
        while log.answered_at < started:
            if all(each.done() for each in waits):
                log.found_down_at = time.monotonic()
                return False
            await sleep(_POLL)
        return True

    async def _call(self, peer: Ipv6Peer) -> None:
        """Contacts a server. Any answer goes into the log, even a refusal to serve the question."""
        server = NameServer(peer.host, peer.address)
        if peer.port != 53:
            await self._direct.handshake(peer)
        elif not self._direct.refusal(server):
            question = wire.question_for(wire.ROOT, wire.SOA)
            waits = [self._wait, self._wait / 2, self._wait / 2, self._wait / 2]
            await self._direct.ask(server, wire.DIRECT, question, waits, urgent=True)
