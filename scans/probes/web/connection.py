"""HTTP/1.1 on a vetted connection, and the connections that are kept open between requests."""

from collections.abc import Collection

from OpenSSL import SSL

from scans.probes.connector import Connector
from scans.probes.tls import Handshake, shake_hands
from scans.probes.web import codings, wire
from scans.probes.web.urls import Url

PROTOCOL = "web"

_MAX_IDLE = 200


class HttpConnection:
    """Talks to one origin at one address. Every method raises OSError when the other side fails."""

    def __init__(self, connector: Connector, url: Url, address: str) -> None:
        self.url = url  # the first that was asked for; all later ones have its origin
        self.address = address
        self.handshake: Handshake | None = None
        self._timeout = connector.timeout
        self._stream = connector.open(PROTOCOL, url.host, address, url.port, max_bytes=0)

    def start_tls(self, session: SSL.Session | None = None) -> Handshake:
        self.handshake = shake_hands(self._stream, self.url.host, session=session)
        return self.handshake

    def save_session(self) -> SSL.Session | None:
        return self._stream.save_session()

    def reuse(self) -> bool:
        """Starts the deadline of another exchange. Gives False if the server has hung up meanwhile."""
        self._stream.renew(self._timeout)
        return self._stream.is_quiet()

    def get(
        self, url: Url, user_agent: str, max_body: int, keep_alive: bool = False, cookie: str = ""
    ) -> wire.HttpMessage:
        """Sends a GET request and reads the reply."""
        headers = {
            "Host": url.authority,
            "User-Agent": " ".join(user_agent.split()),
            "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
            "Accept-Encoding": codings.ACCEPTED,
            "Connection": "keep-alive" if keep_alive else "close",
        }
        if cookie:
            headers["Cookie"] = cookie
        fields = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._stream.allow(max_body + 2 * wire.MAX_HEAD)
        self._stream.sendall(f"GET {url.target} HTTP/1.1\r\n{fields}\r\n".encode())
        return wire.read_reply(self._stream, max_body)

    def close(self) -> None:
        self._stream.close()


class IdleConnections:
    """Keeps connections open for the next request to the same origin and address."""

    def __init__(self) -> None:
        self._connections: dict[tuple[str, str], HttpConnection] = {}  # by origin and address, the oldest first

    def take(self, origin: str, address: str) -> HttpConnection | None:
        return self._connections.pop((origin, address), None)

    def put(self, connection: HttpConnection) -> None:
        self._connections[connection.url.origin, connection.address] = connection
        if len(self._connections) > _MAX_IDLE:
            oldest = next(iter(self._connections))
            self._connections.pop(oldest).close()

    def close_sites(self, sites: Collection[str]) -> None:
        for key, connection in list(self._connections.items()):
            if connection.url.site in sites:
                connection.close()
                del self._connections[key]

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()
        self._connections.clear()
