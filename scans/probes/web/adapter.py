"""The transport for `requests`: one vetted connection, with pyOpenSSL, a total deadline and a byte cap.

There is no session around it, so no proxy setting, netrc file or cookie can reach a request.
"""

from typing import Any

from requests import PreparedRequest, Response
from requests.adapters import BaseAdapter
from requests.structures import CaseInsensitiveDict

from scans.probes.connector import Connector
from scans.probes.stream import Stream
from scans.probes.tls import Handshake, shake_hands
from scans.probes.web import codings, wire
from scans.probes.web.urls import Url, split

PROTOCOL = "web"


class WireResponse(Response):
    """Also has the reply as it was read: its raw header fields, and how its body ended."""

    def __init__(self, request: PreparedRequest, message: wire.HttpMessage) -> None:
        super().__init__()
        self.request, self.url, self.message = request, request.url or "", message
        self.status_code, self._content = message.status, message.body


def prepare(url: str, user_agent: str, keep_alive: bool, cookie: str = "") -> PreparedRequest:
    # PreparedRequest.prepare() would quote the URL again, and change the bytes that a redirect gave us.
    request = PreparedRequest()
    request.method, request.url = "GET", url
    request.headers = CaseInsensitiveDict(
        {
            "Host": split(url).authority,
            "User-Agent": " ".join(user_agent.split()),
            "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
            "Accept-Encoding": codings.ACCEPTED,
            "Connection": "keep-alive" if keep_alive else "close",
        }
    )
    if cookie:
        request.headers["Cookie"] = cookie
    return request


class ConnectionAdapter(BaseAdapter):
    """Talks to one origin at one address. Every method raises OSError when the other side fails."""

    def __init__(self, connector: Connector, origin: Url, address: str) -> None:
        super().__init__()
        self.origin = origin
        self.handshake: Handshake | None = None
        self.max_body = 0
        self._timeout = connector.timeout
        self._stream: Stream = connector.open(PROTOCOL, origin.host, address, origin.port, 0)

    def secure(self, session: bytes = b"") -> Handshake:
        self.handshake = shake_hands(self._stream, self.origin.host, session)
        return self.handshake

    def saved_session(self) -> bytes:
        return self._stream.saved_session()

    def resume(self) -> bool:
        """Start the deadline of another exchange, unless the server has hung up meanwhile."""
        self._stream.renew(self._timeout)
        return self._stream.is_quiet()

    def send(self, request: PreparedRequest, *args: Any, **options: Any) -> WireResponse:
        fields = "".join(f"{name}: {value!s}\r\n" for name, value in request.headers.items())
        head = f"{request.method} {split(request.url or '').target} HTTP/1.1\r\n{fields}\r\n"
        self._stream.allow(self.max_body + 2 * wire.MAX_HEAD)
        self._stream.sendall(head.encode())
        return WireResponse(request, wire.read_reply(self._stream, self.max_body))

    def close(self) -> None:
        self._stream.close()
