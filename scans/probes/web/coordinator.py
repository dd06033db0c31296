"""Runs many walks at once: does whatever the gate allows now, and leaves the rest waiting.

The calling thread alone resumes walks and uses the gate, the shared store and the checkpoint. A pool talks to servers.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from scans.probes.connector import Outage, Refused
from scans.probes.contract import ProbeContext
from scans.probes.dns.facts import HostAddresses
from scans.probes.dns.lookup import check_uplink, ipv6_works, lookup_hosts
from scans.probes.web.adapter import ConnectionAdapter
from scans.probes.web.cache import ResponseCache
from scans.probes.web.exchange import Trip, knock, make_trip
from scans.probes.web.job import WebJob
from scans.probes.web.journal import Lookup, Priority, Request, Response
from scans.probes.web.lines import QueuedRequest, line_up
from scans.probes.web.pacing import GateRelay, Site, Sites, Tickets
from scans.probes.web.sampling import Samples
from scans.probes.web.throttling import ThrottlingWatch
from scans.probes.web.urls import ROBOTS_PATH, split

CALL_SECONDS = 15.0  # nothing new starts after this long
CALL_BYTES = 64 * 1024 * 1024  # nor after this much has come in
OUTAGE_SECONDS = 30.0
THREADS = 128
_TICK = 0.05  # replies are gathered for this long, so that each call of the gate serves many
_RELEASE_SECONDS = 0.5
_MAX_TICKET_WAIT = 4.0  # a later turn at an address is carried into the next call
_MAX_TICKET_LATENESS = 1.0
_KNOCK_AFTER = 1.0
_IDLE_CONNECTIONS = 200


class Coordinator:
    def __init__(self, context: ProbeContext, jobs: Sequence[WebJob[Any]]) -> None:
        self.context = context
        self.jobs = list(jobs)
        self.commons = ResponseCache(context.shared)
        self.sites = Sites(context, self.commons, CALL_SECONDS + _MAX_TICKET_WAIT + context.connector.timeout + 30)
        self.tickets = Tickets(context.gate)
        self.samples = Samples(context.shared)
        self.throttling = ThrottlingWatch(context.gate)
        self.pool = ThreadPoolExecutor(THREADS, "web")
        self.finished: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.relay = GateRelay(context.gate, self.finished.put)
        self.running = 0
        self.trips: dict[WebJob[Any], Trip] = {}
        self.idle: dict[tuple[str, str], ConnectionAdapter] = {}  # by origin and address
        self.halt = threading.Event()
        self.outage: Outage | None = None
        self.progressed = False  # a server has been heard, or found dead
        self.moved = False  # something changed in this pass, so another may achieve more
        self.received = 0
        self.next_turn = 0.0  # the earliest time at which a resting site is worth a look

    def run(self) -> None:
        """Raises Outage only if it achieved nothing. Otherwise the next call does."""
        try:
            self._loop()
            self._defer_overdue()
        finally:
            self.halt.set()
            self.relay.close()
            self.pool.shutdown()
            for trip in self.trips.values():  # left over only after a failure of the gate or the checkpoint
                self._land(trip)
            for adapter in self.idle.values():
                adapter.close()
            self.sites.release(self.sites.held())
        if self.outage and not self.progressed:
            raise self.outage
        for job in self.jobs:
            job.due = time.monotonic() + OUTAGE_SECONDS if self.outage else self._due(job)

    def _loop(self) -> None:
        started = released = time.monotonic()
        checked = started - 1
        for job in self.jobs:
            self._advance(job)
        while True:
            now = time.monotonic()
            if now - checked >= 1:
                checked = now
                if not self.context.checkpoint():
                    self.halt.set()
            self.jobs = [job for job in self.jobs if job.need]
            self.moved, self.next_turn, wake = False, now + _RELEASE_SECONDS, None
            if not self.halt.is_set() and now - started < CALL_SECONDS and self.received < CALL_BYTES:
                wake = self._dispatch()
            if not (self.running or self.moved or wake):
                return
            if now - released >= _RELEASE_SECONDS:
                released = now
                self._release_resting()
            if self.running or not self.moved:
                self._collect(now + _TICK, wake)

    def _collect(self, tick: float, wake: float | None) -> None:
        if not self.running:
            self.halt.wait(min(1.0, max(0.0, (wake or 0) - time.monotonic())))
        with suppress(Empty):
            if self.running and not self.moved:
                until = max(tick, min(self.next_turn, wake or self.next_turn))
                self.finished.get(timeout=max(0.0, until - time.monotonic()))()
            while self.running:
                self.finished.get(timeout=max(0.0, tick - time.monotonic()))()

    def _due(self, job: WebJob[Any]) -> float:
        if not isinstance(job.need, Request):
            return 0
        if job.ticket is not None:
            return max(self.sites[job.need.site].free_at, job.ticket - _MAX_TICKET_WAIT / 2)
        return max(self.sites[job.need.site].free_at, self.tickets.opens_at(job.need))

    def _advance(self, job: WebJob[Any], visited: str = "") -> None:
        self.moved = True
        job.advance()
        for site in {visited, job.need.site if isinstance(job.need, Request) else ""}:
            if site in job.journal.sites:
                self.sites.learn(site, job.journal.sites[site])
        while job.journal.new_samples:
            self.samples.add(*job.journal.new_samples.pop(), job.domain)

    def _requests(self) -> list[QueuedRequest]:
        return [QueuedRequest(job, job.need) for job in self.jobs if not job.tasks and isinstance(job.need, Request)]

    def _dispatch(self) -> float | None:
        """Start what can be started. If a job waits only for its address to open in a moment, gives that time."""
        ready = [job for job in self.jobs if not job.tasks]
        if asking := [(job, job.need.host) for job in ready if isinstance(job.need, Lookup)]:
            # On a thread of the pool, so that a slow name server holds up only those who wait for it.
            context = replace(self.context, gate=self.relay, checkpoint=lambda: True)
            lookup = partial(lookup_hosts, context, {host for _, host in asking})
            self._submit([job for job, _ in asking], lookup, partial(self._resolved, asking))
        front = self._line_up(self._serve(self._requests()))
        unclaimed = [request for request in front if not self.sites[request.fetch.site].held]
        self.sites.claim([self.sites[fetch.site] for _, fetch in unclaimed])
        # Whoever held a popular site until now may have fetched the very thing.
        self._serve([request for request in unclaimed if request.fetch.shareable], again=True)
        self.moved |= any(not self.sites[fetch.site].held for _, fetch in unclaimed)  # its turn may be too late
        still_wanted = [request for request in front if request.job.need is request.fetch]
        return self._launch([request for request in still_wanted if self.sites[request.fetch.site].held])

    def _serve(self, waiting: list[QueuedRequest], again: bool = False) -> list[QueuedRequest]:
        """Answer with other scans' replies, or a sample, where those will do. Gives the jobs that still wait."""
        self.commons.recall((fetch for _, fetch in waiting), again)
        self.samples.recall((fetch.sample_group for _, fetch in waiting), again)
        unserved = []
        for request in waiting:
            job, fetch = request
            if parcel := self.commons.find(fetch):
                self.received += len(parcel.body)
                job.take(parcel)
                self._advance(job, fetch.site)
            elif sample := self.samples.find(fetch.sample_group):
                job.journal.samples[fetch.sample_group] = sample
                job.restart()
                self._advance(job)
            else:
                unserved.append(request)
        return unserved

    def _line_up(self, waiting: list[QueuedRequest]) -> list[QueuedRequest]:
        """Gives the first in line at each site that is free. Defers those whose turn is beyond their time budget."""
        lineup = line_up(waiting, self.sites, self.samples, self.context.time_budget)
        for job, fetch in lineup.too_late:
            job.journal.deferred[fetch.url] = f"its turn at {fetch.site} is beyond the scan's time budget"
            self._advance(job)
        self.next_turn = min(self.next_turn, lineup.next_turn)
        horizon = time.monotonic() + _MAX_TICKET_WAIT
        return [request for request in lineup.front if (request.job.ticket or 0) <= horizon]

    def _defer_overdue(self) -> None:
        """The last replies of a call may have asked for a long delay, which nobody must be sent to wait out."""
        self.moved = True
        while self.moved:
            self.moved = False
            self._line_up(self._requests())

    def _launch(self, cleared: list[QueuedRequest]) -> float | None:
        """Book turns at the addresses, and hand the pool each request whose turn is near."""
        now, room = time.monotonic(), THREADS - self.running
        without_ticket: dict[str, list[QueuedRequest]] = defaultdict(list)
        chosen: list[QueuedRequest] = []
        wake = None
        for request in cleared:
            job, fetch = request
            if len(chosen) >= room:
                break
            if job.ticket is None or job.ticket < now - _MAX_TICKET_LATENESS:
                job.ticket = None
                if (opens_at := self.tickets.opens_at(fetch)) > now:
                    if opens_at < now + _MAX_TICKET_WAIT / 2:
                        wake = min(opens_at, wake or opens_at)
                    continue
                without_ticket[fetch.address].append(request)
            chosen.append(request)
        self._book(without_ticket)
        for job, fetch in chosen:
            if job.ticket is None or job.ticket > now + _MAX_TICKET_WAIT:
                self.moved = True
                continue
            site, ticket, job.ticket = self.sites[fetch.site], job.ticket, None
            origin = split(fetch.url).origin
            trip = Trip(fetch, self.sites.delay(site) == 0, self.idle.pop((origin, fetch.address), None))
            trip.known_tls, trip.sessions = job.tls_of(origin, fetch.address), job.journal.sessions
            site.busy, self.trips[job] = True, trip
            self._submit([job], partial(self._travel, trip, ticket), partial(self._returned, job), trip)
        self._knock_where_slow(now)
        return wake

    def _book(self, lines: dict[str, list[QueuedRequest]]) -> None:
        """Gives turns to the first in each address's line."""
        for_assets = [address for address, line in lines.items() if line[0].fetch.priority == Priority.ASSET]
        busy = self.tickets.busy(for_assets)
        booked = self.tickets.book({address: len(line) for address, line in lines.items() if address not in busy})
        for address, times in booked.items():
            for request, ticket in zip(lines[address], times, strict=False):
                request.job.ticket = ticket

    def _knock_where_slow(self, now: float) -> None:
        """A host that ignores port 80 mostly ignores 443 too: wait for both at once, not for one after the other."""
        for job, trip in self.trips.items():
            if trip.dialling_since and now - trip.dialling_since > _KNOCK_AFTER and self.running < THREADS:
                trip.dialling_since = None
                url, address = trip.fetch.url, trip.fetch.address
                secure = f"https://{split(url).authority}{ROBOTS_PATH}"
                if split(url).port == 80 and not trip.fetch.shareable and not job.has_tried(address, 443):
                    self._submit([job], partial(knock, self.context, secure, address), partial(self._brought, job))

    def _travel(self, trip: Trip, ticket: float) -> Response | None:
        early = ticket - time.monotonic()
        if early < -_MAX_TICKET_LATENESS or (self.halt.wait(early) if early > 0 else self.halt.is_set()):
            return None
        return make_trip(self.context, trip)

    def _submit(
        self, jobs: list[WebJob[Any]], work: Callable[[], Any], then: Callable[[Any], None], trip: Trip | None = None
    ) -> None:
        """Run `work` on the pool, then `then` with its result on this thread, and then resume the jobs."""

        def on_pool() -> None:
            try:
                outcome = work()
            except Exception as error:
                outcome = error
            self.finished.put(partial(on_return, outcome))

        def on_return(outcome: Any) -> None:
            self.running -= 1
            if trip:
                self._land(self.trips.pop(jobs[0]), keep=not isinstance(outcome, Exception))
            if isinstance(outcome, Response) and outcome.attempt.exchange.error:
                outcome = self.outage or self._unless_our_fault(jobs[0], outcome)
            if isinstance(outcome, Outage):
                self.outage = outcome
                self.halt.set()
            elif not isinstance(outcome, Exception):
                then(outcome)
            for job in jobs:
                job.tasks -= 1
                if isinstance(outcome, Refused):  # an opt-out or a loss of IPv6, after the walk had vetted the place
                    job.journal.lost_ipv6 |= outcome.refusal.kind == "no_route"
                    job.restart()
                elif isinstance(outcome, Exception) and not isinstance(outcome, Outage):
                    job.fail(outcome)
                if not job.tasks:
                    self._advance(job, job.last_site)

        for job in jobs:
            job.tasks += 1
        self.running += 1
        self.pool.submit(on_pool)

    def _unless_our_fault(self, job: WebJob[Any], failed: Response) -> Response | Outage | None:
        """Gives the failure if it may be recorded, and None if the job is to go on without IPv6."""
        exchange = failed.attempt.exchange
        over_ipv6 = ":" in exchange.address and exchange.error_kind in ("timeout", "unreachable")
        try:
            check_uplink(self.context, job.domain)
            if over_ipv6 and not ipv6_works(self.context, job.domain):
                job.journal.lost_ipv6 = True
                job.restart()
                return None
        except Outage as outage:
            return outage
        return failed

    def _land(self, trip: Trip, keep: bool = False) -> None:
        site = self.sites[trip.fetch.site]
        site.busy = False
        if not keep and trip.adapter:  # it broke off, perhaps after its request
            trip.ended_at = time.monotonic()
        if trip.ended_at is not None:
            site.ended_at, site.free_at = trip.ended_at, trip.ended_at + self.sites.delay(site)
        if keep and trip.adapter:
            self.idle[trip.adapter.origin.origin, trip.fetch.address] = trip.adapter
            if len(self.idle) > _IDLE_CONNECTIONS:
                self.idle.pop(next(iter(self.idle))).close()
        else:
            trip.hang_up()

    def _resolved(self, asking: list[tuple[WebJob[Any], str]], hosts: dict[str, HostAddresses]) -> None:
        for job, host in asking:
            job.learn_host(host, hosts.get(host))

    def _brought(self, job: WebJob[Any], parcel: Response | None) -> None:
        if parcel:
            self.progressed = True
            self.received += len(parcel.body)
            job.take(parcel)

    def _returned(self, job: WebJob[Any], parcel: Response | None) -> None:
        if not parcel or not isinstance(fetch := job.need, Request):
            return
        self._brought(job, parcel)
        if job.journal.assets_from is None:
            self.commons.offer(parcel, fetch.shareable)
        if parcel.attempt.exchange.connected:
            self.throttling.note(fetch.site, parcel.attempt)
            site, notes, offset = self.sites[fetch.site], job.journal.notes(fetch.site), time.time() - time.monotonic()
            notes.ended_at = (site.ended_at or 0) + offset
            if parcel.attempt.pause:
                notes.paused_until = notes.ended_at + parcel.attempt.pause
                site.paused_until = notes.paused_until - offset
                site.free_at = max(site.free_at, site.paused_until)

    def _release_resting(self) -> None:
        now = time.monotonic()
        wanted = {job.need.site for job in self.jobs if isinstance(job.need, Request) and job.ticket is None}
        resting: list[Site] = [
            site for site in self.sites.held() if not site.busy and (site.name not in wanted or site.free_at > now)
        ]
        self.sites.release(resting)
        names = {site.name for site in resting}
        for key in [key for key, adapter in self.idle.items() if adapter.origin.site in names]:
            self.idle.pop(key).close()
