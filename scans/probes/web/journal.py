"""All that one domain's scan has learnt so far, which a waiting scan carries to its next round.

It is saved in pieces, by how often they change: a small state in every round, the notes when they differ, and each
attempt and body once.
"""

import zlib
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

import msgspec
from msgspec import Struct, field

from scans.probes.connector import ConnectorRefusal
from scans.probes.contract import Document
from scans.probes.pacing import SavedBooking
from scans.probes.parts import NOTES, Parts
from scans.probes.tls import TlsSession
from scans.probes.web.budget import Budget
from scans.probes.web.facts import Asset, Exchange, Route
from scans.probes.web.sampling import SamplePage
from scans.probes.web.urls import split

_LOG = "log"  # the part's name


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


class LogEntry(Struct, array_like=True):
    attempts: list[Attempt]
    assets: list[Asset]


class Log(Struct, array_like=True):
    """Sums up the entries that earlier rounds have put among the parts, so that they seldom need to be read."""

    entries: int = 0
    attempts: int = 0
    assets: int = 0
    has_failures: bool = False  # an attempt that was not sent
    urls: set[int] = field(default_factory=set)  # checksums

    def may_hold(self, url: str) -> bool:
        return zlib.crc32(url.encode()) in self.urls

    def append(self, parts: Parts, entry: LogEntry) -> None:
        parts.write(_LOG, _encoder.encode(entry), self.entries)
        self.entries += 1
        self.attempts += len(entry.attempts)
        self.assets += len(entry.assets)
        self.has_failures |= not all(attempt.sent for attempt in entry.attempts)
        self.urls.update(zlib.crc32(attempt.exchange.url.encode()) for attempt in entry.attempts)

    def read(self, parts: Parts) -> LogEntry:
        """Gives all entries as one."""
        pieces = parts.read(_LOG) if self.entries else {}
        entries = [_entries.decode(data) for number, data in sorted(pieces.items()) if number < self.entries]
        attempts = [attempt for entry in entries for attempt in entry.attempts]
        return LogEntry(attempts, [asset for entry in entries for asset in entry.assets])


