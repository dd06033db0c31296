"""Clears the remains of deleted rows from SQLite's files.

`secure_delete` zeroes a deleted row, but not its older versions in the write-ahead log, nor the stale copies that
stay in the unused middle of a page when rows move between pages. Truncating removes the first. The second go when
a small file is rebuilt, or a large one is wiped.
"""

import subprocess
import sys
import time

from django.db import connection

from retention import wipe

REBUILD_UP_TO = 500_000_000  # bytes; writers wait while the file is rebuilt
_ATTEMPTS = 10
_WAIT = 1.0  # seconds; writers also wait while a checkpoint waits for readers


class LogInUse(Exception):
    def __init__(self) -> None:
        super().__init__("a long read keeps deleted data in SQLite's write-ahead log")


def _pragma(text: str) -> int:
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA {text}")
        return int(cursor.fetchone()[0])


def _should_wipe() -> bool:
    pages = _pragma("page_count")
    can_wipe = pages < wipe.MAX_PAGES and not _pragma("auto_vacuum")  # which adds pages that look like a b-tree's
    return can_wipe and pages * _pragma("page_size") > REBUILD_UP_TO


def scrub(pages: bool = True, compact: bool = False) -> bool:
    """Truncates the log, and with `pages` clears the file too. Says whether it cleared the file.

    With `compact` the file is rebuilt whatever its size, which gives its free space back.
    Inside a transaction nothing has been deleted yet, so there is nothing to do.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return False
    try:
        if pages and not compact and _should_wipe():
            _wipe()
        elif pages or compact:
            with connection.cursor() as cursor:
                cursor.execute("VACUUM")
    finally:
        _truncate_log()
    return pages or compact


def _wipe() -> None:
    command = [sys.executable, "-I", wipe.__file__, connection.settings_dict["NAME"]]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if result.returncode == wipe.LOG_IN_USE:
        raise LogInUse
    if result.returncode:
        cause = result.stderr.strip().rpartition("\n")[2] or "the process was killed"
        raise OSError(result.returncode, cause)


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
    raise LogInUse
