"""Finds the oldest version of TLS that a web server accepts."""

from asyncio import Lock
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from OpenSSL import SSL

from scans.probes.standards.connections import Connections
from scans.probes.standards.facts import OldestTls
from scans.probes.standards.sharing import SharedTests
from scans.probes.tls import client_context

CURRENT = ("TLSv1.2", "TLSv1.3")

_TEST = "oldest TLS"
_SAMPLE_SIZE = 2  # names that must agree before they stand for an address
_SAID_NO = ("tls", "reset")  # some servers hang up where others send an alert
_FLIGHTS = 4


@cache
def speaks_old_tls() -> bool:
    """Can this OpenSSL finish a TLS 1.0 handshake, in memory? If not, its failure would look like a server's no."""
    key = rsa.generate_private_key(65537, 2048)
    now = datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=test")
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now).sign(key, hashes.SHA256())
    with suppress(SSL.Error):
        context = SSL.Context(SSL.TLS_SERVER_METHOD)
        context.set_min_proto_version(SSL.TLS1_VERSION)
        context.set_cipher_list(b"ALL:@SECLEVEL=0")
        context.use_privatekey(key)
        context.use_certificate(certificate)
        client, server = SSL.Connection(client_context(SSL.TLS1_VERSION)), SSL.Connection(context)
        client.set_connect_state()
        server.set_accept_state()
        for sender, receiver in [(client, server), (server, client)] * _FLIGHTS:
            try:
                sender.do_handshake()
            except SSL.WantReadError:
                receiver.bio_write(sender.bio_read(65536))
            else:
                return True
    return False


class TlsVersionTests:
    """Lets two names speak for an address that refuses old versions to both.

    A CDN sets the versions for each customer. So a site is found to accept an old one only under its own name.
    """

    def __init__(self, connections: Connections, shared: SharedTests) -> None:
        self._connections = connections
        self._shared = shared
        self._locks: dict[str, Lock] = defaultdict(Lock)
        self._undecided: dict[str, int] = defaultdict(int)  # by address

    async def run(self, host: str, address: str) -> OldestTls:
        """Tests a place where a handshake has just worked."""
        async with self._locks[address]:
            sample = self._shared.find(_TEST, address, list[str]) or []
            if self._undecided[address] >= _SAMPLE_SIZE:
                return OldestTls(host, address, None)
            if len(sample) < _SAMPLE_SIZE:
                if version := await self._oldest(host, address):
                    self._shared.add(_TEST, address, [*sample, version])
                else:
                    self._undecided[address] += 1
                return OldestTls(host, address, version)
        if len(set(sample)) == 1 and sample[0] in CURRENT:
            return OldestTls(host, address, sample[0], shared=True)
        return OldestTls(host, address, await self._oldest(host, address))

    async def _oldest(self, host: str, address: str) -> str | None:
        if not speaks_old_tls():
            return None
        for newest in (SSL.TLS1_1_VERSION, SSL.TLS1_2_VERSION, SSL.TLS1_3_VERSION):
            version = await self._agreed(host, address, newest)
            if version == "TLSv1.1":
                return await self._agreed(host, address, SSL.TLS1_VERSION) or version
            if version != "":
                return version
        return None

    async def _agreed(self, host: str, address: str, newest: int) -> str | None:
        """Gives the version that the server chose, "" if it took none of those offered, or None with no answer."""
        tried = await self._connections.open(host, address, 443, newest)
        if tried and tried.handshake:
            return tried.handshake.version
        return "" if tried and tried.connected and tried.error_kind in _SAID_NO else None
