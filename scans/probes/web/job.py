"""One walk with its journal, as the coordinator sees it."""

import logging
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from scans.probes.contract import Document, Failed, Waiting, failure
from scans.probes.dns.facts import HostAddresses
from scans.probes.tls import TlsSession
from scans.probes.web.journal import Lookup, Request, Response, load
from scans.probes.web.urls import split
from scans.probes.web.walk import Walk

T = TypeVar("T")

log = logging.getLogger(__name__)


class WebJob(Generic[T]):
    def __init__(self, domain: str, state: bytes | None, plan: "Callable[[WebJob[T]], Walk[T]]") -> None:
        self.domain = domain
        self.journal = load(state)
        self.certificates: dict[str, bytes] = {}  # to hand over at the end of this call, as are the documents
        self.documents: list[Document] = []
        self.need: Request | Lookup | None = None
        self.result: T | Failed | None = None
        self.tasks = 0  # running on the pool
        self.last_site = ""
        self.due = 0.0  # time.monotonic(), as is the ticket
        self.ticket: float | None = None
        self._plan = plan
        self._walk = plan(self)

    def advance(self) -> None:
        """Run the walk up to its next need, or to its end."""
        if self.result is not None:
            return
        self.ticket = None
        self.journal.budget.settle(time.time())
        try:
            self.need = next(self._walk)
        except StopIteration as stop:
            self.need, self.result = None, stop.value
        except Exception as error:
            self.fail(error)
        if isinstance(self.need, Request):
            self.last_site = self.need.site
            if self.journal.ticket and self.journal.ticket[0] == self.need.address:
                self.ticket = self.journal.ticket[1] - time.time() + time.monotonic()
        self.journal.ticket = None

    def restart(self) -> None:
        self._walk = self._plan(self)

    def fail(self, error: Exception) -> None:
        log.error("the web probe failed on %s", self.domain, exc_info=error)
        self.need, self.result = None, failure(error)

    def learn_host(self, name: str, host: HostAddresses | None) -> None:
        self.journal.hosts[name] = host.addresses if host and host.known else None

    def take(self, response: Response) -> None:
        self.journal.record(response.attempt, response.body)
        tls = response.attempt.exchange.tls
        if tls and tls.verdict == "untrusted" and response.certificates:
            self.journal.untrusted_chains[tls.chain[0]] = tuple(response.certificates.values())
        for fingerprint in response.certificates.keys() - self.journal.certificates:
            self.journal.certificates.add(fingerprint)
            self.certificates[fingerprint] = response.certificates[fingerprint]

    def tls_of(self, origin: str, address: str) -> TlsSession | None:
        exchanges = (each.exchange for each in reversed(self.journal.attempts) if each.exchange.address == address)
        return next((each.tls for each in exchanges if each.tls and split(each.url).origin == origin), None)

    def has_tried(self, address: str, port: int) -> bool:
        exchanges = (attempt.exchange for attempt in self.journal.attempts)
        return any(each.address == address and split(each.url).port == port for each in exchanges)

    def outcome(self) -> T | Waiting | Failed:
        if self.result is not None:
            return self.result
        self._walk.close()  # it refers back to this job, whose pages would otherwise wait for the collector
        now = time.monotonic()
        if self.ticket is not None and isinstance(self.need, Request):
            self.journal.ticket = (self.need.address, self.ticket - now + time.time())
        seconds = max(0.0, self.due - now)
        return Waiting(seconds, self.journal.save(), self.certificates, self.documents)
