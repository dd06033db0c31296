"""Locks that hold across processes and machines, and that a killed process gives up by itself."""

import fcntl
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import Error, connection


class Busy(Exception):
    """Someone else holds the lock."""


@contextmanager
def exclusively(name: str, wait: bool = True) -> Iterator[None]:
    """Holds the lock of this name during the block. Raises Busy if it is taken and `wait` is false."""
    if connection.vendor == "postgresql":
        key = zlib.crc32(f"zonewatch {name}".encode())
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {'pg_advisory_lock' if wait else 'pg_try_advisory_lock'}(%s)", [key])
            if cursor.fetchone()[0] is False:
                raise Busy(name)
        try:
            yield
        finally:
            with suppress(Error), connection.cursor() as cursor:  # a lost connection has given it up already
                cursor.execute("SELECT pg_advisory_unlock(%s)", [key])
    else:
        with (settings.ZONEWATCH_HOME / f"{name}.lock").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Busy(name) from None
            yield
