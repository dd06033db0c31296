"""Runs the DNS scan's coroutines on asyncio, and pauses the loop for calls that use the database.

Django refuses database calls while an event loop is running, and the gate and the checkpoint make them.
"""

import asyncio
import socket
import time
from asyncio import Future, Task
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, TypeVar

from scans.probes.connector import Outage

T = TypeVar("T")

_CHECKPOINT_INTERVAL = 1.0  # seconds


def resolve(future: Future[T], value: T) -> None:
    """Sets a future's result unless it has one, so that a reply and its timeout may race."""
    if not future.done():
        future.set_result(value)


class Loop:
    """Owns one batch's tasks and sockets. A task's error goes to whoever awaits it, but an Outage ends the run."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(self._on_callback_error)
        self._tasks: set[Task[Any]] = set()
        self._sockets: set[socket.socket] = set()
        self._blocking_calls: deque[Callable[[], None]] = deque()
        self._error: BaseException | None = None

    def spawn(self, coroutine: Coroutine[Any, Any, T]) -> Task[T]:
        task = self._loop.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._on_task_done)
        return task

    def all_done(self, futures: Sequence[Future[Any]]) -> Task[None]:
        async def wait() -> None:
            for future in futures:
                await future

        return self.spawn(wait())

    def call_blocking_later(self, seconds: float, callback: Callable[[], None]) -> None:
        """Schedules a callback that may use the database. The loop pauses for it."""

        def pause() -> None:
            self._blocking_calls.append(callback)
            self._loop.stop()

        self._loop.call_later(seconds, pause)

    def call_later(self, seconds: float, callback: Callable[..., object], *arguments: Any) -> None:
        self._loop.call_later(seconds, callback, *arguments)

    def watch(self, sock: socket.socket, on_readable: Callable[[], None]) -> None:
        """Calls back whenever the socket can be read. The loop owns the socket from here on."""
        self._sockets.add(sock)
        self._loop.add_reader(sock.fileno(), on_readable)

    def discard(self, sock: socket.socket) -> None:
        self._sockets.remove(sock)
        self._loop.remove_reader(sock.fileno())
        sock.close()

    def run(self, goal: Future[Any], checkpoint: Callable[[], bool]) -> None:
        """Runs until the goal is done, or until `checkpoint`, which is called once a second, gives False."""
        goal.add_done_callback(lambda _: self._loop.stop())
        next_checkpoint = time.monotonic() + _CHECKPOINT_INTERVAL
        while True:
            self._run_until_paused(next_checkpoint)
            while self._blocking_calls:
                self._blocking_calls.popleft()()
            if goal.done():
                if isinstance(error := goal.exception(), Outage):  # its callbacks may not have run yet
                    raise error
                return
            if time.monotonic() >= next_checkpoint:
                if not checkpoint():
                    return
                next_checkpoint = time.monotonic() + _CHECKPOINT_INTERVAL

    def close(self) -> None:
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            self._loop.stop()  # so it makes only one pass
            self._loop.run_forever()
        for sock in list(self._sockets):
            self.discard(sock)
        self._loop.close()

    def _run_until_paused(self, deadline: float) -> None:
        timer = self._loop.call_at(deadline, self._loop.stop)
        self._loop.run_forever()
        timer.cancel()
        if self._error:
            raise self._error

    def _on_task_done(self, task: Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Outage):
            self._fail(error)

    def _on_callback_error(self, loop: asyncio.AbstractEventLoop, details: dict[str, Any]) -> None:
        self._fail(details.get("exception") or RuntimeError(details["message"]))

    def _fail(self, error: BaseException) -> None:
        self._error = self._error or error
        self._loop.stop()
