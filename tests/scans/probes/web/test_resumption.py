import socket
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from demo.practice.authority import Authority
from scans.probes.stream import Stream
from scans.probes.tls import Trust
from scans.probes.web import resumption, transfer
from scans.probes.web.journal import Priority, Request
from scans.probes.web.resumption import SessionCache, SessionKey


class Site:
    """Stands in for the connector, and answers each connection as a TLS server that hands out tickets."""

    timeout = 30

    def __init__(self, folder, pool):
        self.authority = Authority(folder)
        self.server = self.authority.context("valid", ("a.test",))
        self.hangs_up = False
        self._pool = pool
        self._context = SimpleNamespace(connector=self, trust=Trust(str(self.authority.bundle)), user_agent="crawler")
        self._known = None

    def open(self, *_, max_bytes):
        ours, theirs = socket.socketpair()
        self._resumed = self._pool.submit(self._answer, theirs)
        return Stream(ours, time.monotonic() + self.timeout, max_bytes)

    def _answer(self, sock):
        if self.hangs_up:
            return sock.close()
        with self.server.wrap_socket(sock, server_side=True) as connection:
            connection.recv(9999)
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
            return connection.session_reused

    def get(self, priority):
        """Gives the exchange, or None if the request is still to be made, and whether it resumed a session."""
        request = Request("https://a.test/x", "192.0.2.1", "a.test", shareable=False, priority=priority)
        response = transfer.perform(self._context, transfer.Transfer(request, known_tls=self._known))
        exchange = response and response.attempt.exchange
        self._known = (exchange and exchange.tls) or self._known
        return exchange, self._resumed.result()


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "sessions", SessionCache())
    with ThreadPoolExecutor(1) as pool:
        yield Site(tmp_path, pool)


def test_only_assets_resume_and_they_record_the_same(site):
    results = [site.get(priority) for priority in (Priority.OTHER, *[Priority.ASSET] * 3, Priority.OTHER)]
    assert [resumed for _, resumed in results] == [False, False, True, True, False]
    ((status, tls),) = {(exchange.status, exchange.tls) for exchange, _ in results}
    assert (status, tls.verdict, len(tls.chain)) == (200, "valid", 2)


def test_a_session_is_not_offered_once_a_page_has_shown_another_certificate(site, tmp_path):
    site.get(Priority.ASSET)
    site.authority.context("expired", ("a.test",))
    site.server.load_cert_chain(tmp_path / "server.pem")  # the server keeps the key of its tickets
    assert site.get(Priority.OTHER)[0].tls.verdict == "expired"
    exchange, resumed = site.get(Priority.ASSET)
    assert (exchange.tls.verdict, resumed) == ("expired", False)


def test_a_failure_to_resume_is_not_held_against_the_site(site):
    site.get(Priority.ASSET)
    site.hangs_up = True
    assert site.get(Priority.ASSET)[0] is None
    assert site.get(Priority.ASSET)[0].error_kind == "tls"


def test_a_full_cache_keeps_its_sessions_until_they_expire(monkeypatch):
    monkeypatch.setattr(resumption, "MAX_SESSIONS", 1)
    first, second = (SessionKey(origin, "192.0.2.1", ()) for origin in ("https://a.test", "https://b.test"))
    cache = SessionCache()
    cache.put(first, "kept")
    cache.put(second, "turned away")
    assert (cache.take(second), cache.take(first), cache.take(first)) == (None, "kept", None)
    monkeypatch.setattr(resumption, "_LIFETIME", -1)
    cache.put(first, "expired")
    assert cache.take(first) is None
