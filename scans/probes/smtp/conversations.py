"""Runs conversations on threads and shares their results. Slow ones go on after the probe has returned."""

import atexit
import logging
import threading
import time
from collections.abc import Collection, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace

from scans.probes.connector import ConnectorRefusal, Outage, Refused
from scans.probes.contacts import Blocked
from scans.probes.contract import Failed, Visit, failure
from scans.probes.dns.lookup import check_uplink, ipv6_works
from scans.probes.pacing import Booking
from scans.probes.smtp.contacts import contact_of
from scans.probes.smtp.context import MailContext
from scans.probes.smtp.dialogue import Measurement, measure
from scans.probes.smtp.dials import Crash, Dial, Result, entries_for
from scans.probes.stream import NO_ANSWER

log = logging.getLogger(__name__)

PATIENCE = 2.0  # seconds that a worker waits for a conversation

_TICK = 0.25  # results are gathered for this long, so that they are written in bulk
_GATHER = 2.0  # seconds for which failures are gathered, since a block shows in their number
_MAX_DETACHED = 256  # conversations in one process
_HOLD_MARGIN = 60  # seconds, for the review
_CONNECT_SHARE = 0.5  # of the timeout; by then a connection stands or has failed

_detached: set["Conversations"] = set()
_detached_lock = threading.Lock()


@dataclass(frozen=True, slots=True)
class Requester:
    """On whose behalf a connection is made."""

    host: str
    domain: str


@dataclass(frozen=True, slots=True)
class _Running:
    future: Future[Result]
    overdue_at: float


