"""What one scan learns about a site and another can use: replies of redirect targets, and declared delays."""

import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import msgspec

from scans.probes.contract import Shared
from scans.probes.web.journal import Request, Response
from scans.probes.web.urls import ROBOTS_PATH, split

FAILURE_SECONDS = 1800

_Delays = dict[str, float | None]


def _shelf(url: str) -> str:
    """The name to file a reply under. A recall gives all of a name, and a parking host has a page for each domain."""
    parts = split(url)
    if parts.target in ("/", ROBOTS_PATH):
        return parts.host
    return f"{_digest(url)[:16]}.{parts.host}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:40]


@lru_cache(maxsize=4096)
def _key(url: str, cookie: str, dead_address: str = "") -> str:
    return "reply " + _digest(f"{url} {dead_address} {cookie}")


def _is_stale(response: Response) -> bool:
    reply = response.attempt.exchange
    failed = reply.status is None or reply.status >= 500 or reply.status == 429 or bool(reply.error)
    return failed and time.time() - reply.at > FAILURE_SECONDS


class ResponseCache:
    """Serves one call of the probe. Reads and writes the store in bulk."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self._fresh: dict[str, Response] = {}  # from this call
        self._recalled: dict[str, bytes] = {}
        self._shelves_seen: set[str] = set()
        self._unsaved: list[tuple[str, str, bytes]] = []

    def recall(self, fetches: Iterable[Request], again: bool = False) -> None:
        shelves = {_shelf(fetch.url) for fetch in fetches if fetch.shareable}
        if shelves := shelves if again else shelves - self._shelves_seen:
            self._shelves_seen |= shelves
            self._recalled |= self.shared.recall(shelves)

    def find(self, fetch: Request) -> Response | None:
        reply, dead_end = _key(fetch.url, fetch.cookie), _key(fetch.url, fetch.cookie, fetch.address)
        response = self._fresh.get(reply) or self._fresh.get(dead_end)
        if not response and fetch.shareable:
            response = self._stored(reply) or self._stored(dead_end)
        if not response:
            return None
        attempt = msgspec.structs.replace(response.attempt, exchange=replace(response.attempt.exchange, shared=True))
        return Response(attempt, response.body, response.certificates)

    def _stored(self, key: str) -> Response | None:
        with suppress(KeyError, msgspec.DecodeError):
            response = msgspec.msgpack.decode(self._recalled[key], type=Response)
            if not _is_stale(response):
                return response
            del self._recalled[key]
        return None

    def offer(self, response: Response, lasting: bool) -> None:
        attempt, url = response.attempt, response.attempt.exchange.url
        key = _key(url, attempt.cookie, "" if attempt.sent else attempt.exchange.address)
        self._fresh[key] = response
        if lasting:
            self._unsaved.append((_shelf(url), key, msgspec.msgpack.encode(response)))

    def delays(self, sites: list[str]) -> dict[str, _Delays]:
        """By site and origin, the Crawl-delay that any scan has lately read."""
        found = self.shared.recall(sites) if sites else {}
        keys = {site: f"delays {site}" for site in sites}
        return {site: msgspec.msgpack.decode(found[key], type=_Delays) for site, key in keys.items() if key in found}

    def offer_delays(self, site: str, delays: _Delays) -> None:
        self._unsaved.append((site, f"delays {site}", msgspec.msgpack.encode(delays)))

    def save(self) -> None:
        if self._unsaved:
            entries, self._unsaved = {entry[1]: entry for entry in self._unsaved}, []
            self.shared.remember(list(entries.values()))
