from http.client import HTTPConnection

import pytest

from demo.practice import Misbehaviour, PracticeDomain, Raw, Reply, addresses
from scans.probes.stream import TlsError, TooLarge
from scans.probes.tls import Trust, shake_hands


def test_pages_are_served_and_logged_over_one_connection(practice):
    pages = {"/": Reply("x" * 2500, chunked=True), "/a.css": "p{}", "/echo": lambda request: request.user_agent}
    practice.add(PracticeDomain("a.test", pages=pages, canonical="http://www.a.test"))
    client = HTTPConnection(*practice.address_map[addresses.WEB, 80])

    def get(path, host="www.a.test"):
        client.request("GET", path, headers={"Host": host, "User-Agent": "me"})
        reply = client.getresponse()
        return reply.status, reply.getheader("Location") or reply.getheader("Content-Type"), reply.read()

    assert get("/") == (200, "text/html", b"x" * 2500)
    assert get("/a.css?v=1") == (200, "text/css", b"p{}")
    assert get("/echo")[2] == b"me"
    assert get("/robots.txt")[0] == 404
    assert get("/x", "a.test") == (301, "http://www.a.test/x", b"")
    client.close()
    assert len(practice.connections) == 1
    assert practice.requests[1].url == "http://www.a.test/a.css?v=1"
    assert all(request.started_at <= request.ended_at for request in practice.requests)


@pytest.mark.parametrize(
    ("kind", "verdict"),
    [
        *((kind, kind) for kind in ("valid", "expired", "self_signed", "wrong_name", "untrusted")),
        ("expiring", "valid"),
        ("future", "not_yet_valid"),
        ("no_chain", "untrusted"),
    ],
)
def test_each_kind_of_certificate(practice, kind, verdict):
    practice.add(PracticeDomain("xn--caf-dma.test", cert=kind))
    host = "www.xn--caf-dma.test"
    with practice.connector(10).open("web", host, addresses.WEB_V6, 443, 9999) as stream:
        assert Trust(practice.ca_bundle).judge(shake_hands(stream, host), host).verdict == verdict


def test_no_certificate_and_closed_ports(practice):
    practice.add(PracticeDomain("a.test", cert=None))
    with practice.connector(10).open("web", "a.test", addresses.WEB, 443, 9999) as stream, pytest.raises(TlsError):
        shake_hands(stream, "a.test")
    for address in (addresses.HTTP_ONLY, addresses.CLOSED):
        with pytest.raises(ConnectionRefusedError):
            practice.connector().open("web", "a.test", address, 443, 9999)


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (Misbehaviour.HANG, TimeoutError),
        (Misbehaviour.DRIP, TimeoutError),
        (Misbehaviour.ENDLESS, TooLarge),
        (Misbehaviour.RESET, ConnectionResetError),
    ],
)
def test_misbehaviour(practice, fault, error):
    practice.add(PracticeDomain("a.test", pages={"/": fault}))
    with practice.connector(0.3 if error is TimeoutError else 10).open("web", "", addresses.WEB, 80, 99999) as stream:
        stream.sendall(b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n")
        with pytest.raises(error):
            stream.readall()


def test_raw_bytes_are_sent_as_they_are(practice):
    practice.add(PracticeDomain("a.test", pages={"*": Raw(b"not HTTP")}))
    with practice.connector(10).open("web", "", addresses.WEB, 80, 99) as stream:
        stream.sendall(b"GET /any HTTP/1.1\r\nHost: a.test\r\n\r\n")
        assert stream.readall() == b"not HTTP"
