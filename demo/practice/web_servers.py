"""HTTP/1.1 servers, with and without TLS, that serve each domain's declared pages."""

import mimetypes
import ssl
import time
from collections.abc import Mapping
from http.client import responses

from demo.practice.authority import Authority
from demo.practice.domains import Headers, Misbehaviour, PracticeDomain, Raw, Reply, Response, html, redirect
from demo.practice.logs import WebRequest
from demo.practice.network import Peer
from demo.practice.zones import ancestry

_NOT_FOUND = Reply(html("404 Not Found"), 404, content_type="text/html")
_NO_SUCH_SITE = PracticeDomain("default.hosting.test", pages={})
_CHUNK = 1000


def _read_request(peer: Peer) -> WebRequest | None:
    words = peer.read_line().decode("latin-1").rstrip("\r\n").split(" ")
    if len(words) != 3:
        return None
    started_at = time.time()
    headers = {}
    while line := peer.read_line().strip():
        name, _, value = line.decode("latin-1").partition(":")
        headers[name.lower()] = value.strip()
    host = headers.get("host", "").lower()
    return WebRequest(started_at, peer.address, "https" if peer.tls else "http", words[0], host, words[1], headers)


def _response(domain: PracticeDomain, request: WebRequest) -> Response:
    if domain.canonical and domain.canonical != f"{request.scheme}://{request.host}":
        return redirect(domain.canonical + request.path, 301)
    keys = request.url, request.path, request.path.partition("?")[0], "*"
    resource = next((domain.pages[key] for key in keys if key in domain.pages), _NOT_FOUND)
    return resource(request) if callable(resource) else resource


def _encode(reply: Reply, request: WebRequest, common: Headers) -> bytes:
    body = reply.body.encode() if isinstance(reply.body, str) else reply.body
    kind = reply.content_type
    if kind is None:
        suffix = request.path.partition("?")[0].rpartition(".")[2]
        kind = mimetypes.types_map.get(f".{suffix}", "text/html")
    length = ("Transfer-Encoding", "chunked") if reply.chunked else ("Content-Length", str(len(body)))
    own = {name.lower() for name, _ in reply.headers}
    usual = [*common, *([("Content-Type", kind)] if kind else []), length]
    headers = [*(header for header in usual if header[0].lower() not in own), *reply.headers]
    lines = [f"HTTP/1.1 {reply.status} {responses.get(reply.status, '')}", *map(": ".join, headers), "", ""]
    if reply.chunked:
        chunks = [*(body[start : start + _CHUNK] for start in range(0, len(body), _CHUNK)), b""]
        body = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks)
    return "\r\n".join(lines).encode() + (b"" if request.method == "HEAD" else body)


def _misbehave(peer: Peer, fault: Misbehaviour) -> None:
    if fault in (Misbehaviour.DRIP, Misbehaviour.ENDLESS):
        head = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nConnection: close\r\n\r\n"
        peer.send(f"{head}<!doctype html><title>{fault.name.lower()}</title><p>".encode())
    peer.misbehave(fault, b"and so on ")


class WebServers:
    def __init__(self, authority: Authority, domains: Mapping[str, PracticeDomain]) -> None:
        self.requests: list[WebRequest] = []
        self._authority = authority
        self._domains = domains

    def serve(self, peer: Peer) -> None:
        if peer.port == 443:
            peer.start_tls(self._certificate)
        while request := _read_request(peer):
            self.requests.append(request)
            try:
                if not self._answer(peer, request):
                    return
            finally:
                request.ended_at = request.ended_at or time.time()

    def _answer(self, peer: Peer, request: WebRequest) -> bool:
        """Gives whether the connection stays open."""
        domain = self._domain(request.host)
        response = _response(domain, request)
        if isinstance(response, Misbehaviour):
            _misbehave(peer, response)
            return False
        if isinstance(response, Raw):
            data, stays_open = response.data, False
        else:
            reply = response if isinstance(response, Reply) else Reply(response)
            time.sleep(reply.delay)
            stays_open = request.headers.get("connection") != "close" and ("Connection", "close") not in reply.headers
            data = _encode(reply, request, domain.headers if stays_open else [*domain.headers, ("Connection", "close")])
        request.ended_at = time.time()
        peer.send(data)
        return stays_open

    def _domain(self, host: str) -> PracticeDomain:
        return next((self._domains[name] for name in ancestry(host) if name in self._domains), _NO_SUCH_SITE)

    def _certificate(self, host: str) -> ssl.SSLContext | None:
        domain = self._domain(host)
        return self._authority.context(domain.cert, (domain.name, f"*.{domain.name}")) if domain.cert else None
