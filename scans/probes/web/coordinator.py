"""The loop of one call of the web probe: it does whatever the gate allows now, and leaves the rest waiting.

In each pass the scheduler chooses requests, the downloader starts them on the pool, and the pool's callbacks resume
the jobs whose responses have come. All but the network traffic happens on the thread that called the probe.
"""

import time
from collections.abc import Sequence
from typing import Any

from scans.probes.contract import ProbeContext
from scans.probes.web.active_jobs import ActiveJobs
from scans.probes.web.cache import ResponseCache
from scans.probes.web.downloader import Downloader
from scans.probes.web.job import WebJob
from scans.probes.web.journal import Request
from scans.probes.web.sampling import Samples
from scans.probes.web.scheduler import MAX_BOOKING_WAIT, RequestScheduler, Selection
from scans.probes.web.sites import SiteSlots

CALL_SECONDS = 15.0  # nothing new starts after this long
CALL_BYTES = 24 * 1024 * 1024  # nor after this much has come in
OUTAGE_SECONDS = 30.0  # before the jobs are tried again

_HOLD_MARGIN = 30  # seconds
# Responses are gathered for a tenth of the delay, within these bounds, so that each call of the gate serves many.
_SHORTEST_TICK, _LONGEST_TICK = 0.05, 0.25  # seconds
_CHECKPOINT_INTERVAL = 1.0
_RELEASE_INTERVAL = 0.5


class Coordinator:
    def __init__(self, context: ProbeContext, jobs: Sequence[WebJob[Any]]) -> None:
        longest_hold = CALL_SECONDS + MAX_BOOKING_WAIT + context.connector.timeout + _HOLD_MARGIN
        cache = ResponseCache(context.shared)
        samples = Samples(context.shared)
        self._context = context
        self._tick = min(max(context.delay / 10, _SHORTEST_TICK), _LONGEST_TICK)
        self._sites = SiteSlots(context, cache, longest_hold)
        self._jobs = ActiveJobs(jobs, self._sites, samples)
        self._scheduler = RequestScheduler(context, self._jobs, self._sites, cache, samples)
        self._downloader = Downloader(context, self._jobs, self._sites, cache)
        self._pool = self._downloader.pool

    def run(self) -> None:
        """Takes each job as far as it can go now, and sets when the unfinished ones are due.

        It raises Outage only if it achieved nothing. Otherwise the next call does.
        """
        try:
            self._loop()
            # The last responses may have asked for a long delay, which no job must be sent to wait out.
            self._scheduler.defer_overdue()
        finally:
            self._downloader.close()
            self._sites.release(self._sites.held())
        outage = self._downloader.outage
        if outage and not self._downloader.has_results:
            raise outage
        for job in self._jobs.unfinished:
            job.due_at = time.monotonic() + OUTAGE_SECONDS if outage else self._scheduler.due_at(job)

    def _loop(self) -> None:
        started = time.monotonic()
        next_checkpoint = started
        next_release = started + _RELEASE_INTERVAL
        for job in self._jobs.unfinished:
            self._jobs.resume(job)
        while True:
            now = time.monotonic()
            if now >= next_checkpoint:
                next_checkpoint = now + _CHECKPOINT_INTERVAL
                if not self._context.checkpoint():
                    self._downloader.stopping.set()
            self._jobs.start_pass()
            selection = self._start_work() if self._may_start(now - started) else Selection()
            if not (self._pool.running or self._jobs.changed or selection.address_opens_at):
                return
            if now >= next_release:
                next_release = now + _RELEASE_INTERVAL
                self._release_unused_sites()
            self._wait(now, selection)

    def _may_start(self, elapsed: float) -> bool:
        if self._downloader.stopping.is_set():
            return False
        return elapsed < CALL_SECONDS and self._jobs.received_bytes < CALL_BYTES

    def _start_work(self) -> Selection:
        self._downloader.start_lookups(self._jobs.queued_lookups())
        selection = self._scheduler.select(limit=self._pool.free_threads)
        for queued in selection.ready:
            self._downloader.start_request(queued.job, queued.request)
        self._downloader.check_slow_hosts()
        return selection

    def _wait(self, pass_started: float, selection: Selection) -> None:
        """Runs the pool's callbacks, or sleeps, until another pass is worth while."""
        if self._pool.running:
            end_of_tick = pass_started + self._tick
            if not self._jobs.changed:
                wake_at = min(pass_started + _RELEASE_INTERVAL, selection.site_free_at)
                if selection.address_opens_at:
                    wake_at = min(wake_at, selection.address_opens_at)
                self._pool.run_next_callback(max(wake_at, end_of_tick))
            self._pool.run_callbacks(end_of_tick)
        elif selection.address_opens_at and not self._jobs.changed:
            seconds = max(0.0, selection.address_opens_at - time.monotonic())
            time.sleep(min(seconds, _CHECKPOINT_INTERVAL))

    def _release_unused_sites(self) -> None:
        """Gives back the sites that are resting or that no job needs now, so that other workers can have them."""
        now = time.monotonic()
        unbooked = [job for job in self._jobs.unfinished if not job.booking]
        wanted = {job.need.site for job in unbooked if isinstance(job.need, Request)}
        idle = [site for site in self._sites.held() if not site.busy]
        unused = [site for site in idle if site.name not in wanted or site.free_at > now]
        self._sites.release(unused)
        self._downloader.idle_connections.close_sites({site.name for site in unused})
