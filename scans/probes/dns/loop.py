"""A small event loop. Django refuses database calls under asyncio's, and the gate and the checkpoint make them."""

import heapq
import itertools
import selectors
import socket
import time
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Sequence
from typing import Any, Generic, TypeVar

from scans.probes.connector import Outage

T = TypeVar("T")


class Future(Generic[T]):
    __slots__ = ("_error", "_ready", "_value", "_waiters", "done")
    _value: T

    def __init__(self, loop: "Loop") -> None:
        self.done = False
        self._ready = loop.ready
        self._error: Exception | None = None
        self._waiters: list[Task[Any]] = []

    def resolve(self, value: T) -> None:
        """Only the first value counts, so a reply and its timeout may race."""
        if not self.done:
            self._value = value
            self._finish()

    def result(self) -> T:
        if self._error:
            raise self._error
        return self._value

    def _finish(self) -> None:
        self.done = True
        self._ready.extend(self._waiters)
        self._waiters.clear()

    def __await__(self) -> Generator["Future[T]", None, T]:
        if not self.done:
            yield self
        return self.result()


class Task(Future[T]):
    """An error goes to whoever awaits the task, but an Outage ends the whole loop."""

    __slots__ = ("coroutine",)
    coroutine: Coroutine[Any, None, T]

    def step(self) -> None:
        try:
            self.coroutine.send(None)._waiters.append(self)
        except StopIteration as stop:
            self.resolve(stop.value)
        except Outage:
            raise
        except Exception as error:
            self._error = error
            self._finish()


class Loop:
    def __init__(self) -> None:
        self.ready: deque[Task[Any]] = deque()
        self._tasks: set[Task[Any]] = set()
        self._timers: list[tuple[float, int, Callable[..., object], tuple[Any, ...]]] = []
        self._order = itertools.count()
        self._selector = selectors.DefaultSelector()

    def spawn(self, coroutine: Coroutine[Any, None, T]) -> Task[T]:
        task: Task[T] = Task(self)
        task.coroutine = coroutine
        self._tasks.add(task)
        self.ready.append(task)
        return task

    def all_done(self, futures: Sequence[Future[Any]]) -> Future[None]:
        async def wait() -> None:
            for future in futures:
                await future

        return self.spawn(wait())

    def call_later(self, seconds: float, callback: Callable[..., object], *arguments: Any) -> None:
        heapq.heappush(self._timers, (time.monotonic() + seconds, next(self._order), callback, arguments))

    def sleep(self, seconds: float) -> Future[None]:
        future: Future[None] = Future(self)
        self.call_later(seconds, future.resolve, None)
        return future

    def watch(self, sock: socket.socket, on_readable: Callable[[], None]) -> None:
        """The loop owns the socket from here on."""
        self._selector.register(sock, selectors.EVENT_READ, on_readable)

    def discard(self, sock: socket.socket) -> None:
        if sock.fileno() >= 0:
            self._selector.unregister(sock)
            sock.close()

    def run(self, goal: Future[Any], carry_on: Callable[[], bool]) -> None:
        """Until the goal is done, or `carry_on`, which is called once a second, says no."""
        ask_at = time.monotonic() + 1
        while True:
            while self.ready:
                task = self.ready.popleft()
                task.step()
                if task.done:
                    self._tasks.discard(task)
            if goal.done:
                return
            if time.monotonic() >= ask_at:
                if not carry_on():
                    return
                ask_at = time.monotonic() + 1
            self._wait(min(ask_at, self._timers[0][0]) if self._timers else ask_at)

    def _wait(self, until: float) -> None:
        # Only timers that were due before the sockets were read fire: our own slowness is nobody's timeout.
        now = time.monotonic()
        for key, _ in self._selector.select(max(0, until - now)):
            key.data()
        while self._timers and self._timers[0][0] <= now:
            _, _, callback, arguments = heapq.heappop(self._timers)
            callback(*arguments)

    def close(self) -> None:
        for task in self._tasks:
            task.coroutine.close()
        for key in list(self._selector.get_map().values()):
            if isinstance(key.fileobj, socket.socket):
                self.discard(key.fileobj)
        self._selector.close()
        self._tasks.clear()
        self._timers.clear()


class Slots:
    """Lets a limited number of tasks in at a time, in order of arrival."""

    def __init__(self, loop: Loop, count: int) -> None:
        self._loop = loop
        self._free = count
        self._line: deque[Future[None]] = deque()

    async def enter(self) -> None:
        if self._free:
            self._free -= 1
        else:
            self._line.append(Future(self._loop))
            await self._line[-1]

    def leave(self) -> None:
        if self._line:
            self._line.popleft().resolve(None)
        else:
            self._free += 1
