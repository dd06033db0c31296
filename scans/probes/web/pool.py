"""A thread pool whose callbacks run on the thread that called the probe, which alone may use the database."""

import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

from scans.probes.connector import Outage
from scans.probes.contract import Gate, Turn, Visit

T = TypeVar("T")

THREADS = 128


class CallbackPool:
    def __init__(self) -> None:
        self.running = 0  # pieces of work whose callbacks have yet to run
        self._threads = ThreadPoolExecutor(THREADS, "web")
        self._callbacks: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._closed = False

    @property
    def free_threads(self) -> int:
        return THREADS - self.running

    def submit(self, work: Callable[[], T], callback: Callable[[Future[T]], None]) -> None:
        """Runs `work` on a thread. Once it has ended, `run_callbacks` passes its future to `callback`."""

        def finish(future: Future[T]) -> None:
            self.running -= 1
            callback(future)

        self.running += 1
        future = self._threads.submit(work)
        future.add_done_callback(lambda done: self._callbacks.put(partial(finish, done)))

    def run_next_callback(self, deadline: float) -> None:
        """Waits for one callback until that time.monotonic(), and runs it."""
        with suppress(Empty):
            self._next_callback(deadline)()

    def run_callbacks(self, deadline: float) -> None:
        """Runs callbacks as they come, until that time.monotonic() or until no work is left."""
        with suppress(Empty):
            while self.running:
                self._next_callback(deadline)()

    def _next_callback(self, deadline: float) -> Callable[[], None]:
        return self._callbacks.get(timeout=max(0.0, deadline - time.monotonic()))

    def call_on_main_thread(self, function: Callable[[], T]) -> T:
        """Has the probe's own thread call a function, and waits for the result. For use on the pool's threads."""
        result: Future[T] = Future()
        self._callbacks.put(lambda: result.set_result(function()))
        while not wait([result], 0.2).done:
            if self._closed:
                raise Outage("the gate did not answer")
        return result.result()

    def close(self) -> None:
        """Waits for the running work, and drops its callbacks."""
        self._closed = True
        self._threads.shutdown()


class GateProxy:
    """Stands in for the gate on the pool's threads, and passes each call to the probe's own thread."""

    def __init__(self, gate: Gate, pool: CallbackPool) -> None:
        self._gate = gate
        self._call = pool.call_on_main_thread

    def claim(self, sites: Collection[str], delay: float, hold: float) -> dict[str, Turn]:
        return self._call(lambda: self._gate.claim(sites, delay, hold))

    def release(self, visits: Mapping[str, Visit]) -> None:
        self._call(lambda: self._gate.release(visits))

    def reserve(self, requests: Mapping[str, int]) -> dict[str, list[float]]:
        return self._call(lambda: self._gate.reserve(requests))

    def backlog(self, addresses: Collection[str]) -> dict[str, float]:
        return self._call(lambda: self._gate.backlog(addresses))

    def report_throttling(self, address: str, sites: Collection[str], retry_after: float) -> None:
        self._call(lambda: self._gate.report_throttling(address, sites, retry_after))
