"""Chooses the requests that start next.

A request passes four steps, and waits at the first that stops it: the cache may answer it; it must be first in its
site's queue; the gate must grant the site; and it needs a turn at its address.
"""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from scans.probes.contract import ProbeContext
from scans.probes.pacing import AddressPacer
from scans.probes.web.active_jobs import ActiveJobs, QueuedRequest
from scans.probes.web.cache import ResponseCache
from scans.probes.web.job import WebJob
from scans.probes.web.journal import Priority, Request
from scans.probes.web.sampling import Samples
from scans.probes.web.site_queues import SiteQueues, queue_by_site
from scans.probes.web.sites import SiteSlots

MAX_BOOKING_WAIT = 4.0  # seconds; a later turn at an address is carried into the next call
MAX_LATENESS = 1.0  # seconds after which a turn is lost, since using it would crowd those that follow


@dataclass
class Selection:
    """What starts now, and when it is worth choosing again. Its times are those of time.monotonic()."""

    ready: list[QueuedRequest] = field(default_factory=list)  # each one's job has a booking
    site_free_at: float = float("inf")
    address_opens_at: float | None = None  # set if that is so soon that the call should wait for it


def _is_far_off(job: WebJob[Any]) -> bool:
    return job.booking is not None and job.booking.seconds_left > MAX_BOOKING_WAIT


class RequestScheduler:
    def __init__(
        self, context: ProbeContext, jobs: ActiveJobs, sites: SiteSlots, cache: ResponseCache, samples: Samples
    ) -> None:
        self._time_budget = context.time_budget
        self._jobs = jobs
        self._sites = sites
        self._cache = cache
        self._samples = samples
        self._pacer = AddressPacer(context.gate)

    def select(self, limit: int) -> Selection:
        """Chooses at most `limit` requests that may start now, or within a few seconds."""
        unanswered = self._answer_from_cache(self._jobs.queued_requests())
        queues = self._queue_by_site(unanswered)
        heads = [queued for queued in queues.heads if not _is_far_off(queued.job)]
        granted = self._claim_sites(heads)
        selection = self._book_addresses(granted, limit)
        selection.site_free_at = queues.next_free_at
        return selection

    def defer_overdue(self) -> None:
        """Defers every request whose turn is beyond its scan's time budget, and those that follow from that."""
        while self._queue_by_site(self._jobs.queued_requests()).too_late:
            pass

    def due_at(self, job: WebJob[Any]) -> float:
        """Gives the time.monotonic() at which a later call could go on with this job."""
        if not isinstance(job.need, Request):
            return 0
        if job.booking:
            address_ready_at = job.booking.starts_at - MAX_BOOKING_WAIT / 2
        else:
            address_ready_at = self._address_opens_at(job.need)
        return max(self._sites[job.need.site].free_at, address_ready_at)

    def _answer_from_cache(self, waiting: list[QueuedRequest], reload: bool = False) -> list[QueuedRequest]:
        """Answers requests with other scans' responses, or with a sample, where those will do. Gives the rest."""
        self._cache.load((queued.request for queued in waiting), reload)
        self._samples.load((queued.request.sample_group for queued in waiting), reload)
        unanswered = []
        for queued in waiting:
            job, request = queued.job, queued.request
            if response := self._cache.find(request):
                self._jobs.deliver(job, response)
                self._jobs.resume(job, request.site)
            elif sample := self._samples.find(request.sample_group):
                job.journal.samples[request.sample_group] = sample
                job.restart()
                self._jobs.resume(job)
            else:
                unanswered.append(queued)
        return unanswered

    def _queue_by_site(self, waiting: list[QueuedRequest]) -> SiteQueues:
        """Orders the requests, and defers those whose turn is beyond their scan's time budget."""
        queues = queue_by_site(waiting, self._sites, self._samples, self._time_budget)
        for queued in queues.too_late:
            reason = f"its turn at {queued.request.site} is beyond the scan's time budget"
            queued.job.journal.deferred[queued.request.url] = reason
            self._jobs.resume(queued.job)
        return queues

    def _claim_sites(self, heads: list[QueuedRequest]) -> list[QueuedRequest]:
        """Claims the sites that we do not hold yet. Gives the requests whose site we hold now."""
        unclaimed = [queued for queued in heads if not self._holds_site(queued)]
        self._sites.claim([self._sites[queued.request.site] for queued in unclaimed])
        # Whoever held a popular site until now may have fetched the very thing.
        self._answer_from_cache([queued for queued in unclaimed if queued.request.shareable], reload=True)
        if not all(map(self._holds_site, unclaimed)):
            self._jobs.changed = True  # the wait that the gate named may be beyond a time budget
        unanswered = [queued for queued in heads if queued.job.need is queued.request]
        return [queued for queued in unanswered if self._holds_site(queued)]

    def _holds_site(self, queued: QueuedRequest) -> bool:
        return self._sites[queued.request.site].held

    def _book_addresses(self, granted: list[QueuedRequest], limit: int) -> Selection:
        """Books turns at the addresses that are open, and selects the requests whose turn is near."""
        now = time.monotonic()
        candidates: list[QueuedRequest] = []
        opening_soon: list[float] = []
        for queued in granted:
            if len(candidates) >= limit:
                break
            job = queued.job
            if job.booking and job.booking.seconds_left < -MAX_LATENESS:
                job.booking = None
            opens_at = self._address_opens_at(queued.request)
            if job.booking or opens_at <= now:
                candidates.append(queued)
            elif opens_at < now + MAX_BOOKING_WAIT / 2:
                opening_soon.append(opens_at)
        self._book([queued for queued in candidates if not queued.job.booking])
        ready = [queued for queued in candidates if queued.job.booking and not _is_far_off(queued.job)]
        if len(ready) < len(candidates):
            self._jobs.changed = True  # the next pass finds out how long the others have to wait
        return Selection(ready, address_opens_at=min(opening_soon, default=None))

    def _book(self, unbooked: list[QueuedRequest]) -> None:
        """Books turns for the first few requests at each address. Assets get only those that no page wants."""
        by_address: dict[str, list[QueuedRequest]] = defaultdict(list)
        for queued in unbooked:
            by_address[queued.request.address].append(queued)
        # Pages are sorted first, so a queue that starts with an asset holds nothing else.
        only_assets = [address for address, queue in by_address.items() if queue[0].request.priority == Priority.ASSET]
        busy = self._pacer.find_busy(only_assets)
        chosen = []
        for address, queue in by_address.items():
            if address not in busy:
                chosen += queue[: self._pacer.allowance(address)]
        bookings = self._pacer.book([queued.request.address for queued in chosen])
        for queued, booking in zip(chosen, bookings, strict=True):
            queued.job.booking = booking

    def _address_opens_at(self, request: Request) -> float:
        return self._pacer.opens_at(request.address, low_priority=request.priority == Priority.ASSET)
