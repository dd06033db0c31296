"""Runs beat, and starts it again after a fault."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from celery import beat
from django.conf import settings
from django.db import connection

from crawlerproject.celery import app
from pipeline import periodic

log = logging.getLogger(__name__)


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
    """Runs beat until it is interrupted. It outlives a restart of the database or the broker."""
    pause = threading.Event()
    while True:
        try:
            _beat_service().start()
            return
        except Exception as error:
            log.warning("beat starts again: %s", " ".join(str(error).split()))
            connection.close()
            pause.wait(2)