class Journal(Struct, array_like=True, dict=True):
    budget: Budget = field(default_factory=Budget)
    booking: SavedBooking | None = None  # for the next request
    recent: list[Attempt] = []  # the attempts that are not in the log
    hosts: dict[str, tuple[str, ...] | None] = {}  # None: the lookup failed
    robots: dict[str, Robots] = {}
    routes: dict[str, Route] = {}  # by the URL that they start from
    deferred: dict[str, str] = {}  # by URL, the reason
    sites: dict[str, SiteNotes] = {}
    refusals: list[ConnectorRefusal] = []
    packed: dict[str, bytes] = {}  # compressed bodies by digest, where there are no parts to keep them
    certificates: list[str] = []  # already handed over
    assets_from: int | None = None  # the number of attempts before the first for an asset
    asset_queue: list[str] = []
    icons: list[str] = []
    recent_assets: list[Asset] = []
    assets_over_limit: int = 0
    samples: dict[str, SamplePage] = {}  # by group, the page that stands for those that need not be fetched
    untrusted_chains: dict[str, tuple[bytes, ...]] = {}  # DER, by the leaf's fingerprint
    lost_ipv6: bool = False  # this machine did, during the scan
    gave_evidence: bool = False  # the interim result of an urgent scan
    assets_since: float = 0  # Unix time at which the pages were handed over and the assets' turn came
    sessions: dict[str, TlsSession] = {}  # the latest in the log, by origin and address
    kept: list[str] = []  # the digests of the bodies that are among the parts

    def __post_init__(self) -> None:
        self.parts: Parts | None = None
        self.log = Log()
        self.bodies: dict[str, bytes] = {}
        self.new_samples: dict[str, SamplePage] = {}  # by group, until they have been shared
        self._earlier: LogEntry | None = None

    def _logged(self) -> LogEntry:
        """Reads what earlier rounds have logged. A round that only fetches an asset does without."""
        if self._earlier is None:
            self._earlier = self.log.read(self.parts) if self.parts else LogEntry([], [])
        return self._earlier

    @property
    def attempts(self) -> list[Attempt]:
        return self._logged().attempts + self.recent

    @property
    def attempt_count(self) -> int:
        return self.log.attempts + len(self.recent)

    @property
    def assets(self) -> list[Asset]:
        return self._logged().assets + self.recent_assets

    @property
    def asset_count(self) -> int:
        return self.log.assets + len(self.recent_assets)

    def record(self, attempt: Attempt, body: bytes) -> None:
        self.recent.append(attempt)
        if attempt.digest and attempt.digest not in self.packed and attempt.digest not in self.kept:
            self.bodies[attempt.digest] = body

    def replies_to(self, url: str) -> list[Attempt]:
        attempts = self.attempts if self.log.may_hold(url) else self.recent
        return [attempt for attempt in attempts if attempt.sent and attempt.exchange.url == url]

    def last_reply(self, url: str) -> Attempt:
        return self.replies_to(url)[-1]

    def reply_to(self, url: str, cookie: str) -> Attempt | None:
        """Gives the reply that spares us this request. Only a URL that led on is asked again with other cookies."""
        replies = self.replies_to(url)
        for attempt in replies:
            if attempt.cookie == cookie:
                return attempt
        return replies[-1] if replies and not replies[-1].leads_on else None

    def tls_of(self, origin: str, address: str) -> TlsSession | None:
        """Gives the latest TLS session with that origin at that address."""
        return (self.sessions | _sessions(self.recent)).get(f"{origin} {address}")

    def notes(self, site: str) -> SiteNotes:
        return self.sites.get(site) or self.sites.setdefault(site, SiteNotes())

    def failure_at(self, url: str, address: str) -> Exchange | None:
        """Gives the earlier failure that makes it pointless to dial this address for this URL."""
        wanted = split(url)
        for attempt in self.attempts if self.log.has_failures else self.recent:
            if not attempt.sent and attempt.exchange.address == address:
                tried = split(attempt.exchange.url)
                if tried.origin == wanted.origin or (tried.port == wanted.port and not attempt.exchange.connected):
                    return attempt.exchange
        return None

    def document(self, url: str) -> Document | None:
        """Gives the reply to this URL, if its body is at hand."""
        replies = self.replies_to(url)
        if not replies or (body := self._body(replies[-1].digest)) is None:
            return None
        reply = replies[-1].exchange
        return Document(url, reply.status or 0, reply.headers, body, reply.address, reply.at, bool(reply.error))

    def _body(self, digest: str) -> bytes | None:
        if digest not in self.bodies:
            if digest in self.packed:
                self.bodies[digest] = zlib.decompress(self.packed[digest])
            elif self.parts and digest in self.kept and (body := self.parts.body(digest)) is not None:
                self.bodies[digest] = body
        return self.bodies.get(digest)

    def save(self) -> bytes:
        """Gives the state to go on from. Without parts, that is the whole journal."""
        new_bodies = self.bodies.keys() - self.packed.keys() - set(self.kept)
        if not self.parts:
            self.packed |= {digest: zlib.compress(self.bodies[digest], 1) for digest in new_bodies}
            return _encoder.encode(self)
        for digest in new_bodies:
            self.parts.keep_body(digest, self.bodies[digest])
            self.kept.append(digest)
        if self.recent or self.recent_assets:
            self.sessions |= _sessions(self.recent)
            self.log.append(self.parts, LogEntry(self.recent, self.recent_assets))
            self.recent, self.recent_assets, self._earlier = [], [], None
        notes = _encoder.encode(msgspec.structs.replace(self, budget=Budget(), booking=None, sites={}))
        if notes != self.parts.read(NOTES).get(0):
            self.parts.write(NOTES, notes)
        return _encoder.encode(_Head(self.budget, self.booking, self.sites, self.log))


class _Head(Struct):
    """What changes in every round. It is the state of a journal that has the rest in parts."""

    budget: Budget
    booking: SavedBooking | None
    sites: dict[str, SiteNotes]
    log: Log


_encoder = msgspec.msgpack.Encoder()
_journals = msgspec.msgpack.Decoder(Journal)
_heads = msgspec.msgpack.Decoder(_Head)
_entries = msgspec.msgpack.Decoder(LogEntry)


def _sessions(attempts: list[Attempt]) -> dict[str, TlsSession]:
    exchanges = (attempt.exchange for attempt in attempts)
    return {f"{split(each.url).origin} {each.address}": each.tls for each in exchanges if each.tls}


def _decode(state: bytes, parts: Parts | None) -> Journal:
    if parts:
        with suppress(msgspec.DecodeError):
            head = _heads.decode(state)
            journal = _journals.decode(parts.read(NOTES).get(0, b""))
            journal.budget, journal.booking, journal.sites, journal.log = msgspec.structs.astuple(head)
            return journal
    return _journals.decode(state)


def load(state: bytes | None, parts: Parts | None = None) -> Journal:
    """Decodes a saved state. One that cannot be read, such as another version's, starts the scan again."""
    try:
        journal = _decode(state, parts) if state else Journal()
    except msgspec.DecodeError:
        journal = Journal()
    journal.parts = parts
    return journal
