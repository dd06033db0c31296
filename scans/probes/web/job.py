"""One domain's web scan, or one URL's fetch: a walk with its journal."""

import logging
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from scans.probes.contract import Document, Failed, Waiting, failure
from scans.probes.dns.facts import HostAddresses
from scans.probes.pacing import Booking
from scans.probes.parts import Parts
from scans.probes.web.journal import Lookup, Request, Response, load
from scans.probes.web.urls import split
from scans.probes.web.walk import Walk

T = TypeVar("T")

log = logging.getLogger(__name__)


class WebJob(Generic[T]):
    def __init__(
        self, domain: str, state: bytes | None, start_walk: "Callable[[WebJob[T]], Walk[T]]", parts: Parts | None = None
    ) -> None:
        self.domain = domain
        self.journal = load(state, parts)
        self.certificates: dict[str, bytes] = {}  # to hand over at the end of this call, as are the documents
        self.documents: list[Document] = []
        self.need: Request | Lookup | None = None  # what the walk waits for
        self.booking: Booking | None = None  # the turn of that request at its address
        self.in_flight = 0  # pieces of work on the pool
        self.result: T | Failed | None = None
        self.last_site = ""
        self.due_at = 0.0  # time.monotonic()
        self._start_walk = start_walk
        self._walk = start_walk(self)

    def advance(self) -> None:
        """Runs the walk up to its next need, or to its end."""
        if self.result is not None:
            return
        self.booking = None
        self.journal.budget.settle(time.time())
        try:
            self.need = next(self._walk)
        except StopIteration as stop:
            self.need = None
            self.result = stop.value
        except Exception as error:
            self.fail(error)
        saved = self.journal.booking
        self.journal.booking = None
        if isinstance(self.need, Request):
            self.last_site = self.need.site
            if saved and saved.address == self.need.address:
                self.booking = saved.restore()

    def restart(self) -> None:
        """Starts a new walk over the same journal, after a change that the old one would not notice."""
        self._walk = self._start_walk(self)

    def fail(self, error: Exception) -> None:
        log.error("the web probe failed on %s", self.domain, exc_info=error)
        self.need = None
        self.result = failure(error)

    def take_booking(self) -> Booking:
        booking = self.booking
        assert booking
        self.booking = None
        return booking

    def learn_host(self, name: str, host: HostAddresses | None) -> None:
        self.journal.hosts[name] = host.addresses if host and host.known else None

    def record(self, response: Response) -> None:
        self.journal.record(response.attempt, response.body)
        tls = response.attempt.exchange.tls
        if tls and tls.verdict == "untrusted" and response.certificates:
            self.journal.untrusted_chains[tls.chain[0]] = tuple(response.certificates.values())
        for fingerprint in response.certificates.keys() - self.journal.certificates:
            self.journal.certificates.append(fingerprint)
            self.certificates[fingerprint] = response.certificates[fingerprint]

    def has_tried(self, address: str, port: int) -> bool:
        exchanges = (attempt.exchange for attempt in self.journal.attempts)
        return any(each.address == address and split(each.url).port == port for each in exchanges)

    def outcome(self) -> T | Waiting | Failed:
        """Gives the result, or else the state with which a later call goes on."""
        if self.result is not None:
            return self.result
        self._walk.close()  # it refers back to this job, whose pages would otherwise wait for the collector
        if self.booking:
            self.journal.booking = self.booking.save()
        seconds = max(0.0, self.due_at - time.monotonic())
        return Waiting(seconds, self.journal.save(), self.certificates, self.documents)
