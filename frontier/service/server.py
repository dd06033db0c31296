"""One node: the listener, the table of RPCs, and the heartbeat that lets nodes list each other."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import grpc
from django.db import Error

from frontier.protocol import MAX_MESSAGE_BYTES, SERVICE, join_address
from frontier.protocol import urlfrontier_pb2 as wire
from frontier.queues import nodes
from frontier.service import calls, puts
from frontier.service.database import Database, first_line

logger = logging.getLogger(__name__)

GRACE_SECONDS = 2
LOOPBACK = ("127.0.0.1", "::1", "localhost")
Context = grpc.aio.ServicerContext[Any, Any]
_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.so_reuseport", 0),  # else a second server on the port would silently get half the clients
]


class CannotListen(Exception):
    pass


@dataclass(frozen=True)
class Tls:
    """The server's TLS files, as PEM. With `client_ca`, a client needs a certificate that it signed."""

    certificate: bytes
    key: bytes
    client_ca: bytes | None = None


class FrontierServer:
    def __init__(self, host: str, port: int, tls: Tls | None = None, advertise: str = "") -> None:
        self.host = host
        self.port = port
        self.tls = tls
        self.address = advertise
        self.database = Database()
        self.stopping = False

    async def serve(self, stop: asyncio.Event, listening: Callable[[], object]) -> None:
        server = grpc.aio.server(options=_OPTIONS)
        try:
            self._bind(server)
            server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, self._handlers())])
            await self.database.run(nodes.heartbeat, self.address)
            await server.start()
            listening()
            await self._beat_until(stop)
            self.stopping = True
            await server.stop(GRACE_SECONDS)
            with suppress(Error):
                await self.database.run(nodes.sign_off, self.address)
        finally:
            await asyncio.to_thread(self.database.close)

    def _bind(self, server: grpc.aio.Server) -> None:
        address = join_address(self.host, self.port)
        try:
            if tls := self.tls:
                mutual = tls.client_ca is not None
                credentials = grpc.ssl_server_credentials([(tls.key, tls.certificate)], tls.client_ca, mutual)
                self.port = server.add_secure_port(address, credentials)
            else:
                self.port = server.add_insecure_port(address)
        except RuntimeError:
            raise CannotListen(f"cannot listen on {address}: the port is taken, or the address is not ours") from None
        name = socket.gethostname() if self.host in ("0.0.0.0", "::") else self.host
        self.address = self.address or join_address("localhost" if name in LOOPBACK else name, self.port)

    async def _beat_until(self, stop: asyncio.Event) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), nodes.HEARTBEAT_SECONDS)
                return
            try:
                for name, level in (await self.database.run(nodes.heartbeat, self.address)).items():
                    calls.apply_log_level(name, level)
            except Error as error:
                logger.error("the heartbeat failed: %r", first_line(error))

    def _handlers(self) -> dict[str, Any]:
        functions: dict[str, Callable[[Any], Any]] = {
            "ListNodes": partial(calls.list_nodes, address=self.address),
            "ListCrawls": calls.list_crawls,
            "DeleteCrawl": calls.delete_crawl,
            "ListQueues": calls.list_queues,
            "GetURLs": calls.get_urls,
            "GetStats": calls.get_stats,
            "DeleteQueue": calls.delete_queue,
            "BlockQueueUntil": calls.block_queue_until,
            "SetActive": calls.set_active,
            "GetActive": calls.get_active,
            "SetDelay": calls.set_delay,
            "SetLogLevel": partial(calls.set_log_level, address=self.address),
            "SetCrawlLimit": calls.set_crawl_limit,
            "GetURLStatus": calls.get_url_status,
            "ListURLs": calls.list_urls,
            "CountURLs": calls.count_urls,
            "PurgeURLs": calls.purge_urls,
        }
        # These two decode for themselves, because gRPC would end the stream at a message that it cannot decode.
        handlers: dict[str, Any] = {
            "PutURLs": self._writing(puts.answer_items, puts.UNACKED_ITEMS),
            "PutDiscovered": self._writing(puts.answer_batches, puts.UNACKED_BATCHES),
        }
        for name, function in functions.items():
            method = wire.DESCRIPTOR.services_by_name["URLFrontier"].methods_by_name[name]
            decode = getattr(wire, method.input_type.name).FromString
            make_handler = self._streaming if method.server_streaming else self._unary
            handlers[name] = make_handler(name, function, decode)
        return handlers

    def _unary(self, name: str, function: Callable[[Any], Any], decode: Callable[[bytes], Any]) -> Any:
        async def handle(request: Any, context: Context) -> Any:
            async with _reporting(name, context):
                return (await self.database.run(function, request)).SerializeToString()

        return grpc.unary_unary_rpc_method_handler(handle, decode)

    def _streaming(self, name: str, function: Callable[[Any], Iterator[Any]], decode: Callable[[bytes], Any]) -> Any:
        async def handle(request: Any, context: Context) -> None:
            slices = ([message.SerializeToString() for message in part] for part in function(request))
            async with _reporting(name, context):
                while (messages := await self.database.run(next, slices, None)) is not None:
                    for message in messages:
                        await context.write(message)

        return grpc.unary_stream_rpc_method_handler(handle, decode)

    def _writing(self, answer: Callable[[list[bytes], puts.Store], list[bytes]], window: int) -> Any:
        async def answer_group(messages: list[bytes]) -> list[bytes]:
            if not self.stopping:
                try:
                    return await self.database.run(answer, messages, puts.store)
                except Error as error:
                    logger.error("the database cannot be reached: %r", first_line(error))
            return answer(messages, puts.fail)

        async def handle(messages: AsyncIterator[bytes], context: Context) -> None:
            await context.send_initial_metadata(())
            await puts.acknowledge(messages, window, answer_group, context.write)

        return grpc.stream_stream_rpc_method_handler(handle)


@asynccontextmanager
async def _reporting(name: str, context: Context) -> AsyncIterator[None]:
    logger.debug("%s from %s", name, context.peer())
    try:
        yield
    except calls.Refusal as refusal:
        await context.abort(refusal.code, str(refusal))
    except Error as error:
        logger.error("%s failed: %r", name, first_line(error))
        await context.abort(grpc.StatusCode.UNAVAILABLE, "the frontier's database failed; try again")
