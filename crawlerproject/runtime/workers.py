"""What every worker needs: its options, its heartbeat, and an interpreter that is tuned for scanning."""

import ctypes
import gc
import logging
import mmap
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from celery import signals
from django.db import Error as DatabaseError
from django.db import connection

from core.clock import watch_clock
from pipeline.batch_lease import CLASSIFY
from pipeline.tasks.graph import CONTROL, URGENT
from schedules.operations import controls, hosts

log = logging.getLogger(__name__)

# A report must not wait behind a backlog, so the dispatcher and urgent scans have slots that nothing else takes.
EXPRESS_QUEUES = (CONTROL, URGENT)
EXPRESS_SLOTS = 3
_M_ARENA_MAX = -8
_TRIM_AFTER = 6 << 20  # bytes of growth
_trimmed_size = 0
libc = ctypes.CDLL(None)
# Gossip and mingle make a worker crash when Redis restarts.
WORKER_OPTIONS: dict[str, Any] = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}


@contextmanager
def heartbeat(queues: Sequence[str], slots: int, follow: Callable[[set[str]], None] | None = None) -> Iterator[None]:
    """Reports this worker as alive from a thread. Each time, `follow` hears which queues this host may serve."""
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


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE


def _give_back_memory(**_: Any) -> None:
    """Trims the heap if it has grown. Doing so after every round would have the next one fault it all in again."""
    global _trimmed_size
    with suppress(AttributeError, OSError):  # without glibc or /proc
        if _resident_bytes() > _trimmed_size + _TRIM_AFTER:
            libc.malloc_trim(0)
            _trimmed_size = _resident_bytes()
        else:
            _trimmed_size = min(_trimmed_size, _resident_bytes())


def tune_for_scanning() -> None:
    # The collector need not walk what start-up made each time.
    gc.freeze()
    # Hundreds of threads wait for the interpreter's lock, and each wakes up once in this interval to ask for it.
    sys.setswitchinterval(0.04)
    with suppress(AttributeError, OSError):  # on Linux, a thread that wakes then lets the running one finish
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    with suppress(AttributeError):  # glibc gives each thread a heap of its own, and keeps what is freed
        libc.mallopt(_M_ARENA_MAX, 2)
    _give_back_memory()
    signals.task_postrun.connect(_give_back_memory)
