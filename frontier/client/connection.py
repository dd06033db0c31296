from argparse import Namespace
from pathlib import Path
from typing import Any, Self

import grpc

from frontier.client import Failure
from frontier.client.lines import printable
from frontier.protocol import SERVICE, join_address
from frontier.protocol import urlfrontier_pb2 as wire

CONNECT_SECONDS = 10
_OPTIONS = [
    ("grpc.max_receive_message_length", -1),  # a page of queues is as large as the user asks
    ("grpc.use_local_subchannel_pool", 1),  # else parallel streams would share one socket
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("SingleThreadedUnaryStream", 1),  # halves the cost of each message of a dump
]


class FrontierStub:
    """Calls a frontier's RPCs, each of which is an attribute: `frontier.GetActive(wire.Local())`."""

    def __init__(self, channel: grpc.Channel) -> None:
        self.channel = channel

    def __getattr__(self, name: str) -> Any:
        method = wire.DESCRIPTOR.services_by_name["URLFrontier"].methods_by_name[name]
        kind = "_".join(
            "stream" if streams else "unary" for streams in (method.client_streaming, method.server_streaming)
        )
        request, response = getattr(wire, method.input_type.name), getattr(wire, method.output_type.name)
        call = getattr(self.channel, kind)(f"/{SERVICE}/{name}", request.SerializeToString, response.FromString)
        setattr(self, name, call)
        return call

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.channel.close()


def connect(options: Namespace) -> FrontierStub:
    address = join_address(options.host or "localhost", options.port)
    files = (options.tls_trust_cert, options.tls_key, options.tls_cert)
    if options.tls or options.tls_server_name or any(files):
        name = [("grpc.ssl_target_name_override", options.tls_server_name)] if options.tls_server_name else []
        credentials = grpc.ssl_channel_credentials(*map(_read_pem, files))
        connection = FrontierStub(grpc.secure_channel(f"dns:///{address}", credentials, [*_OPTIONS, *name]))
    else:
        connection = FrontierStub(grpc.insecure_channel(f"dns:///{address}", _OPTIONS))
    try:
        connection.GetActive(wire.Local(local=True), timeout=CONNECT_SECONDS)
    except grpc.RpcError as error:
        if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
            connection.channel.close()
            cause = printable(error.details() or "").rpartition("last error: ")[2].removeprefix("UNKNOWN: ")
            raise Failure(f"Cannot connect to the Frontier at {address}: {cause}") from None
    return connection


def _read_pem(path: Path | None) -> bytes | None:
    if path is None:
        return None
    try:
        content = path.read_bytes()
    except OSError as error:
        raise Failure(f"Error while reading {path}: {error.strerror}") from None
    if b"-----BEGIN " not in content:
        raise Failure(f"Error while reading {path}: it is not in PEM form")
    return content


def describe(error: BaseException) -> str:
    if isinstance(error, grpc.RpcError):
        return f"{error.code().name}: {printable(error.details() or '')}"
    return getattr(error, "strerror", None) or str(error)
