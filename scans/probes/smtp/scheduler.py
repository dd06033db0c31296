"""Gets each address and port measured once per cycle, by whichever worker comes first."""

import time
from collections.abc import Callable, Mapping

from scans.probes.pacing import AddressPacer, Booking
from scans.probes.smtp.context import MailContext
from scans.probes.smtp.conversations import Conversations, Requester
from scans.probes.smtp.dials import Dial, Result, recall

_THREADS = 128
_LONGEST_SLEEP = 1.0
_BUSY_WAIT = 1.0  # before asking again about a server that someone else is measuring
_TURN_FOR_NAMES = 3.0  # seconds of one call in which further names are asked for; they go one at a time


class MailScheduler:
    """Chooses the conversations that start next, for one call of the probe.

    `bookings` are those that an earlier call made and could not wait for. `domain` is one of those being scanned.
    """

    def __init__(self, context: MailContext, bookings: Mapping[Dial, Booking], domain: str) -> None:
        self.bookings = _postponed(bookings)
        self._pacer = AddressPacer(context.gate)
        self._context = context
        self._conversations = Conversations(context, domain)
        self.results: dict[Dial, Result] = self._conversations.results
        self._busy_until: dict[str, float] = {}
        self._names_until = time.monotonic() + _TURN_FOR_NAMES

    def run(self, wanted: Callable[[], Mapping[Dial, Requester]]) -> None:
        """Fills `results` until what is left needs a wait. `wanted` gives what is missing. Raises Outage or Blocked."""
        conversations = self._conversations
        checked_at = 0.0
        go_on = True
        detached = False
        try:
            while True:
                if time.monotonic() - checked_at >= 1:
                    checked_at = time.monotonic()
                    go_on = self._context.checkpoint() and go_on
                known = len(self.results)
                if go_on:
                    self._start(wanted())
                if conversations.count and conversations.are_overdue():
                    conversations.review()
                    detached = len(self.results) == known and self._detach()
                    if detached:
                        return
                if conversations.count:
                    conversations.collect()
                elif len(self.results) == known:
                    return
        finally:
            if not detached:
                conversations.release_all()

    def _detach(self) -> bool:
        locks = list(self._conversations.locks)
        if not self._conversations.detach():
            return False
        self._busy_until |= dict.fromkeys(locks, time.time() + _BUSY_WAIT)
        return True

    def seconds_until(self, dial: Dial) -> float:
        """Gives the wait for the dial's turn, or for another look at its busy server."""
        busy_for = self._busy_until.get(dial.lock, 0) - time.time()
        return max(0.0, self._seconds_to_turn(dial), busy_for)

    def _seconds_to_turn(self, dial: Dial) -> float:
        return self.bookings[dial].seconds_left if dial in self.bookings else 0

    def is_busy(self, dial: Dial) -> bool:
        """Is someone else talking to that server?"""
        return dial.lock in self._busy_until

    def _is_due(self, dial: Dial) -> bool:
        is_free = self._busy_until.get(dial.lock, 0) <= time.time()
        return is_free and self._seconds_to_turn(dial) <= _LONGEST_SLEEP

    def _start(self, wanted: Mapping[Dial, Requester]) -> None:
        conversations = self._conversations
        unclaimed = [each for each in wanted if each.lock not in conversations.locks]
        due = self._recall(list(filter(self._is_due, unclaimed)))
        if time.monotonic() > self._names_until:
            due = [each for each in due if not each.name]
        # One for each server, and no more than can start at once: while waiting, a claim could run out, or a turn pass.
        by_lock: dict[str, Dial] = {}
        for dial in due:
            by_lock.setdefault(dial.lock, dial)
        chosen = list(by_lock.values())[: _THREADS - conversations.count]
        claimed = conversations.claim(chosen)
        for dial in chosen:
            if dial.lock in conversations.locks:
                self._busy_until.pop(dial.lock, None)
            else:
                self._busy_until[dial.lock] = time.time() + _BUSY_WAIT
        missing = self._recall(claimed)  # the last holder may have finished since we looked
        self._book([each for each in missing if each not in self.bookings])
        starting = list(filter(self._is_due, missing))
        for dial in starting:
            conversations.start(dial, wanted[dial], self.bookings.pop(dial))
        conversations.release([each for each in claimed if each not in starting])

    def _recall(self, dials: list[Dial]) -> list[Dial]:
        """Takes over what is known, and gives the rest."""
        self.results.update(recall(self._context.shared, dials))
        return [each for each in dials if each not in self.results]

    def _book(self, dials: list[Dial]) -> None:
        bookings = self._pacer.book([each.address for each in dials])
        self.bookings.update(zip(dials, bookings, strict=True))


def _postponed(bookings: Mapping[Dial, Booking]) -> dict[Dial, Booking]:
    """Moves an address's turns together when we come back late, so that they keep their distance."""
    lateness: dict[str, float] = {}
    for booking in bookings.values():
        lateness[booking.address] = max(lateness.get(booking.address, 0), -booking.seconds_left)
    return {dial: Booking(each.address, each.starts_at + lateness[each.address]) for dial, each in bookings.items()}
