"""`frontier serve`: a node that runs until it is signalled."""

import asyncio
import gc
import signal
import ssl
import sys
from pathlib import Path

from frontier.protocol import join_address
from frontier.service.server import LOOPBACK, CannotListen, FrontierServer, Tls


def read_tls(certificate: Path | None, key: Path | None, client_ca: Path | None) -> Tls | None:
    if certificate is None or key is None:
        return None
    try:
        tls = Tls(certificate.read_bytes(), key.read_bytes(), client_ca.read_bytes() if client_ca else None)
    except OSError as error:
        raise CannotListen(f"cannot read {error.filename}: {error.strerror}") from None
    # gRPC would only say that it cannot bind.
    check = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        check.load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise CannotListen(f"{certificate} and {key} are not a PEM certificate and its unencrypted key") from None
    try:
        if client_ca:
            check.load_verify_locations(client_ca)
    except ssl.SSLError:
        raise CannotListen(f"{client_ca} holds no PEM certificate") from None
    return tls


def serve(host: str, port: int, tls: Tls | None, advertise: str) -> None:
    node = FrontierServer(host, port, tls, advertise)
    mutual = bool(tls and tls.client_ca)

    def listening() -> None:
        security = "TLS" if tls else "plain text"
        manner = "mutual TLS" if mutual else security
        print(f"URL Frontier listening on {join_address(host, node.port)} ({manner})", file=sys.stderr, flush=True)
        if host not in LOOPBACK and not mutual:
            warning = "Anyone who can reach this port can read and delete its crawls. --tls-client-ca prevents that."
            print(warning, file=sys.stderr, flush=True)

    async def run() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await node.serve(stop, listening)

    # A batch makes many short-lived objects and no cycles; looking for cycles at the usual rate takes a third of a put.
    gc.freeze()
    gc.set_threshold(100_000)
    asyncio.run(run())
