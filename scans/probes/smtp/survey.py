"""Gets each address and port measured once per cycle, by whichever worker comes first."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait

import msgspec

from scans.probes.connector import Endpoint, Outage, Refusal, Refused
from scans.probes.contract import Failed, ProbeContext, Visit, failure
from scans.probes.dns.lookup import check_uplink
from scans.probes.smtp.dialogue import Measurement, measure

log = logging.getLogger(__name__)

Result = Measurement | Refusal | Failed

_THREADS = 128
_TICK = 0.25  # results are gathered for this long, so that they are written in bulk
_LONGEST_SLEEP = 1.0
_BUSY_WAIT = 1.0  # before asking again about a server that someone else is measuring
_HOLD_MARGIN = 30

_decoder = msgspec.msgpack.Decoder(Measurement)


def key_of(endpoint: Endpoint) -> str:
    """Names both the shared measurement and the claim on the gate that serves as its lock."""
    return f"smtp:{endpoint[0]}:{endpoint[1]}"


class Survey:
    """`slots` are turns at the address rate, as Unix times, that an earlier call reserved and could not wait for.

    `domain` is one of those being scanned. The zones above it show whether our uplink works.
    """

    def __init__(self, context: ProbeContext, slots: Mapping[Endpoint, float], domain: str) -> None:
        self.results: dict[Endpoint, Result] = {}
        self.slots = _postponed(slots)
        self._context, self._domain = context, domain
        self._busy_until: dict[Endpoint, float] = {}
        self._held: set[Endpoint] = set()
        self._running: dict[Endpoint, Future[Result]] = {}

    def run(self, wanted: Callable[[], Mapping[Endpoint, str]]) -> None:
        """Fill `results` until what is left needs a wait. `wanted` gives what is missing, with the host to ask for."""
        checked_at, go_on = 0.0, True
        try:
            with ThreadPoolExecutor(_THREADS, "smtp") as pool:
                while True:
                    if time.monotonic() - checked_at >= 1:
                        checked_at, go_on = time.monotonic(), self._context.checkpoint() and go_on
                    known = len(self.results)
                    if go_on:
                        self._start(pool, wanted())
                    if self._running:
                        wait(self._running.values(), _TICK)
                        self._collect()
                    elif len(self.results) == known:
                        return
        finally:
            self._release(self._held)

    def seconds_until(self, endpoint: Endpoint) -> float:
        return max(0.0, max(self.slots.get(endpoint, 0), self._busy_until.get(endpoint, 0)) - time.time())

    def _is_due(self, endpoint: Endpoint) -> bool:
        now = time.time()
        return self.slots.get(endpoint, 0) <= now + _LONGEST_SLEEP and self._busy_until.get(endpoint, 0) <= now

    def _start(self, pool: ThreadPoolExecutor, wanted: Mapping[Endpoint, str]) -> None:
        due = self._recall([each for each in wanted if each not in self._running and self._is_due(each)])
        # No more than can start at once: in the pool's queue a claim could run out, and a slot pass.
        claimed = self._claim(due[: _THREADS - len(self._running)])
        missing = self._recall(claimed)  # the last holder may have finished since we looked
        self._reserve([each for each in missing if each not in self.slots])
        for endpoint in filter(self._is_due, missing):
            self._running[endpoint] = pool.submit(self._measure, wanted[endpoint], endpoint, self.slots.pop(endpoint))
        self._release([each for each in claimed if each not in self._running])

    def _measure(self, host: str, endpoint: Endpoint, slot: float) -> Result:
        if (pause := slot - time.time()) > 0:
            time.sleep(pause)
        try:
            return measure(self._context.connector, self._context.helo_name, host, *endpoint)
        except Refused as refused:  # an opt-out that came after the plan was made
            return refused.refusal
        except Outage:
            raise
        except Exception as error:
            log.exception("the mail scan of %s failed", key_of(endpoint))
            return failure(error)

    def _collect(self) -> None:
        finished = {endpoint: future.result() for endpoint, future in self._running.items() if future.done()}
        if any(isinstance(each, Measurement) and each.temporary and each.session.error for each in finished.values()):
            check_uplink(self._context, self._domain)
        entries = [
            (endpoint[0], key_of(endpoint), msgspec.msgpack.encode(result))
            for endpoint, result in finished.items()
            if isinstance(result, Measurement)
        ]
        if entries:
            self._context.shared.remember(entries)
        self._release(finished)
        self.results |= finished
        for endpoint in finished:
            del self._running[endpoint]

    def _recall(self, endpoints: list[Endpoint]) -> list[Endpoint]:
        """Takes over what is known, and gives the rest."""
        stored = self._context.shared.recall({address for address, _ in endpoints}) if endpoints else {}
        for endpoint in endpoints:
            if (value := stored.get(key_of(endpoint))) and (found := decode(value)) and not found.stale:
                self.results[endpoint] = found
        return [each for each in endpoints if each not in self.results]

    def _claim(self, endpoints: list[Endpoint]) -> list[Endpoint]:
        hold = self._context.connector.timeout + _HOLD_MARGIN
        turns = self._context.gate.claim(list(map(key_of, endpoints)), 0, hold) if endpoints else {}
        granted = [each for each in endpoints if turns[key_of(each)].granted]
        self._held.update(granted)
        self._busy_until |= {each: time.time() + _BUSY_WAIT for each in endpoints if each not in self._held}
        return granted

    def _release(self, endpoints: Collection[Endpoint]) -> None:
        if endpoints:
            self._context.gate.release({key_of(each): Visit() for each in endpoints})
            self._held = self._held.difference(endpoints)

    def _reserve(self, endpoints: list[Endpoint]) -> None:
        if endpoints:
            times = self._context.gate.reserve(Counter(address for address, _ in endpoints))
            offset = time.time() - time.monotonic()
            starts = {address: iter(each) for address, each in times.items()}
            self.slots |= {endpoint: next(starts[endpoint[0]]) + offset for endpoint in endpoints}


def decode(value: bytes) -> Measurement | None:
    try:
        return _decoder.decode(value)
    except msgspec.DecodeError:  # written by another version
        return None


def _postponed(slots: Mapping[Endpoint, float]) -> dict[Endpoint, float]:
    """When we come back late, an address's slots move together, so that they keep their distance."""
    now = time.time()
    lateness: dict[str, float] = {}
    for (address, _), slot in slots.items():
        lateness[address] = max(lateness.get(address, 0), now - slot)
    return {endpoint: slot + lateness[endpoint[0]] for endpoint, slot in slots.items()}
