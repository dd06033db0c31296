"""Runs Celery's worker and beat: as processes of their own on a cluster, or as threads of a command when embedded."""

import ctypes
import fcntl
import gc
import logging
import multiprocessing.connection
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from celery import beat, signals
from celery.concurrency.base import apply_target
from celery.concurrency.thread import TaskPool
from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from core.clock import watch_clock
from crawlerproject.celery import app
from pipeline import batches, periodic, shutdown
from pipeline.batch_lease import CLASSIFY
from pipeline.tasks.graph import CONTROL, URGENT, all_queues, classify, finalise, probe
from schedules.operations import controls, hosts

log = logging.getLogger(__name__)

EMBEDDED_SLOTS = 5
# A report must not wait behind a backlog, so the dispatcher and urgent scans have slots that nothing else takes.
EXPRESS_QUEUES = (CONTROL, URGENT)
EXPRESS_SLOTS = 3
_PR_SET_PDEATHSIG = 1
_M_ARENA_MAX = -8
_libc = ctypes.CDLL(None)
# Gossip and mingle make a worker crash when Redis restarts.
_WORKER_OPTIONS: dict[str, Any] = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}


@contextmanager
def heartbeat(queues: Sequence[str], slots: int, follow: Callable[[set[str]], None] | None = None) -> Iterator[None]:
    """`follow` hears, on each beat, which of the queues this host may serve."""
    stop = threading.Event()

    def pulse() -> None:
        allowed = set(queues)
        if watch_clock():  # its heartbeats would be misdated, and it would drop fresh messages as expired
            hosts.sign_off()
            allowed.clear()
        elif controls.unavailable_reason(hosts.heartbeat(" ".join(queues), slots), manual_host=""):
            allowed &= {CONTROL, CLASSIFY}
        if follow:
            follow(allowed)

    def keep_pulsing() -> None:
        while not stop.wait(hosts.HEARTBEAT):
            try:
                pulse()
            except Exception as error:  # the database may be restarting
                log.warning("no heartbeat: %s", " ".join(str(error).split()))
                connection.close()
        connection.close()

    pulse()
    thread = threading.Thread(target=keep_pulsing, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(5)
        with suppress(DatabaseError):
            hosts.sign_off()


def _give_back_memory(sender: Any, **_: Any) -> None:
    if sender.name in (probe.name, classify.name, finalise.name):
        with suppress(AttributeError):
            _libc.malloc_trim(0)


def _tune_for_scanning() -> None:
    # Scans make many short-lived objects. The collector need not walk what start-up made each time.
    gc.freeze()
    gc.set_threshold(50_000, 3, 10)
    # Hundreds of threads wait for the interpreter's lock, and each wakes up once in this interval to ask for it.
    sys.setswitchinterval(0.04)
    with suppress(AttributeError, OSError):  # on Linux, a thread that wakes then lets the running one finish
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    with suppress(AttributeError):  # glibc gives each thread a heap of its own, and keeps what is freed
        _libc.mallopt(_M_ARENA_MAX, 2)
    signals.task_postrun.connect(_give_back_memory)


class _EmbeddedPool(TaskPool):
    """Each express queue has threads of its own."""

    executor: ThreadPoolExecutor

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.express = {queue: ThreadPoolExecutor(EXPRESS_SLOTS, queue) for queue in EXPRESS_QUEUES}

    def close_all(self) -> None:
        """Waits for the running tasks, which store what they have."""
        for executor in (self.executor, *self.express.values()):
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
        executor = self.express.get(request["delivery_info"]["routing_key"], self.executor)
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
    """A worker on a thread of this process, which sets `worker_died` if it ends too soon. On a cluster, nothing."""
    if not settings.ZONEWATCH_EMBEDDED:
        yield
        return
    from celery.worker import WorkController

    queues = all_queues()
    options = {"pool": _EmbeddedPool, "concurrency": EMBEDDED_SLOTS, "queues": queues, **_WORKER_OPTIONS}
    worker: Any = WorkController(app=app, prefetch_multiplier=0, **options)  # the pool decides what waits
    _tune_for_scanning()
    with heartbeat(queues, EMBEDDED_SLOTS):
        threading.Thread(target=_work, args=[worker], name="worker", daemon=True).start()
        try:
            yield
        finally:
            shutdown.stopping.set()
            worker.pool.close_all()  # the consumer's thread holds nothing, and ends with the process


@contextmanager
def unattended_work() -> Iterator[None]:
    """Around `serve` and `tick`. Embedded, the first process to start takes up the batches of the last."""
    with (settings.ZONEWATCH_HOME / "unattended.lock").open("w") as lock:
        if settings.ZONEWATCH_EMBEDDED:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                batches.expire_unattended_leases()
            fcntl.flock(lock, fcntl.LOCK_SH)
        yield


def _beat_service() -> Any:
    from pipeline.beat import Scheduler

    periodic.install_periodic_tasks()
    periodic.run_at_start_up()
    return beat.Service(app, max_interval=1, scheduler_cls=Scheduler)


@contextmanager
def embedded_beat() -> Iterator[None]:
    if not settings.ZONEWATCH_EMBEDDED:
        yield
        return
    service, stop = _beat_service(), threading.Event()

    def keep_beating() -> None:
        nonlocal service
        while not stop.is_set():
            try:
                service = service or _beat_service()
                service.start()
            except Exception as error:
                log.warning("beat starts again: %s", " ".join(str(error).split()))
                connection.close()
            service = None
            stop.wait(2)

    threading.Thread(target=keep_beating, name="beat", daemon=True).start()
    try:
        yield
    finally:
        stop.set()
        if running := service:
            running.stop()


def run_beat() -> None:
    """Until interrupted. It outlives a restart of the database or the broker."""
    pause = threading.Event()
    while True:
        try:
            _beat_service().start()
            return
        except Exception as error:
            log.warning("beat starts again: %s", " ".join(str(error).split()))
            connection.close()
            pause.wait(2)


def run_worker(queues: Sequence[str], concurrency: int, pool: str) -> None:
    """Runs a cluster's worker until it is stopped. Its express queues get a second worker, if it has others too."""
    from pipeline.warmup import load_everything

    load_everything()  # before the fork, so that the processes share it
    _tune_for_scanning()
    warnings.filterwarnings("ignore", "You're running the worker with superuser")  # it names a flag that we lack
    express = [queue for queue in queues if queue in EXPRESS_QUEUES]
    others = [queue for queue in queues if queue not in EXPRESS_QUEUES]
    if express and others:
        with _express_worker(express, pool):
            _consume(others, concurrency, pool)
    else:
        _consume(queues, concurrency, pool)


@contextmanager
def _express_worker(queues: Sequence[str], pool: str) -> Iterator[None]:
    """Runs a worker in a child process. When either process ends, so does the other."""
    leaving, ended_first = threading.Event(), threading.Event()

    def run() -> None:
        _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        _consume(queues, EXPRESS_SLOTS, pool)

    def watch() -> None:
        multiprocessing.connection.wait([child.sentinel])
        if not leaving.is_set():
            ended_first.set()
            os.kill(os.getpid(), signal.SIGTERM)

    connection.close()
    child = multiprocessing.get_context("fork").Process(target=run, name="express")
    child.start()
    threading.Thread(target=watch, name="express watch", daemon=True).start()
    try:
        yield
    finally:
        leaving.set()
        child.terminate()
        child.join()
    if ended_first.is_set() and child.exitcode:
        log.error("The worker for the queues %s has died.", ", ".join(queues))
        sys.exit(1)


def _consume(queues: Sequence[str], concurrency: int, pool: str) -> None:
    name = hosts.worker_name()
    worker: Any = app.Worker(
        hostname=name, pool=pool, concurrency=concurrency, queues=queues, quiet=True, **_WORKER_OPTIONS
    )
    ready, listening = threading.Event(), set(queues)
    stopped = threading.Event()
    signals.worker_shutting_down.connect(lambda **_: stopped.set(), weak=False)
    signals.worker_ready.connect(lambda **_: ready.set(), weak=False)

    def follow(allowed: set[str]) -> None:
        """Leaves the queues that this host may not serve to the others."""
        if ready.is_set():
            consumer = worker.consumer
            for queue in allowed ^ listening:
                consumer.call_soon(consumer.add_task_queue if queue in allowed else consumer.cancel_task_queue, queue)
            listening.symmetric_difference_update(allowed ^ listening)

    with heartbeat(queues, concurrency, follow):
        connection.close()
        worker.start()
    if worker.exitcode and not stopped.is_set():
        sys.exit(1)
