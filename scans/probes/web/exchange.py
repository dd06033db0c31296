"""Makes one request, on a thread of the pool, and turns whatever happens into a record."""

import hashlib
import time
from dataclasses import dataclass, field
from datetime import UTC
from email.utils import parsedate_to_datetime

from scans.probes.contract import Document, ProbeContext
from scans.probes.stream import TlsError, describe, kind_of
from scans.probes.text import from_wire
from scans.probes.tls import TlsSession
from scans.probes.web import cookies, refresh, robots, wire
from scans.probes.web.adapter import ConnectionAdapter, prepare
from scans.probes.web.facts import Exchange
from scans.probes.web.journal import Attempt, Priority, Request, Response
from scans.probes.web.urls import ROBOTS_PATH, BadUrl, normalise, split

MAX_BODY = 4 * 1024 * 1024
MAX_RETRY_AFTER = 86400

_MAX_HEADER_VALUE = 2000
_MAX_HEADER_TEXT = 16384
_ALWAYS_KEPT = (b"content-type", b"location", b"refresh", b"server", b"strict-transport-security", b"x-robots-tag")


@dataclass(slots=True)
class Trip:
    """A request on its way. The coordinator fills it in, and reads it again when the thread is done."""

    fetch: Request
    keep_alive: bool = False
    adapter: ConnectionAdapter | None = None  # in: a connection to use again. Out: one that may be
    known_tls: TlsSession | None = None  # of an earlier connection to this origin
    sessions: dict[str, bytes] = field(default_factory=dict)  # the journal's
    dialling_since: float | None = None
    ended_at: float | None = None  # None if the server was not reached
    certificates: dict[str, bytes] = field(default_factory=dict)

    def hang_up(self) -> None:
        if self.adapter:
            self.adapter.close()
            self.adapter = None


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


def retry_after(value: str, now: float) -> float:
    """The seconds that a Retry-After header asks for."""
    try:
        if value.isdigit():
            return min(int(value), MAX_RETRY_AFTER)
        moment = parsedate_to_datetime(value)
        return min(max(0.0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now), MAX_RETRY_AFTER)
    except (ValueError, OverflowError):
        return 0


def _parcel(trip: Trip, at: float, seconds: float, tls: TlsSession | None, message: wire.HttpMessage) -> Response:
    url, status, body = trip.fetch.url, message.status, message.body
    exchange = Exchange(
        url,
        trip.fetch.address,
        at,
        status,
        _headers(message),
        size=len(body),
        truncated=message.capped,
        seconds=seconds,
        error=message.error,
        error_kind=message.error_kind,
        tls=tls,
    )
    attempt = Attempt(exchange, cookie=trip.fetch.cookie)
    if status in wire.REDIRECTS and (location := message.first.get(b"location")):
        try:
            attempt.location = normalise(location.decode(errors="surrogateescape"), url)
        except BadUrl as error:
            attempt.bad_location = str(error)
    elif split(url).target == ROBOTS_PATH:
        attempt.rules = robots.our_rules(body, bool(message.error)) if status < 300 else ""
    else:
        attempt.digest = hashlib.sha256(body).hexdigest()
        if trip.fetch.priority != Priority.ASSET:
            attempt.refresh = refresh.target_of(Document(url, status, exchange.headers, body))
    if attempt.leads_on:
        attempt.set_cookies = cookies.set_by(message.fields)
    if status in (429, 503):
        attempt.pause = retry_after(exchange.header("retry-after"), time.time())
    return Response(attempt, body if attempt.digest else b"", trip.certificates)


def make_trip(context: ProbeContext, trip: Trip) -> Response | None:
    """None: a connection or a TLS session could not be used again, so the request is still to be made."""
    url, address = split(trip.fetch.url), trip.fetch.address
    at, started = round(time.time(), 3), time.monotonic()
    if trip.adapter and not trip.adapter.resume():
        trip.hang_up()
    reused, sent, tls = trip.adapter is not None, False, None
    place = f"{url.origin} {address}"
    session = trip.sessions.pop(place, b"") if trip.known_tls else b""
    try:
        if not trip.adapter:
            trip.dialling_since = started
            trip.adapter = ConnectionAdapter(context.connector, url, address)
            trip.dialling_since = None
        if url.scheme == "https":
            handshake = trip.adapter.handshake or trip.adapter.secure(session)
            trip.certificates, tls = handshake.certificates(), trip.known_tls
            seen = (handshake.version, handshake.cipher, tuple(trip.certificates))
            if handshake.chain and (not tls or (tls.version, tls.cipher, tls.chain) != seen):
                tls = context.trust.judge(handshake, url.host)
        sent = True
        trip.adapter.max_body = robots.MAX_BYTES if url.target == ROBOTS_PATH else MAX_BODY
        request = prepare(trip.fetch.url, context.user_agent, trip.keep_alive, trip.fetch.cookie)
        message = trip.adapter.send(request).message
    except OSError as error:
        connected = trip.adapter is not None
        trip.hang_up()
        trip.ended_at = time.monotonic() if connected else None
        if reused and isinstance(error, wire.Silence | ConnectionError | TlsError):
            return None
        if session and connected and not sent:  # it may be the resumption that this server cannot take
            return None
        exchange = Exchange(
            trip.fetch.url,
            address,
            at,
            seconds=round(time.monotonic() - started, 3),
            connected=connected,
            not_http=isinstance(error, wire.NotHttp),
            error=describe(error),
            error_kind=kind_of(error),
            tls=tls,
        )
        return Response(Attempt(exchange, sent=sent, cookie=trip.fetch.cookie), b"", trip.certificates)
    if not (trip.keep_alive and message.reusable):
        if tls:
            trip.sessions[place] = trip.adapter.saved_session()
        trip.hang_up()
    trip.ended_at = time.monotonic()
    return _parcel(trip, at, round(trip.ended_at - started, 3), tls, message)


def knock(context: ProbeContext, url: str, address: str) -> Response | None:
    """Connect and hang up, to learn early that a port is dead. None if it is not."""
    at, started = round(time.time(), 3), time.monotonic()
    try:
        ConnectionAdapter(context.connector, split(url), address).close()
    except OSError as error:
        seconds = round(time.monotonic() - started, 3)
        exchange = Exchange(
            url, address, at, seconds=seconds, connected=False, error=describe(error), error_kind=kind_of(error)
        )
        return Response(Attempt(exchange, sent=False))
    return None
