"""The sockets under both the resolver's queries and the direct ones."""

import asyncio
import errno
import os
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from scans.probes.connector import Connector, Endpoint, Outage, family_of
from scans.probes.dns import wire

T = TypeVar("T")

LARGEST_MESSAGE = 65535
_OUR_FAULT = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)


def patience(connector: Connector) -> float:
    """Gives the seconds that one question may take over all its tries. Each wait is a share of this."""
    return min(connector.timeout, 8)


def random_id() -> bytes:
    return os.urandom(2)


def udp_socket(endpoint: Endpoint) -> socket.socket | None:
    """Opens a connected socket, so that the kernel drops packets from other sources. None if there is no route."""
    sock = None
    try:
        sock = socket.socket(family_of(endpoint[0]), socket.SOCK_DGRAM)
        sock.setblocking(False)
        sock.connect(endpoint)
    except OSError as error:
        if sock:
            sock.close()
        if error.errno in _OUR_FAULT:
            raise Outage(f"This machine cannot open a socket: {error.strerror}.") from error
        return None
    return sock


class Tcp:
    """Sends queries over TCP. They are rare, so each gets a thread and a blocking connection."""

    def __init__(self, connector: Connector) -> None:
        self._connector = connector
        self._threads = ThreadPoolExecutor(16, "dns-tcp")

    async def ask(self, endpoint: Endpoint, form: wire.QueryTemplate, question: bytes) -> wire.DnsReply | None:
        return await self.on_thread(lambda: self._exchange(endpoint, form, question))

    async def on_thread(self, blocking: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, blocking)

    def _exchange(self, endpoint: Endpoint, form: wire.QueryTemplate, question: bytes) -> wire.DnsReply | None:
        query_id = random_id()
        query = form.packet(query_id, question)
        received = b""
        try:
            with self._connector.dial(endpoint, LARGEST_MESSAGE + 2) as stream:
                stream.deadline = min(stream.deadline, time.monotonic() + patience(self._connector) / 2)
                stream.sendall(len(query).to_bytes(2) + query)
                while len(received) < 2 + int.from_bytes(received[:2]):
                    if not (chunk := stream.read(16384)):
                        return None
                    received += chunk
        except OSError:
            return None
        packet = received[2 : 2 + int.from_bytes(received[:2])]
        reply = wire.DnsReply(packet, question) if wire.is_reply(packet, query_id, question) else None
        return reply if reply and not reply.truncated else None

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
