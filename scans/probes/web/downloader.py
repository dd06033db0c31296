"""Runs requests and lookups on the pool, and writes their results into the jobs' journals.

Only `_transfer_in_turn` and the other work given to `_submit` run on the pool's threads.
"""

import threading
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from scans.probes.connector import Outage, Refused
from scans.probes.contract import ProbeContext
from scans.probes.dns.facts import HostAddresses
from scans.probes.dns.lookup import check_uplink, ipv6_works, lookup_hosts
from scans.probes.pacing import Booking
from scans.probes.web.active_jobs import ActiveJobs
from scans.probes.web.cache import ResponseCache
from scans.probes.web.connection import IdleConnections
from scans.probes.web.job import WebJob
from scans.probes.web.journal import Request, Response
from scans.probes.web.pool import CallbackPool, GateProxy
from scans.probes.web.scheduler import MAX_LATENESS
from scans.probes.web.sites import SiteSlots
from scans.probes.web.throttling import ThrottlingWatch
from scans.probes.web.transfer import Transfer, check_port, perform
from scans.probes.web.urls import ROBOTS_PATH, split

T = TypeVar("T")

_SLOW_CONNECT = 1.0  # seconds


class Downloader:
    def __init__(self, context: ProbeContext, jobs: ActiveJobs, sites: SiteSlots, cache: ResponseCache) -> None:
        self.pool = CallbackPool()
        self.idle_connections = IdleConnections()
        self.stopping = threading.Event()  # once it is set, requests that wait for their turn are dropped
        self.outage: Outage | None = None
        self.has_results = False  # a server has been heard, or found dead
        self._context = context
        self._jobs = jobs
        self._sites = sites
        self._cache = cache
        self._throttling = ThrottlingWatch(context.gate)
        self._transfers: dict[WebJob[Any], Transfer] = {}

    def start_lookups(self, hosts: Mapping[WebJob[Any], str]) -> None:
        """Looks hosts up on the pool, so that a slow name server holds up only the jobs that wait for it."""
        if not hosts:
            return

        def record(found: dict[str, HostAddresses]) -> None:
            for job, host in hosts.items():
                job.learn_host(host, found.get(host))

        context = replace(self._context, gate=GateProxy(self._context.gate, self.pool), checkpoint=lambda: True)
        self._submit(hosts, partial(lookup_hosts, context, set(hosts.values())), record)

    def start_request(self, job: WebJob[Any], request: Request) -> None:
        """Hands the pool a request whose site we hold, and uses up the job's booking for it."""
        booking = job.take_booking()
        site = self._sites[request.site]
        origin = split(request.url).origin
        transfer = Transfer(
            request,
            keep_alive=self._sites.delay(site) == 0,
            connection=self.idle_connections.take(origin, request.address),
            known_tls=job.journal.tls_of(origin, request.address),
        )
        site.busy = True
        self._transfers[job] = transfer

        def finish(future: Future[Response | None]) -> None:
            self._end_transfer(self._transfers.pop(job), broke_off=future.exception() is not None)
            self._finish([job], partial(self._record_response, job, request), future)

        job.in_flight += 1
        self.pool.submit(partial(self._transfer_in_turn, transfer, booking), finish)

    def check_slow_hosts(self) -> None:
        """Tries port 443 of each host that is slow to connect on port 80, to wait for both timeouts at once."""
        now = time.monotonic()
        for job, transfer in self._transfers.items():
            since = transfer.connecting_since
            if since is None or now - since <= _SLOW_CONNECT or self.pool.free_threads <= 0:
                continue
            transfer.connecting_since = None
            request = transfer.request
            url = split(request.url)
            if url.port == 80 and not request.shareable and not job.has_tried(request.address, 443):
                check = partial(check_port, self._context, f"https://{url.authority}{ROBOTS_PATH}", request.address)
                self._submit([job], check, partial(self._record_dead_port, job))

    def close(self) -> None:
        self.stopping.set()
        self.pool.close()
        for transfer in self._transfers.values():  # left over only after a failure of the gate or the checkpoint
            self._end_transfer(transfer, broke_off=True)
        self.idle_connections.close()

    def _transfer_in_turn(self, transfer: Transfer, booking: Booking) -> Response | None:
        """Waits for the booked turn and makes the request. Gives None if the request is still to be made."""
        if booking.seconds_left < -MAX_LATENESS:
            return None
        if self.stopping.wait(max(0.0, booking.seconds_left)):
            return None
        return perform(self._context, transfer)

    def _submit(self, jobs: Collection[WebJob[Any]], work: Callable[[], T], record: Callable[[T], None]) -> None:
        for job in jobs:
            job.in_flight += 1
        self.pool.submit(work, partial(self._finish, jobs, record))

    def _finish(self, jobs: Collection[WebJob[Any]], record: Callable[[T], None], future: Future[T]) -> None:
        """Records the result of some work on the pool, or deals with its error. Then resumes its jobs."""
        error = future.exception()
        if isinstance(error, Outage):
            self._stop_for(error)
        elif isinstance(error, Refused):  # an opt-out or a loss of IPv6, after the walk had vetted the place
            for job in jobs:
                job.journal.lost_ipv6 |= error.refusal.kind == "no_route"
                job.restart()
        elif isinstance(error, Exception):
            for job in jobs:
                job.fail(error)
        else:
            record(future.result())
        for job in jobs:
            job.in_flight -= 1
            if not job.in_flight:
                self._jobs.resume(job, job.last_site)

    def _stop_for(self, outage: Outage) -> None:
        self.outage = outage
        self.stopping.set()

    def _end_transfer(self, transfer: Transfer, broke_off: bool) -> None:
        """Frees the site, and keeps the connection if it can be used again."""
        if transfer.connection and broke_off:  # perhaps after its request was sent
            transfer.ended_at = time.monotonic()
            transfer.disconnect()
        if transfer.connection:
            self.idle_connections.put(transfer.connection)
        self._sites.end_request(transfer.request.site, transfer.ended_at)

    def _record_response(self, job: WebJob[Any], request: Request, response: Response | None) -> None:
        if not response or not self._may_record(job, response) or job.result is not None:
            return
        self._deliver(job, response)
        if job.journal.assets_from is None:
            self._cache.add(response, persist=request.shareable)
        attempt = response.attempt
        if attempt.exchange.connected:
            self._throttling.note(request.site, attempt)
            self._sites.note_reply(request.site, attempt.pause, job.journal.notes(request.site))

    def _record_dead_port(self, job: WebJob[Any], failure: Response | None) -> None:
        if failure and self._may_record(job, failure):
            self._deliver(job, failure)

    def _deliver(self, job: WebJob[Any], response: Response) -> None:
        self.has_results = True
        self._jobs.deliver(job, response)

    def _may_record(self, job: WebJob[Any], response: Response) -> bool:
        """Says whether a response may be recorded. A failure may not, if our uplink or our IPv6 caused it."""
        exchange = response.attempt.exchange
        if not exchange.error:
            return True
        if self.outage:
            return False
        silent_over_ipv6 = ":" in exchange.address and exchange.error_kind in ("timeout", "unreachable")
        try:
            check_uplink(self._context, job.domain)
            if silent_over_ipv6 and not ipv6_works(self._context, job.domain):
                job.journal.lost_ipv6 = True
                job.restart()
                return False
        except Outage as outage:
            self._stop_for(outage)
            return False
        return True
