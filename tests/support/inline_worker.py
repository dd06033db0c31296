"""A Celery worker on the test's own thread: the real messages, chain, chord and retries."""

import asyncio
import time
from contextlib import contextmanager
from datetime import datetime

from celery import signals
from celery.app.trace import trace_task_ret
from celery.exceptions import Reject
from django.utils import timezone

from crawlerproject.celery import app
from pipeline.tasks.graph import all_queues


def _take_messages(channel):
    for queue in all_queues():
        while message := channel.basic_get(queue, no_ack=True):
            yield message


def _seconds_until_due(message):
    eta = message.headers.get("eta")
    return max(0, (datetime.fromisoformat(eta) - timezone.now()).total_seconds()) if eta else 0


def _execute(message):
    """Does what a worker's pool does with a message. A task's exception is raised here."""
    failures = []

    def note(exception, **_):
        failures.append(exception)

    request = message.headers | {"delivery_info": message.delivery_info}
    signals.task_failure.connect(note)
    try:
        trace_task_ret(request["task"], request["id"], request, message.body, message.content_type, "utf-8", app=app)
    except Reject:
        pass
    finally:
        signals.task_failure.disconnect(note)
    if failures:
        raise failures[0]


def discard_messages():
    with app.connection_for_read() as connection:
        list(_take_messages(connection.default_channel))


@contextmanager
def _without_playwrights_loop():
    """Playwright leaves its event loop marked as running on this thread, where the DNS probe must run its own."""
    loop = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)


def work_until_idle():
    """Runs the queued tasks, and those that they queue, each when it is due."""
    waiting = []
    with _without_playwrights_loop(), app.connection_for_read() as connection:
        while waiting := [*waiting, *_take_messages(connection.default_channel)]:
            message = min(waiting, key=_seconds_until_due)
            waiting.remove(message)
            time.sleep(_seconds_until_due(message))
            _execute(message)
