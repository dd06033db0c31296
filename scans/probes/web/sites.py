"""Claims and releases sites at the gate, and keeps the delay between two requests to a site."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from scans.probes.contract import ProbeContext, Visit
from scans.probes.web.cache import CrawlDelays, ResponseCache
from scans.probes.web.journal import SiteNotes

_MIN_RETRY = 0.05  # seconds before a site that was not granted is claimed again


@dataclass(slots=True)
class SiteSlot:
    """What this call knows of one site. Its times are those of time.monotonic()."""

    name: str
    held: bool = False  # we have claimed it at the gate
    busy: bool = False  # a request is under way
    free_at: float = 0  # when the next request may start
    ended_at: float | None = None  # of the last request while we hold it
    paused_until: float = 0  # by Retry-After
    gate_delay: float | None = None  # the Crawl-delay that the gate knew
    own_delays: CrawlDelays = field(default_factory=dict)  # read by the scans of this call
    shared_delays: CrawlDelays = field(default_factory=dict)  # read by earlier scans

    @property
    def delays(self) -> CrawlDelays:
        return self.shared_delays | self.own_delays


class SiteSlots:
    """Holds a slot for each site of one call. A claim lasts for at most `hold` seconds."""

    def __init__(self, context: ProbeContext, cache: ResponseCache, hold: float) -> None:
        self._context = context
        self._cache = cache
        self._hold = hold
        self._slots: dict[str, SiteSlot] = {}

    def __getitem__(self, name: str) -> SiteSlot:
        if name not in self._slots:
            self._slots[name] = SiteSlot(name)
        return self._slots[name]

    def held(self) -> list[SiteSlot]:
        return [site for site in self._slots.values() if site.held]

    def delay(self, site: SiteSlot) -> float:
        """Gives the seconds that a site rests between two requests."""
        declared = self._crawl_delay(site)
        return self._context.delay if declared is None else declared

    def _crawl_delay(self, site: SiteSlot) -> float | None:
        delays = [delay for delay in site.delays.values() if delay is not None]
        # An earlier scan's delay holds until robots.txt is read again, unless it would keep us from ever reading it.
        longest_kept = self._context.time_budget / 4
        if not site.own_delays and site.gate_delay is not None and site.gate_delay <= longest_kept:
            delays.append(site.gate_delay)
        return max(delays, default=None)

    def learn(self, name: str, notes: SiteNotes) -> None:
        """Takes in what one scan knows: a site's rest also counts from that scan's last request, on any worker."""
        site = self[name]
        site.own_delays |= notes.delays
        if site.ended_at is not None:
            site.free_at = max(site.ended_at + self.delay(site), site.paused_until)
        elif notes.ended_at:
            rested_at = max(notes.ended_at + self.delay(site), notes.paused_until)
            seconds_left = rested_at - time.time()
            site.free_at = max(site.free_at, time.monotonic() + seconds_left)

    def end_request(self, name: str, ended_at: float | None) -> None:
        """Starts the site's rest. `ended_at` is None if the server was not reached."""
        site = self[name]
        site.busy = False
        if ended_at is not None:
            site.ended_at = ended_at
            site.free_at = ended_at + self.delay(site)

    def note_reply(self, name: str, retry_after: float, notes: SiteNotes) -> None:
        """Applies a reply's Retry-After, and copies the site's times into a scan's notes for its later rounds."""
        site = self[name]
        ended_at = site.ended_at or 0
        notes.ended_at = ended_at + time.time() - time.monotonic()
        if retry_after:
            notes.paused_until = notes.ended_at + retry_after
            site.paused_until = ended_at + retry_after
            site.free_at = max(site.free_at, site.paused_until)

    def claim(self, sites: list[SiteSlot]) -> None:
        """Asks the gate for these sites. Each ends up `held`, or with the time at which to ask again."""
        if not sites:
            return
        turns = self._context.gate.claim([site.name for site in sites], self._context.delay, self._hold)
        now = time.monotonic()
        for site in sites:
            turn = turns[site.name]
            site.held = turn.granted
            site.gate_delay = turn.crawl_delay
            if not turn.granted:
                site.free_at = now + max(turn.wait, _MIN_RETRY)
        with_delay = [site.name for site in sites if site.held and site.gate_delay is not None]
        for name, delays in self._cache.find_delays(with_delay).items():
            self[name].shared_delays = delays

    def release(self, sites: Iterable[SiteSlot]) -> None:
        """Gives sites back to the gate, and shares what was fetched from them."""
        visits = {}
        for site in sites:
            visits[site.name] = self._visit(site)
            self._share_delays(site)
            site.held = False
            site.ended_at = None
        try:
            self._cache.save()  # first, so that the site's next holder finds what we fetched
        finally:
            if visits:
                self._context.gate.release(visits)

    def _visit(self, site: SiteSlot) -> Visit:
        ended_at = site.ended_at
        if ended_at is not None:  # the gate keeps a Retry-After as a request that ends later
            ended_at = max(ended_at, site.paused_until - self.delay(site))
        return Visit(ended_at, self._crawl_delay(site))

    def _share_delays(self, site: SiteSlot) -> None:
        has_changed = site.delays != site.shared_delays
        if has_changed and (site.shared_delays or self._crawl_delay(site) is not None):
            self._cache.add_delays(site.name, site.delays)
            site.shared_delays = site.delays
