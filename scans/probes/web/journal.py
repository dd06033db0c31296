"""All that one domain's scan has learnt so far. It is the state that a waiting scan carries to its next round."""

import zlib
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

import msgspec
from msgspec import Struct, field

from scans.probes.connector import ConnectorRefusal
from scans.probes.contract import Document
from scans.probes.pacing import SavedBooking
from scans.probes.web.budget import Budget
from scans.probes.web.facts import Asset, Exchange, Route
from scans.probes.web.sampling import SamplePage
from scans.probes.web.urls import split


class Priority(IntEnum):
    """Who goes first at a busy site or address."""

    MAIN = 0  # the main page and reported pages
    OTHER = 1  # the other start URLs, and issuers' certificates
    ASSET = 2


class Request(NamedTuple):
    """A walk's need for one request. Policy and robots.txt have allowed it; the gate has yet to."""

    url: str
    address: str
    site: str
    shareable: bool  # a reply that another scan got will do
    cookie: str = ""
    priority: Priority = Priority.MAIN
    sample_group: str = ""  # a sample of this group will do


class Lookup(NamedTuple):
    """A walk's need for a host's addresses."""

    host: str


class Attempt(Struct, array_like=True):
    exchange: Exchange
    sent: bool = True  # False: the connection or its handshake failed, and another address may be tried
    location: str = ""
    bad_location: str = ""  # why the redirect cannot be followed
    rules: str = ""  # of a robots.txt
    digest: str = ""  # SHA-256 of the body, if that is kept
    pause: float = 0  # Retry-After
    refresh: str = ""  # where the page sends a browser within seconds
    cookie: str = ""  # that was sent
    set_cookies: tuple[str, ...] = ()  # kept only if it leads on

    @property
    def leads_on(self) -> bool:
        return bool(self.location or self.refresh)


class Response(Struct, array_like=True):
    """An attempt, with the bulky things that it brought."""

    attempt: Attempt
    body: bytes = b""
    certificates: dict[str, bytes] = {}


class Robots(Struct, array_like=True):
    """What an origin's robots.txt came to. Unless `route` ends in a reply, it may keep us from the origin."""

    route: Route
    rules: str = ""
    bars: bool = False
    for_assets: bool = False


class SiteNotes(Struct, array_like=True):
    delays: dict[str, float | None] = {}  # by origin: the Crawl-delay of each robots.txt that was read
    ended_at: float = 0  # Unix time, of our last request
    paused_until: float = 0


class Journal(Struct, array_like=True, dict=True):
    budget: Budget = field(default_factory=Budget)
    booking: SavedBooking | None = None  # for the next request
    attempts: list[Attempt] = []
    hosts: dict[str, tuple[str, ...] | None] = {}  # None: the lookup failed
    robots: dict[str, Robots] = {}
    routes: dict[str, Route] = {}  # by the URL that they start from
    deferred: dict[str, str] = {}  # by URL, the reason
    sites: dict[str, SiteNotes] = {}
    refusals: list[ConnectorRefusal] = []
    packed: dict[str, bytes] = {}  # bodies from earlier rounds, compressed, by digest
    certificates: set[str] = field(default_factory=set)  # already handed over
    assets_from: int | None = None  # the number of attempts before the first for an asset
    asset_queue: list[str] = []
    icons: list[str] = []
    assets: list[Asset] = []
    assets_over_limit: int = 0
    samples: dict[str, SamplePage] = {}  # by group, the page that stands for those that need not be fetched
    untrusted_chains: dict[str, tuple[bytes, ...]] = {}  # DER, by the leaf's fingerprint
    lost_ipv6: bool = False  # this machine did, during the scan
    gave_evidence: bool = False  # the interim result of an urgent scan
    assets_since: float = 0  # Unix time at which the pages were handed over and the assets' turn came

    def __post_init__(self) -> None:
        self.replies = {attempt.exchange.url: attempt for attempt in self.attempts if attempt.sent}
        self.bodies: dict[str, bytes] = {}
        self.new_samples: dict[str, SamplePage] = {}  # by group, until they have been shared

    def record(self, attempt: Attempt, body: bytes) -> None:
        self.attempts.append(attempt)
        if attempt.sent:
            self.replies[attempt.exchange.url] = attempt
        if attempt.digest and attempt.digest not in self.packed:
            self.bodies[attempt.digest] = body

    def reply_to(self, url: str, cookie: str) -> Attempt | None:
        """Gives the reply that spares us this request. Only a URL that led on is asked again with other cookies."""
        if not (latest := self.replies.get(url)):
            return None
        for attempt in self.attempts:
            if attempt.sent and attempt.cookie == cookie and attempt.exchange.url == url:
                return attempt
        return None if latest.leads_on else latest

    def notes(self, site: str) -> SiteNotes:
        return self.sites.get(site) or self.sites.setdefault(site, SiteNotes())

    def failure_at(self, url: str, address: str) -> Exchange | None:
        """Gives the earlier failure that makes it pointless to dial this address for this URL."""
        wanted = split(url)
        for attempt in self.attempts:
            if not attempt.sent and attempt.exchange.address == address:
                tried = split(attempt.exchange.url)
                if tried.origin == wanted.origin or (tried.port == wanted.port and not attempt.exchange.connected):
                    return attempt.exchange
        return None

    def document(self, url: str) -> Document | None:
        """Gives the reply to this URL, if its body is at hand."""
        attempt = self.replies.get(url)
        if not attempt or not (attempt.digest in self.bodies or attempt.digest in self.packed):
            return None
        if attempt.digest not in self.bodies:
            self.bodies[attempt.digest] = zlib.decompress(self.packed[attempt.digest])
        reply, body = attempt.exchange, self.bodies[attempt.digest]
        return Document(url, reply.status or 0, reply.headers, body, reply.address, reply.at, bool(reply.error))

    def save(self) -> bytes:
        for digest in self.bodies.keys() - self.packed.keys():
            self.packed[digest] = zlib.compress(self.bodies[digest], 1)
        return _encoder.encode(self)


_encoder = msgspec.msgpack.Encoder()
_decoder = msgspec.msgpack.Decoder(Journal)


def load(state: bytes | None) -> Journal:
    """Decodes a saved state. One that cannot be read, such as another version's, starts the scan again."""
    with suppress(msgspec.DecodeError):
        if state:
            return _decoder.decode(state)
    return Journal()
