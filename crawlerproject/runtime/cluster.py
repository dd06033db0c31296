"""Runs a cluster's worker."""

import gc
import logging
import multiprocessing.connection
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from celery import signals
from django.db import connection

from crawlerproject.celery import app
from crawlerproject.runtime.consumer import Consumer
from crawlerproject.runtime.workers import (
    EXPRESS_QUEUES,
    EXPRESS_SLOTS,
    WORKER_OPTIONS,
    heartbeat,
    libc,
    tune_for_scanning,
)
from schedules.operations import hosts

log = logging.getLogger(__name__)

_PR_SET_PDEATHSIG = 1


def run_worker(queues: Sequence[str], concurrency: int, pool: str) -> None:
    """Runs a cluster's worker until it is stopped. Its express queues get a second worker, if it has others too."""
    from pipeline.warmup import load_everything

    # Before the fork, so that the processes share it.
    load_everything()
    app.loader.import_default_modules()
    tune_for_scanning()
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
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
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
    options = {"pool": pool, "concurrency": concurrency, "queues": queues, "consumer_cls": Consumer, **WORKER_OPTIONS}
    worker: Any = app.Worker(hostname=name, quiet=True, **options)
    ready, stopped = threading.Event(), threading.Event()
    signals.worker_shutting_down.connect(lambda **_: stopped.set(), weak=False)
    signals.worker_ready.connect(lambda **_: ready.set(), weak=False)

    def follow(allowed: set[str]) -> None:
        """Leaves the queues that this host may not serve to the others."""
        if ready.is_set():
            worker.consumer.call_soon(worker.consumer.listen_only_to, allowed, queues)

    with heartbeat(queues, concurrency, follow):
        connection.close()
        gc.freeze()  # a collection writes to each object that it visits, which would give each slot its own copy
        worker.start()
    if worker.exitcode and not stopped.is_set():
        sys.exit(1)
