"""Keeps the address rate. Every probe books its requests here, and starts each one at its booked time."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from scans.probes.contract import Gate

_LOOKAHEAD = 0.5  # seconds' worth of an address's turns in one allowance
_FIRST_ALLOWANCE = 2  # the fewest turns whose spacing shows the rate
_SHORTEST_INTERVAL = 0.001  # stands in where an address has no rate
_NEARLY_IDLE = 0.1  # seconds of turns that others have booked
_BACK_OFF = 5.0  # seconds


@dataclass(frozen=True, slots=True)
class Booking:
    """The turn of one request at an address."""

    address: str
    starts_at: float  # time.monotonic()

    @property
    def seconds_left(self) -> float:
        """Gives the time until the turn, which is negative once it has passed."""
        return self.starts_at - time.monotonic()

    def wait(self) -> None:
        """Sleeps until the turn. Any thread may call it."""
        time.sleep(max(0.0, self.seconds_left))

    def save(self) -> "SavedBooking":
        return SavedBooking(self.address, time.time() + self.seconds_left)


@dataclass(frozen=True, slots=True)
class SavedBooking:
    """A booking in the state of a waiting scan, which may go on in another process."""

    address: str
    unix_time: float

    def restore(self) -> Booking:
        seconds_left = self.unix_time - time.time()
        return Booking(self.address, time.monotonic() + seconds_left)


@dataclass(slots=True)
class _AddressState:
    last_turn: float = 0  # time.monotonic()
    allowance: int = _FIRST_ALLOWANCE
    idle_at: float = 0  # time.monotonic() at which the others' turns should be over
    was_busy: bool = False


class AddressPacer:
    """Books turns at the gate for one call of a probe. Use it only on the thread that called the probe.

    A turn that is booked and not used is lost to all workers. So a probe with many requests for one address books
    only its `allowance`, and comes back at `opens_at`.
    """

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._addresses: dict[str, _AddressState] = {}

    def book(self, addresses: Sequence[str]) -> list[Booking]:
        """Books one turn for each entry, in order, with one write. An address may be listed many times."""
        if not addresses:
            return []
        times = self._gate.reserve(Counter(addresses))
        for address, starts in times.items():
            self._note_rate(address, starts)
        unassigned = {address: iter(starts) for address, starts in times.items()}
        return [Booking(address, next(unassigned[address])) for address in addresses]

    def allowance(self, address: str) -> int:
        """Gives the number of turns to book now, which is none while enough of ours lie ahead."""
        if self.opens_at(address) > time.monotonic():
            return 0
        return self._state(address).allowance

    def opens_at(self, address: str, low_priority: bool = False) -> float:
        """Gives the time.monotonic() at which it is worth booking again."""
        state = self._state(address)
        opens_at = state.last_turn - _LOOKAHEAD
        return max(opens_at, state.idle_at) if low_priority else opens_at

    def find_busy(self, addresses: Collection[str]) -> set[str]:
        """Finds the addresses where any worker has turns booked. Requests of low priority must not book there yet."""
        backlog = self._gate.backlog(addresses) if addresses else {}
        busy = {address for address, seconds in backlog.items() if seconds > _NEARLY_IDLE}
        for address in addresses:
            state = self._state(address)
            if address in busy:
                # Busy twice in a row: someone else keeps booking, and our worker has better things to do.
                back_off = _BACK_OFF if state.was_busy else 0
                state.idle_at = time.monotonic() + backlog[address] + back_off
            state.was_busy = address in busy
        return busy

    def _note_rate(self, address: str, starts: list[float]) -> None:
        state = self._state(address)
        state.last_turn = starts[-1]
        if len(starts) > 1:
            interval = (starts[-1] - starts[0]) / (len(starts) - 1)
            turns = int(_LOOKAHEAD / max(interval, _SHORTEST_INTERVAL))
            state.allowance = max(1, turns)

    def _state(self, address: str) -> _AddressState:
        if address not in self._addresses:
            self._addresses[address] = _AddressState()
        return self._addresses[address]
