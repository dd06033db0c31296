"""Clears the remains of deleted rows from SQLite's files.

`secure_delete` zeroes a deleted row, but not its older versions in the write-ahead log, nor the stale copies that
stay in the unused middle of a page when rows move between pages. Truncating removes the first, rebuilding the second.
"""

import time

from django.db import connection

REBUILD_UP_TO = 500_000_000  # bytes; writers wait while the file is rebuilt
_ATTEMPTS = 10
_WAIT = 1.0  # seconds; writers also wait while a checkpoint waits for readers
TOO_LARGE = (
    "SQLite's file is too large to be rebuilt while scans run, so fragments of removed rows may be left in it. "
    "`zonewatch purge --compact` clears them."
)


class LogInUse(Exception):
    pass


def _pragma(text: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA {text}")
        return int(cursor.fetchone()[0])


def is_too_large_to_rebuild() -> bool:
    return connection.vendor == "sqlite" and _pragma("page_count") * _pragma("page_size") > REBUILD_UP_TO


def scrub(rebuild: bool) -> bool:
    """Truncates the log, and with `rebuild` rebuilds the file. Says whether it was rebuilt.

    Inside a transaction nothing has been deleted yet, so there is nothing to do.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return False
    try:
        if rebuild:
            with connection.cursor() as cursor:
                cursor.execute("VACUUM")
    finally:
        _truncate_log()
    return rebuild


def _truncate_log() -> None:
    usual = _pragma("busy_timeout")
    _pragma(f"busy_timeout = {_WAIT * 1000:.0f}")
    try:
        for _ in range(_ATTEMPTS):
            if _pragma("wal_checkpoint(TRUNCATE)") == 0:
                return
            time.sleep(_WAIT)
    finally:
        _pragma(f"busy_timeout = {usual}")
    raise LogInUse("a long read keeps deleted data in SQLite's write-ahead log")