class Conversations:
    """Holds the claim on each server until its result is shared. A failure is shared only once it is not ours.

    `domain` is one of those being scanned. The zones above it show whether our uplink works.
    """

    def __init__(self, context: MailContext, domain: str) -> None:
        self.results: dict[Dial, Result] = {}
        self.locks: set[str] = set()
        self._context, self._domain = context, domain
        self._requesters: dict[Dial, Requester] = {}
        self._running: dict[Dial, _Running] = {}
        self._unreviewed: dict[Dial, Measurement] = {}
        self._review_at: float | None = None

    @property
    def count(self) -> int:
        return len(self._running)

    def claim(self, dials: Collection[Dial]) -> list[Dial]:
        """Gives those whose server no other worker is talking to."""
        context = self._context
        hold = context.greeting_timeout + 2 * context.connector.timeout + _HOLD_MARGIN
        turns = context.gate.claim([each.lock for each in dials], 0, hold) if dials else {}
        granted = [each for each in dials if turns[each.lock].granted]
        self.locks.update(each.lock for each in granted)
        return granted

    def release(self, dials: Collection[Dial]) -> None:
        self._unlock({each.lock for each in dials})

    def release_all(self) -> None:
        self._unlock(set(self.locks))

    def _unlock(self, locks: set[str]) -> None:
        if locks:
            self._context.gate.release(dict.fromkeys(locks, Visit()))
            self.locks -= locks

    def start(self, dial: Dial, requester: Requester, booking: Booking) -> None:
        """Starts a claimed conversation, which waits for its booked turn."""
        patience = PATIENCE
        if ":" in dial.address:  # the loss of our IPv6 is not shared, so the caller has to see it
            patience = max(patience, _CONNECT_SHARE * self._context.connector.timeout)
        future: Future[Result] = Future()
        self._requesters[dial] = requester
        starts_at = max(time.monotonic(), booking.starts_at)
        self._running[dial] = _Running(future, overdue_at=starts_at + patience)
        # A pool's threads would keep a stopped command alive for the whole wait.
        threading.Thread(target=self._converse, args=(dial, booking, future), name="smtp", daemon=True).start()

    def _converse(self, dial: Dial, booking: Booking, future: Future[Result]) -> None:
        booking.wait()
        try:
            future.set_result(measure(self._context, self._requesters[dial].host, dial.address, dial.port))
        except Refused as refused:  # an opt-out that came after the plan was made
            future.set_result(refused.refusal)
        except Outage as outage:
            future.set_exception(outage)
        except Exception as error:
            log.exception("the mail scan of %s failed", dial.lock)
            future.set_result(failure(error))

    def are_overdue(self) -> bool:
        now = time.monotonic()
        return all(each.overdue_at <= now for each in self._running.values())

    def collect(self) -> None:
        """Waits a moment, and adds what has ended to `results`. Raises Outage or Blocked."""
        wait([each.future for each in self._running.values()], _TICK)
        ended = {dial: each.future.result() for dial, each in self._running.items() if each.future.done()}
        for dial in ended:
            del self._running[dial]
        if any(map(_has_failed, ended.values())):
            check_uplink(self._context, self._domain)
        over_ipv6 = [dial for dial, result in ended.items() if ":" in dial.address and _is_unanswered(result)]
        if over_ipv6 and not ipv6_works(self._context, self._domain):
            ended |= {dial: self._no_route(dial) for dial in over_ipv6}
        settled = {}
        for dial, result in ended.items():
            if dial.port == 25 and isinstance(result, Measurement):
                self._unreviewed[dial] = result
                if self._needs_review(result):
                    self._review_at = self._review_at or time.monotonic() + _GATHER
                    continue
            settled[dial] = result
        self._settle(settled)
        if not self._running or (self._review_at and self._review_at <= time.monotonic()):
            self.review()

    def _needs_review(self, measurement: Measurement) -> bool:
        return contact_of(measurement, self._context.connector.timeout).troubled

    def review(self) -> None:
        """Settles the failures on port 25 that have been gathered. Raises Outage or Blocked."""
        measurements = self._unreviewed
        self._unreviewed = {}
        self._review_at = None
        if not measurements:
            return
        submitting = {dial.address for dial, result in self.results.items() if dial.port != 25 and _greeted(result)}
        timeout = self._context.connector.timeout
        contacts = [
            contact_of(measurement, timeout, self._requesters[dial].domain, dial.address in submitting)
            for dial, measurement in measurements.items()
        ]
        self._context.review(self._context, contacts)
        self._settle(
            {
                dial: self._no_route(dial) if measurement.prohibited else measurement
                for dial, measurement in measurements.items()
                if dial not in self.results
            }
        )

    def _no_route(self, dial: Dial) -> ConnectorRefusal:
        return ConnectorRefusal("no_route", self._requesters[dial].host, dial.address, dial.port)

    def _settle(self, results: Mapping[Dial, Result]) -> None:
        entries = []
        for dial, result in results.items():
            if isinstance(result, Measurement):
                entries += entries_for(dial, result)
            elif isinstance(result, Failed) and self in _detached:  # or its domains would dial for ever
                entries += entries_for(dial, Crash(result.reason, time.time()))
        if entries:
            self._context.shared.remember(entries)
        self.release(results)
        self.results.update(results)

    def detach(self) -> bool:
        """Leaves the running conversations to a thread, which shares their results. False if that cannot be done.

        Call `review` first. Raises Outage.
        """
        if not self._context.close_database:
            return False
        check_uplink(self._context, self._domain)  # the thread could not report its loss
        with _detached_lock:
            if sum(each.count for each in _detached) + self.count > _MAX_DETACHED:
                return False
            _detached.add(self)
        self.results = dict(self.results)  # the caller keeps the old one
        self._context = replace(self._context, checkpoint=lambda: True)
        threading.Thread(target=self._finish, name="smtp-detached", daemon=True).start()
        return True

    def _finish(self) -> None:
        close_database = self._context.close_database
        assert close_database
        try:
            # Without a result, the domains that wait for these servers dial again, and meet the trouble themselves.
            with suppress(Outage, Blocked):
                while self._running:
                    self.collect()
                    close_database()
            self.release_all()
        except Exception:
            log.exception("slow mail servers' results could not be shared")
        finally:
            close_database()
            with _detached_lock:
                _detached.discard(self)


def _has_failed(result: Result) -> bool:
    return isinstance(result, Measurement) and result.temporary and bool(result.session.error)


def _is_unanswered(result: Result) -> bool:
    return isinstance(result, Measurement) and result.temporary and result.session.error_kind in NO_ANSWER


def _greeted(result: Result) -> bool:
    return isinstance(result, Measurement) and result.session.code == 220


@atexit.register
def _release_detached() -> None:
    """Spares the next process the wait for these claims to run out."""
    with _detached_lock, suppress(Exception):
        for conversations in _detached:
            conversations.release_all()
