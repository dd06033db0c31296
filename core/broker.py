"""Keeps a hung broker from taking the site's threads: only one request at a time may wait for it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.signals import request_finished, request_started
from django.dispatch import receiver
from kombu.exceptions import OperationalError
from redis.exceptions import RedisError

PATIENCE = 2  # seconds for which others queue behind one call

_thread = threading.local()
_turn = threading.Lock()
_taken_at: float | None = None


@receiver([request_started, request_finished])
def _note_request(signal: Any, **_: Any) -> None:
    _thread.in_request = signal is request_started


def in_request() -> bool:
    """Is this thread answering a request to the site?"""
    return getattr(_thread, "in_request", False)


@contextmanager
def one_caller() -> Iterator[None]:
    """Gives this thread the turn at the broker. Raises kombu's OperationalError if the broker fails or is stuck."""
    global _taken_at
    now = time.monotonic()
    give_up_at = (_taken_at or now) + PATIENCE
    if not _turn.acquire(timeout=max(0, give_up_at - now)):
        raise OperationalError("the broker has not answered an earlier call")
    try:
        _taken_at = time.monotonic()
        yield
    except RedisError as error:
        raise OperationalError(str(error)) from error
    finally:
        _taken_at = None
        _turn.release()
