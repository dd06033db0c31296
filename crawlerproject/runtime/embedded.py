"""Runs the worker on threads of a command, with a broker in memory."""

import fcntl
import logging
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from celery.concurrency.base import apply_target
from celery.concurrency.thread import TaskPool
from django.conf import settings

from crawlerproject.celery import app
from crawlerproject.runtime.workers import EXPRESS_QUEUES, EXPRESS_SLOTS, WORKER_OPTIONS, heartbeat, tune_for_scanning
from pipeline import batches, rendering, shutdown
from pipeline.batch_lease import CLASSIFY
from pipeline.tasks.graph import servable_queues

log = logging.getLogger(__name__)

EMBEDDED_SLOTS = 5
_OWN_SLOTS = {
    **dict.fromkeys(EXPRESS_QUEUES, EXPRESS_SLOTS),
    rendering.RENDER: rendering.EMBEDDED_SLOTS,
    "dns": 3,  # new batches wait for their turns at the parent's servers, which must not keep the web servers idle
    CLASSIFY: 2,  # it needs only the processor, so more threads would add nothing but their pages in memory
}


class _EmbeddedPool(TaskPool):
    """Some queues have threads of their own, and the rest share EMBEDDED_SLOTS."""

    executor: ThreadPoolExecutor

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.by_queue = {queue: ThreadPoolExecutor(slots, queue) for queue, slots in _OWN_SLOTS.items()}

    def close_all(self) -> None:
        """Waits for the running tasks, which store what they have."""
        for executor in (self.executor, *self.by_queue.values()):
            executor.shutdown(cancel_futures=True)

    def on_apply(
        self,
        target: Any,
        args: Any = None,
        kwargs: Any = None,
        callback: Any = None,
        accept_callback: Any = None,
        **options: Any,
    ) -> Any:
        request = args[2]
        executor = self.by_queue.get(request["delivery_info"]["routing_key"], self.executor)
        try:
            return executor.submit(apply_target, target, args, kwargs, callback, accept_callback)
        except RuntimeError:
            if not shutdown.stopping.is_set():
                raise
            return None  # it came after the pool closed; the database still has the work


def _work(worker: Any) -> None:
    try:
        worker.start()  # Celery logs most faults, and then returns
    finally:
        if not shutdown.stopping.is_set():
            log.error("The embedded worker has ended unasked.")
            shutdown.stopping.set()
            shutdown.worker_died.set()


@contextmanager
def embedded_worker() -> Iterator[None]:
    """Runs a worker on a thread, and sets `worker_died` if it ends too soon. On a cluster it does nothing."""
    if not settings.ZONEWATCH_EMBEDDED:
        yield
        return
    from celery.worker import WorkController

    queues = servable_queues()
    options = {"pool": _EmbeddedPool, "concurrency": EMBEDDED_SLOTS, "queues": queues, **WORKER_OPTIONS}
    worker: Any = WorkController(app=app, prefetch_multiplier=0, **options)  # the pool decides what waits
    tune_for_scanning()
    with heartbeat(queues, EMBEDDED_SLOTS):
        threading.Thread(target=_work, args=[worker], name="worker", daemon=True).start()
        try:
            yield
        finally:
            shutdown.stopping.set()
            worker.pool.close_all()  # the consumer's thread holds nothing, and ends with the process


@contextmanager
def unattended_work() -> Iterator[None]:
    """Lets the first embedded `serve` or `tick` to start take up the batches that the last one left."""
    with (settings.ZONEWATCH_HOME / "unattended.lock").open("w") as lock:
        if settings.ZONEWATCH_EMBEDDED:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                batches.expire_unattended_leases()
            fcntl.flock(lock, fcntl.LOCK_SH)
        yield
