"""Makes one request, on a thread of the pool, and turns whatever happens into a record."""

import hashlib
import time
from dataclasses import dataclass, field, replace
from datetime import UTC
from email.utils import parsedate_to_datetime

from OpenSSL import SSL

from scans.probes.contract import Document, ProbeContext
from scans.probes.stream import TlsError, describe, kind_of
from scans.probes.text import from_wire
from scans.probes.tls import TlsSession
from scans.probes.web import cookies, refresh, robots, wire
from scans.probes.web.connection import HttpConnection
from scans.probes.web.facts import Exchange
from scans.probes.web.journal import Attempt, Priority, Request, Response
from scans.probes.web.resumption import SessionKey, sessions
from scans.probes.web.urls import ROBOTS_PATH, BadUrl, Url, normalise, split

MAX_BODY = 4 * 1024 * 1024
MAX_RETRY_AFTER = 86400

_MAX_HEADER_VALUE = 2000
_MAX_HEADER_TEXT = 16384
_ALWAYS_KEPT = (b"content-type", b"location", b"refresh", b"server", b"strict-transport-security", b"x-robots-tag")


@dataclass(slots=True)
class Transfer:
    """A request on its way. The downloader fills it in, and reads it again when the thread is done."""

    request: Request
    keep_alive: bool = False
    connection: HttpConnection | None = None  # in: one to use again. Out: one that may be
    known_tls: TlsSession | None = None  # of an earlier connection to this origin
    tls: TlsSession | None = None  # of this connection
    certificates: dict[str, bytes] = field(default_factory=dict)
    connecting_since: float | None = None
    ended_at: float | None = None  # None if the server was not reached

    def disconnect(self) -> None:
        if self.connection:
            self.connection.close()
            self.connection = None


def _headers(message: wire.HttpMessage) -> tuple[tuple[str, str], ...]:
    kept, size = [], 0
    for name, value in message.fields:
        size += len(name) + min(len(value), _MAX_HEADER_VALUE) + 4
        if size <= _MAX_HEADER_TEXT:
            kept.append((name.decode(), from_wire(value, _MAX_HEADER_VALUE)))
    if size > _MAX_HEADER_TEXT:
        missing = set(_ALWAYS_KEPT) & message.first.keys() - {name.lower().encode() for name, _ in kept}
        kept += [(name.decode(), from_wire(message.first[name], _MAX_HEADER_VALUE)) for name in sorted(missing)]
    return tuple(kept)


def retry_after(value: str, now: float, longest: float = MAX_RETRY_AFTER) -> float:
    """Gives the seconds that a Retry-After header asks for."""
    try:
        if value.isdigit():
            return min(int(value), longest)
        moment = parsedate_to_datetime(value)
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now
        return min(max(0.0, seconds), longest)
    except (ValueError, OverflowError):
        return 0


def _response(transfer: Transfer, at: float, seconds: float, message: wire.HttpMessage) -> Response:
    """Records a reply, with what the walk needs to know of it: where it leads, its rules, or its body's digest."""
    request = transfer.request
    url, status, body = request.url, message.status, message.body
    exchange = Exchange(
        url,
        request.address,
        at,
        status,
        _headers(message),
        size=len(body),
        truncated=message.capped,
        seconds=seconds,
        error=message.error,
        error_kind=message.error_kind,
        tls=transfer.tls,
    )
    attempt = Attempt(exchange, cookie=request.cookie)
    if status in wire.REDIRECTS and (location := message.first.get(b"location")):
        try:
            attempt.location = normalise(location.decode(errors="surrogateescape"), url)
        except BadUrl as error:
            attempt.bad_location = str(error)
    elif split(url).target == ROBOTS_PATH:
        attempt.rules = robots.our_rules(body, bool(message.error)) if status < 300 else ""
    else:
        attempt.digest = hashlib.sha256(body).hexdigest()
        if request.priority != Priority.ASSET:
            attempt.refresh = refresh.target_of(Document(url, status, exchange.headers, body))
    if attempt.leads_on:
        attempt.set_cookies = cookies.set_by(message.fields)
    if status in (429, 503):
        attempt.pause = retry_after(exchange.header("retry-after"), time.time())
    return Response(attempt, body if attempt.digest else b"", transfer.certificates)


