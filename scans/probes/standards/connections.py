"""Connections to web servers that carry no request. Each is vetted by the connector, and keeps the address rate."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from OpenSSL import SSL

from scans.probes.connector import Connector, Refused
from scans.probes.dns.direct import DirectClient
from scans.probes.stream import Declined, ErrorKind, describe, kind_of
from scans.probes.tls import Handshake, shake_hands
from scans.probes.web.connection import PROTOCOL

_THREADS = 64
_HANDSHAKE_SHARE = 0.5  # of the timeout


@dataclass(frozen=True, slots=True)
class Connection:
    """How one connection went."""

    connected: bool = False
    handshake: Handshake | None = None
    error: str = ""
    error_kind: ErrorKind | None = None
    declined: bool = False  # by the other side itself, which shows that our packets got there


class Connections:
    def __init__(self, connector: Connector, direct: DirectClient) -> None:
        self._connector = connector
        self._direct = direct
        self._threads = ThreadPoolExecutor(_THREADS, "standards")
        self._free_threads = asyncio.Semaphore(_THREADS)  # so that no booked turn passes in the pool's queue

    async def open(self, host: str, address: str, port: int, newest: int = SSL.TLS1_3_VERSION) -> Connection | None:
        """Connects, shakes hands if the port is 443, and hangs up. Gives None for a place that we may not contact."""
        if self._connector.refusal(PROTOCOL, host, address, port):
            return None
        async with self._free_threads:
            await self._direct.wait_for_turn(address)
            return await asyncio.wrap_future(self._threads.submit(self._open, host, address, port, newest))

    def _open(self, host: str, address: str, port: int, newest: int) -> Connection | None:
        connected = False
        try:
            with self._connector.open(PROTOCOL, host, address, port, max_bytes=0) as stream:
                connected = True
                stream.renew(self._connector.timeout * _HANDSHAKE_SHARE)
                return Connection(True, shake_hands(stream, host, newest) if port == 443 else None)
        except Refused:
            return None
        except OSError as error:
            return Connection(connected, None, describe(error), kind_of(error), isinstance(error, Declined))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
