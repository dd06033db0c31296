"""Politeness across all workers: one request at a time to a site, with a rest between, and a rate per address."""

import ipaddress
import time
import uuid
from collections.abc import Collection, Mapping
from functools import cached_property

from django.db import connection

from core import bulk
from core.clock import database_time
from frontier import throttling
from frontier.models import AddressRate, AddressSlot, SiteTurn
from frontier.turns import Turn, Visit

_CLOCK_STEP = 0.002  # SQLite's clock counts milliseconds
_POLL = 0.2  # how soon to ask again for a site that someone else holds
# Times that lie further ahead than this were written before the clock was set back.
_LONGEST_LINE = 3600
_LONGEST_PAUSE = 86400 + 60  # the longest Retry-After that is honoured


def _later(first: str, second: str) -> str:
    return f"{'greatest' if connection.vendor == 'postgresql' else 'max'}({first}, {second})"


class DatabaseGate:
    """The gate as one holder uses it. Rows are written in sorted order, so that two holders cannot deadlock."""

    def __init__(self, address_rate: float) -> None:
        self.address_rate = address_rate
        self.holder = uuid.uuid4().hex
        self._slow_steps: dict[str, float] = {}
        self._slow_steps_expire = 0.0

    def claim(self, sites: Collection[str], delay: float, hold: float) -> dict[str, Turn]:
        if not sites:
            return {}
        now = database_time()
        turns = self._denied(sites, delay, hold, now)
        free = sorted(set(sites) - turns.keys())
        rest_sql = f"coalesce(old.crawl_delay, {float(delay)!r})"
        granted = bulk.insert(
            SiteTurn,
            ["site", "holder", "held_until", "ended_at"],
            [(site, self.holder, now + hold, 0) for site in free],
            "(site) DO UPDATE SET holder = excluded.holder, held_until = excluded.held_until "
            f"WHERE {_later('old.held_until', 'old.ended_at')} + {rest_sql} <= {now + _CLOCK_STEP!r}",
            returning="site, crawl_delay",
        )
        turns |= dict.fromkeys(free, Turn(False, max(delay, _POLL)))  # stands for those that another took just now
        return turns | {site: Turn(True, 0, crawl_delay) for site, crawl_delay in granted}

    def _denied(self, sites: Collection[str], delay: float, hold: float, now: float) -> dict[str, Turn]:
        """Finds the sites that are held or resting, with the wait for each."""
        turns = {}
        for chunk in bulk.chunks(sites, 5000):
            known = SiteTurn.objects.filter(site__in=chunk).values_list("site", "held_until", "ended_at", "crawl_delay")
            for site, held_until, ended_at, crawl_delay in known:
                clock_was_set_back = held_until > now + hold + _LONGEST_LINE or ended_at > now + _LONGEST_PAUSE
                if clock_was_set_back:
                    unchanged = SiteTurn.objects.filter(site=site, held_until=held_until, ended_at=ended_at)
                    held_until, ended_at = 0, now
                    unchanged.update(held_until=held_until, ended_at=ended_at)
                rest = delay if crawl_delay is None else crawl_delay
                # A holder that never came back may have sent a request up to the end of its hold.
                rested_at = max(held_until, ended_at) + rest
                wait = max(rest, _POLL) if held_until > now else rested_at - now
                tolerance = _CLOCK_STEP if rest == 0 else 0
                if wait > tolerance:
                    turns[site] = Turn(granted=False, wait=wait, crawl_delay=crawl_delay)
        return turns

    def release(self, visits: Mapping[str, Visit]) -> None:
        if not visits:
            return
        before = time.monotonic()
        offset = database_time() + _CLOCK_STEP - before  # errs towards a later end
        bulk.insert(
            SiteTurn,
            ["site", "holder", "held_until", "ended_at", "crawl_delay"],
            [
                (site, self.holder, 0, 0 if visit.ended_at is None else visit.ended_at + offset, visit.crawl_delay)
                for site, visit in sorted(visits.items())
            ],
            # Even a holder whose hold ran out must leave the end of its last request on record.
            f"(site) DO UPDATE SET ended_at = {_later('old.ended_at', 'excluded.ended_at')}, "
            "held_until = CASE WHEN old.holder = excluded.holder THEN 0 ELSE old.held_until END, "
            "crawl_delay = CASE WHEN excluded.ended_at > 0 THEN excluded.crawl_delay ELSE old.crawl_delay END",
        )

    def reserve(self, requests: Mapping[str, int]) -> dict[str, list[float]]:
        slowed = self._slowed()
        steps = {address: max(self._usual_step(address), slowed.get(address, 0)) for address in requests}
        steps = {address: step for address, step in steps.items() if step}
        starts = dict.fromkeys(requests, time.monotonic())
        starts |= self._book({address: requests[address] * step for address, step in steps.items()})
        return {
            address: [starts[address] + number * steps.get(address, 0) for number in range(count)]
            for address, count in requests.items()
        }

    def _book(self, seconds: Mapping[str, float]) -> dict[str, float]:
        """Books that many seconds at each address, after what others have. Gives their start as time.monotonic()."""
        if not seconds:
            return {}
        now = database_time()
        offset = time.monotonic() - now
        later = _later("old.free_at", repr(now))
        first = f"CASE WHEN old.free_at > {now + _LONGEST_LINE!r} THEN {now!r} ELSE {later} END"
        booked = bulk.insert(
            AddressSlot,
            ["address", "free_at"],
            [(address, now + length) for address, length in sorted(seconds.items())],
            f"(address) DO UPDATE SET free_at = {first} + (excluded.free_at - {now!r})",
            returning="address, free_at",
        )
        return {address: end - seconds[address] + offset for address, end in booked}

    def backlog(self, addresses: Collection[str]) -> dict[str, float]:
        now = database_time()
        booked = AddressSlot.objects.filter(address__in=addresses, free_at__range=(now, now + _LONGEST_LINE))
        return {address: free_at - now for address, free_at in booked.values_list("address", "free_at")}

    def report_throttling(self, address: str, sites: Collection[str], retry_after: float) -> None:
        throttling.note_throttling(address, sites, retry_after, self._usual_step(address), database_time())
        self._slow_steps_expire = 0

    def _slowed(self) -> dict[str, float]:
        if time.monotonic() >= self._slow_steps_expire:
            self._slow_steps = throttling.slow_steps(database_time())
            self._slow_steps_expire = time.monotonic() + 1
        return self._slow_steps

    def _usual_step(self, address: str) -> float:
        rate = self._rate(address)
        return 1 / rate if rate else 0

    @cached_property
    def _overrides(self) -> list[tuple[ipaddress.IPv4Network | ipaddress.IPv6Network, float]]:
        rows = [(ipaddress.ip_network(row.network, strict=False), row.rate) for row in AddressRate.objects.all()]
        return sorted(rows, key=lambda row: -row[0].prefixlen)

    def _rate(self, address: str) -> float:
        if not self._overrides:
            return self.address_rate
        parsed = ipaddress.ip_address(address)
        return next((rate for network, rate in self._overrides if parsed in network), self.address_rate)