def _failed_exchange(url: str, address: str, at: float, started: float, error: OSError) -> Exchange:
    return Exchange(
        url,
        address,
        at,
        seconds=round(time.monotonic() - started, 3),
        connected=False,
        not_http=isinstance(error, wire.NotHttp),
        error=describe(error),
        error_kind=kind_of(error),
    )


def _session_key(request: Request, tls: TlsSession | None) -> SessionKey | None:
    """Only the requests for assets resume sessions. All that labels rest on comes from full handshakes."""
    if not tls or request.priority != Priority.ASSET:
        return None
    return SessionKey(split(request.url).origin, request.address, tls.chain)


def _connect(context: ProbeContext, transfer: Transfer, url: Url, session: SSL.Session | None) -> HttpConnection:
    """Opens a connection unless the transfer has one, and judges its certificates. Raises OSError."""
    if not transfer.connection:
        transfer.connecting_since = time.monotonic()
        transfer.connection = HttpConnection(context.connector, url, transfer.request.address)
        transfer.connecting_since = None
    if url.scheme == "https":
        handshake = transfer.connection.handshake or transfer.connection.start_tls(session)
        transfer.certificates = handshake.certificates()
        known = transfer.known_tls
        seen = (handshake.version, handshake.cipher, tuple(transfer.certificates))
        is_unchanged = known and (known.version, known.cipher, known.chain) == seen
        transfer.tls = known if is_unchanged else context.trust.judge(handshake, url.host)
    return transfer.connection


def perform(context: ProbeContext, transfer: Transfer) -> Response | None:
    """Makes the request. Gives None if it is still to be made, since a kept connection or session was of no use."""
    request = transfer.request
    url = split(request.url)
    max_body = robots.MAX_BYTES if url.target == ROBOTS_PATH else MAX_BODY
    at = round(time.time(), 3)
    started = time.monotonic()
    if transfer.connection and not transfer.connection.reuse():
        transfer.disconnect()
    reused = transfer.connection is not None
    key = None if reused else _session_key(request, transfer.known_tls)
    session = sessions.take(key) if key else None
    sent = False
    try:
        connection = _connect(context, transfer, url, session)
        sent = True
        message = connection.get(url, context.user_agent, max_body, transfer.keep_alive, request.cookie)
    except OSError as error:
        connected = transfer.connection is not None
        transfer.disconnect()
        transfer.ended_at = time.monotonic() if connected else None
        failed_to_resume = session and connected and not sent
        if failed_to_resume or (reused and isinstance(error, wire.Silence | ConnectionError | TlsError)):
            return None
        exchange = _failed_exchange(request.url, request.address, at, started, error)
        exchange = replace(exchange, connected=connected, tls=transfer.tls)
        return Response(Attempt(exchange, sent=sent, cookie=request.cookie), b"", transfer.certificates)
    if not (transfer.keep_alive and message.reusable):
        if (key := _session_key(request, transfer.tls)) and (session := connection.save_session()):
            sessions.put(key, session)
        transfer.disconnect()
    transfer.ended_at = time.monotonic()
    return _response(transfer, at, round(transfer.ended_at - started, 3), message)


def check_port(context: ProbeContext, url: str, address: str) -> Response | None:
    """Connects and hangs up, to learn early that a port is dead. Gives the failure, or None if the port is open."""
    at = round(time.time(), 3)
    started = time.monotonic()
    try:
        HttpConnection(context.connector, split(url), address).close()
    except OSError as error:
        return Response(Attempt(_failed_exchange(url, address, at, started, error), sent=False))
    return None
