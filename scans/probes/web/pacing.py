"""The probe's dealings with the gate: holding sites, and booking turns at addresses."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import TypeVar

from scans.probes.connector import Outage
from scans.probes.contract import Gate, ProbeContext, Turn, Visit
from scans.probes.web.cache import ResponseCache
from scans.probes.web.journal import Priority, Request, SiteNotes

T = TypeVar("T")

BOOKING_SECONDS = 1.0  # how far ahead turns at an address are booked
_MIN_RETRY = 0.05
_NEARLY_IDLE = 0.1  # seconds
_GIVING_WAY = 5.0


@dataclass(slots=True)
class Site:
    name: str
    held: bool = False
    busy: bool = False
    free_at: float = 0  # time.monotonic(), as are the next two
    ended_at: float | None = None  # of the last request while we hold it
    paused_until: float = 0
    remembered: float | None = None  # the Crawl-delay that the gate knew
    read: dict[str, float | None] = field(default_factory=dict)  # by origin, in the scans of this call
    read_by_others: dict[str, float | None] = field(default_factory=dict)


class Sites:
    def __init__(self, context: ProbeContext, cache: ResponseCache, hold: float) -> None:
        self.context = context
        self.cache = cache
        self.hold = hold
        self._sites: dict[str, Site] = {}

    def __getitem__(self, name: str) -> Site:
        return self._sites.get(name) or self._sites.setdefault(name, Site(name))

    def crawl_delay(self, site: Site) -> float | None:
        delays = [delay for delay in (site.read_by_others | site.read).values() if delay is not None]
        # An earlier scan's delay holds until robots.txt is read again, unless it would keep us from ever reading it.
        if not site.read and site.remembered is not None and site.remembered <= self.context.time_budget / 4:
            delays.append(site.remembered)
        return max(delays, default=None)

    def delay(self, site: Site) -> float:
        declared = self.crawl_delay(site)
        return self.context.delay if declared is None else declared

    def learn(self, name: str, notes: SiteNotes) -> None:
        """Take in what one scan knows: a site's rest also counts from that scan's last request, on any worker."""
        site = self[name]
        site.read |= notes.delays
        if site.ended_at is not None:
            site.free_at = max(site.ended_at + self.delay(site), site.paused_until)
        elif notes.ended_at:
            rest = max(notes.ended_at + self.delay(site), notes.paused_until) - time.time()
            site.free_at = max(site.free_at, time.monotonic() + rest)

    def claim(self, sites: list[Site]) -> None:
        if not sites:
            return
        turns = self.context.gate.claim([site.name for site in sites], self.context.delay, self.hold)
        now = time.monotonic()
        for site in sites:
            turn = turns[site.name]
            site.held, site.remembered = turn.granted, turn.crawl_delay
            if not turn.granted:
                site.free_at = now + max(turn.wait, _MIN_RETRY)
        with_delay = [site.name for site in sites if site.held and site.remembered is not None]
        for name, delays in self.cache.delays(with_delay).items():
            self[name].read_by_others = delays

    def held(self) -> list[Site]:
        return [site for site in self._sites.values() if site.held]

    def release(self, sites: Iterable[Site]) -> None:
        visits = {}
        for site in sites:
            crawl_delay, ended_at = self.crawl_delay(site), site.ended_at
            delays = site.read_by_others | site.read
            if delays != site.read_by_others and (site.read_by_others or crawl_delay is not None):
                self.cache.offer_delays(site.name, delays)
                site.read_by_others = delays
            if ended_at is not None:  # the gate keeps a Retry-After as a request that ends later
                ended_at = max(ended_at, site.paused_until - self.delay(site))
            visits[site.name] = Visit(ended_at, crawl_delay)
            site.held, site.ended_at = False, None
        try:
            self.cache.save()  # first, so that the site's next holder finds what we fetched
        finally:
            if visits:
                self.context.gate.release(visits)


class Tickets:
    """Books turns at addresses a little at a time, since a turn that is booked and not used is lost to all workers."""

    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self._last: dict[str, float] = {}
        self._per_booking: dict[str, int] = {}
        self._idle_at: dict[str, float] = {}
        self._waited_for: set[str] = set()

    def opens_at(self, fetch: Request) -> float:
        """When it is worth booking again."""
        opens_at = self._last.get(fetch.address, 0) - BOOKING_SECONDS / 2
        if fetch.priority == Priority.ASSET:
            return max(opens_at, self._idle_at.get(fetch.address, 0))
        return opens_at

    def busy(self, addresses: Collection[str]) -> set[str]:
        """Gives the addresses at which assets have to wait, because turns there are booked already.

        A scan that needs a page books ahead, so assets get only the turns that no page wants, on any worker.
        """
        backlog = self.gate.backlog(addresses) if addresses else {}
        now = time.monotonic()
        busy = {address for address, seconds in backlog.items() if seconds > _NEARLY_IDLE}
        for address in busy:
            has_grown = address in self._waited_for  # so someone else is booking, and our worker has better to do
            self._idle_at[address] = now + backlog[address] + (_GIVING_WAY if has_grown else 0)
        self._waited_for = (self._waited_for - set(addresses)) | busy
        return busy

    def book(self, demand: Mapping[str, int]) -> dict[str, list[float]]:
        wanted = {address: min(count, self._per_booking.get(address, 2)) for address, count in demand.items()}
        booked = self.gate.reserve(wanted) if wanted else {}
        for address, times in booked.items():
            self._last[address] = times[-1]
            if len(times) > 1:  # their spacing tells the address's rate
                step = max((times[-1] - times[0]) / (len(times) - 1), 0.001)
                self._per_booking[address] = max(1, int(BOOKING_SECONDS / 2 / step))
        return booked


class GateRelay:
    """The gate for a thread of the pool: `post` hands each call to the coordinator, which makes it."""

    def __init__(self, gate: Gate, post: Callable[[Callable[[], None]], None]) -> None:
        self.gate = gate
        self.post = post
        self.closed = False

    def claim(self, sites: Collection[str], delay: float, hold: float) -> dict[str, Turn]:
        return self._call(lambda: self.gate.claim(sites, delay, hold))

    def release(self, visits: Mapping[str, Visit]) -> None:
        self._call(lambda: self.gate.release(visits))

    def reserve(self, requests: Mapping[str, int]) -> dict[str, list[float]]:
        return self._call(lambda: self.gate.reserve(requests))

    def backlog(self, addresses: Collection[str]) -> dict[str, float]:
        return self._call(lambda: self.gate.backlog(addresses))

    def report_throttling(self, address: str, sites: Collection[str], retry_after: float) -> None:
        self._call(lambda: self.gate.report_throttling(address, sites, retry_after))

    def close(self) -> None:
        self.closed = True

    def _call(self, call: Callable[[], T]) -> T:
        answer: Future[T] = Future()
        self.post(lambda: answer.set_result(call()))
        while not wait([answer], 0.2).done:
            if self.closed:
                raise Outage("the gate did not answer")
        return answer.result()
