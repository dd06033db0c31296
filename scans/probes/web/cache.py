"""Caches what one scan learns about a site and another can use: redirect targets' responses, and declared delays."""

import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import msgspec

from scans.probes.contract import Shared, SharedEntry
from scans.probes.web.journal import Request, Response
from scans.probes.web.urls import ROBOTS_PATH, split

FAILURE_SECONDS = 1800

CrawlDelays = dict[str, float | None]  # by origin; None if its robots.txt declares none


def _bucket(url: str) -> str:
    """Gives the name to store a response under. A bucket is read whole, and a parking host has a page per domain."""
    parts = split(url)
    if parts.target in ("/", ROBOTS_PATH):
        return parts.host
    return f"{_digest(url)[:16]}.{parts.host}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:40]


@lru_cache(maxsize=4096)
def _key(url: str, cookie: str, dead_address: str = "") -> str:
    return "reply " + _digest(f"{url} {dead_address} {cookie}")


def _has_expired(response: Response) -> bool:
    exchange = response.attempt.exchange
    failed = exchange.status is None or exchange.status >= 500 or exchange.status == 429 or bool(exchange.error)
    return failed and time.time() - exchange.at > FAILURE_SECONDS


class ResponseCache:
    """Serves one call of the probe. It reads and writes the store that all workers share in bulk."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._fresh: dict[str, Response] = {}  # from this call
        self._loaded: dict[str, bytes] = {}
        self._loaded_buckets: set[str] = set()
        self._unsaved: dict[str, SharedEntry] = {}  # by key

    def load(self, requests: Iterable[Request], again: bool = False) -> None:
        """Reads what the store has for these requests. Each bucket is read once, unless `again` is set."""
        buckets = {_bucket(request.url) for request in requests if request.shareable}
        if not again:
            buckets -= self._loaded_buckets
        if buckets:
            self._loaded_buckets |= buckets
            self._loaded |= self._shared.recall(buckets)

    def find(self, request: Request) -> Response | None:
        """Gives a response to the request, or a failure to connect to its address, marked as shared."""
        reply_key = _key(request.url, request.cookie)
        failure_key = _key(request.url, request.cookie, request.address)
        response = self._fresh.get(reply_key) or self._fresh.get(failure_key)
        if not response and request.shareable:
            response = self._decode(reply_key) or self._decode(failure_key)
        if not response:
            return None
        exchange = replace(response.attempt.exchange, shared=True)
        attempt = msgspec.structs.replace(response.attempt, exchange=exchange)
        return Response(attempt, response.body, response.certificates)

    def _decode(self, key: str) -> Response | None:
        with suppress(KeyError, msgspec.DecodeError):
            response = msgspec.msgpack.decode(self._loaded[key], type=Response)
            if not _has_expired(response):
                return response
            del self._loaded[key]
        return None

    def add(self, response: Response, persist: bool) -> None:
        """Keeps a response for this call and, with `persist`, for all workers."""
        attempt = response.attempt
        url = attempt.exchange.url
        dead_address = "" if attempt.sent else attempt.exchange.address
        key = _key(url, attempt.cookie, dead_address)
        self._fresh[key] = response
        if persist:
            self._unsaved[key] = SharedEntry(_bucket(url), key, msgspec.msgpack.encode(response))

    def find_delays(self, sites: list[str]) -> dict[str, CrawlDelays]:
        """Gives, by site, the Crawl-delays that any scan has lately read."""
        stored = self._shared.recall(sites) if sites else {}
        delays = {}
        for site in sites:
            if value := stored.get(f"delays {site}"):
                delays[site] = msgspec.msgpack.decode(value, type=CrawlDelays)
        return delays

    def add_delays(self, site: str, delays: CrawlDelays) -> None:
        key = f"delays {site}"
        self._unsaved[key] = SharedEntry(site, key, msgspec.msgpack.encode(delays))

    def save(self) -> None:
        entries = list(self._unsaved.values())
        self._unsaved.clear()
        if entries:
            self._shared.remember(entries)
