"""Measures the CPU time that our order of TLS groups saves, since setting it takes a private binding of pyOpenSSL.

python -m benchmarks.tls_handshakes

The variants take turns against one server on loopback, whose thread is not counted.
"""

import argparse
import socket
import ssl
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from unittest.mock import patch

from OpenSSL import SSL

from demo.practice.authority import Authority
from scans.probes import tls
from scans.probes.connector import Connector, Endpoint
from scans.probes.policy import AddressPolicy

HOST = "a.test"


@contextmanager
def tls_server() -> Iterator[Endpoint]:
    def serve() -> None:
        with suppress(OSError):
            while True:
                with context.wrap_socket(listener.accept()[0], server_side=True) as connection:
                    connection.sendall(b"reply")

    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        context: ssl.SSLContext = Authority(Path(folder)).context("valid", (HOST,))
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()


def cpu_per_connection(server: Endpoint, count: int, default_groups: bool) -> float:
    """Gives the milliseconds of CPU time for a connection with its handshake."""
    tls.client_context.cache_clear()
    with patch.object(tls, "_prefer_cheap_key_exchange") if default_groups else nullcontext():
        tls.client_context(SSL.TLS1_3_VERSION)
    connector = Connector(AddressPolicy())
    started = time.thread_time()
    for _ in range(count):
        with connector.dial(server, 100) as stream:
            tls.shake_hands(stream, HOST)
            stream.receive()
    return (time.thread_time() - started) * 1000 / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--connections", type=int, default=100)
    options = parser.parse_args()
    plain, cheap = [], []
    with tls_server() as server:
        for _ in range(options.rounds):
            plain.append(cpu_per_connection(server, options.connections, default_groups=True))
            cheap.append(cpu_per_connection(server, options.connections, default_groups=False))
    for name, times in {"default groups": plain, "our groups": cheap}.items():
        ratio = statistics.median(times) / statistics.median(plain)
        print(f"{name}: {statistics.median(times):.2f} ms of CPU a connection, {ratio:.2f} of the first")


if __name__ == "__main__":
    main()
