"""Gets each address and port measured once per cycle, by whichever worker comes first."""

import time
from collections import Counter
from collections.abc import Callable, Mapping

from scans.probes.smtp.context import MailContext
from scans.probes.smtp.conversations import Conversations, Requester
from scans.probes.smtp.dials import Dial, Result, recall

_THREADS = 128
_LONGEST_SLEEP = 1.0
_BUSY_WAIT = 1.0  # before asking again about a server that someone else is measuring
_TURN_FOR_NAMES = 3.0  # seconds of one call in which further names are asked for; they go one at a time


class MailScheduler:
    """`slots` are turns at the address rate, as Unix times, that an earlier call reserved and could not wait for.

    `domain` is one of those being scanned.
    """

    def __init__(self, context: MailContext, slots: Mapping[Dial, float], domain: str) -> None:
        self.slots = _postponed(slots)
        self._context = context
        self._conversations = Conversations(context, domain)
        self.results: dict[Dial, Result] = self._conversations.results
        self._busy_until: dict[str, float] = {}
        self._names_until = time.monotonic() + _TURN_FOR_NAMES

    def run(self, wanted: Callable[[], Mapping[Dial, Requester]]) -> None:
        """Fills `results` until what is left needs a wait. `wanted` gives what is missing. Raises Outage or Blocked."""
        conversations = self._conversations
        checked_at, go_on, detached = 0.0, True, False
        try:
            while True:
                if time.monotonic() - checked_at >= 1:
                    checked_at, go_on = time.monotonic(), self._context.checkpoint() and go_on
                known = len(self.results)
                if go_on:
                    self._start(wanted())
                if conversations.count and conversations.are_overdue():
                    conversations.review()
                    if len(self.results) == known and (detached := self._detach()):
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
        return max(0.0, max(self.slots.get(dial, 0), self._busy_until.get(dial.lock, 0)) - time.time())

    def is_busy(self, dial: Dial) -> bool:
        """Is someone else talking to that server?"""
        return dial.lock in self._busy_until

    def _is_due(self, dial: Dial) -> bool:
        now = time.time()
        return self.slots.get(dial, 0) <= now + _LONGEST_SLEEP and self._busy_until.get(dial.lock, 0) <= now

    def _start(self, wanted: Mapping[Dial, Requester]) -> None:
        conversations = self._conversations
        due = self._recall([each for each in wanted if each.lock not in conversations.locks and self._is_due(each)])
        if time.monotonic() > self._names_until:
            due = [each for each in due if not each.name]
        # One for each server, and no more than can start at once: while waiting, a claim could run out, or a slot pass.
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
        self._reserve([each for each in missing if each not in self.slots])
        starting = list(filter(self._is_due, missing))
        for dial in starting:
            conversations.start(dial, wanted[dial], self.slots.pop(dial))
        conversations.release([each for each in claimed if each not in starting])

    def _recall(self, dials: list[Dial]) -> list[Dial]:
        """Takes over what is known, and gives the rest."""
        self.results.update(recall(self._context.shared, dials))
        return [each for each in dials if each not in self.results]

    def _reserve(self, dials: list[Dial]) -> None:
        if dials:
            times = self._context.gate.reserve(Counter(each.address for each in dials))
            offset = time.time() - time.monotonic()
            starts = {address: iter(each) for address, each in times.items()}
            self.slots |= {dial: next(starts[dial.address]) + offset for dial in dials}


def _postponed(slots: Mapping[Dial, float]) -> dict[Dial, float]:
    """When we come back late, an address's slots move together, so that they keep their distance."""
    now = time.time()
    lateness: dict[str, float] = {}
    for dial, slot in slots.items():
        lateness[dial.address] = max(lateness.get(dial.address, 0), now - slot)
    return {dial: slot + lateness[dial.address] for dial, slot in slots.items()}
