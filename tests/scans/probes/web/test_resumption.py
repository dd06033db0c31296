import http.server
import ssl
import threading

import pytest

from demo.practice import PracticeDomain, addresses
from demo.practice.authority import Authority
from scans.probes import resumption
from scans.probes.stream import TlsError
from tests.scans.probes.web.scanning import scan


@pytest.fixture(params=[ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def resumed(request, practice, tmp_path):
    """Puts a server that issues tickets behind a.test. Gives, for each request, whether its session was resumed."""
    log = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            log.append(self.connection.session_reused)
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n")

    context = Authority(tmp_path).context("expired", ("a.test",))
    context.maximum_version = request.param
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        practice.add(PracticeDomain("a.test", addresses=[addresses.CLOSED], www=False))
        practice.address_map[addresses.CLOSED, 443] = server.server_address
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield log
        server.shutdown()


def test_a_later_round_resumes_the_session_and_keeps_its_verdict(resumed, practice_context):
    final = scan(practice_context, delay=0.1).web.final
    assert resumed == [False, True]
    assert (final.status, final.tls.verdict, len(final.tls.chain)) == (200, "expired", 2)


def test_a_failed_resumption_is_not_held_against_the_site(resumed, practice_context, monkeypatch):
    def refuse(connection, data):
        raise TlsError("TLS: handshake failure")

    monkeypatch.setattr(resumption, "offer", refuse)
    assert scan(practice_context, delay=0.1).web.final.status == 200
    assert resumed == [False, False]
