"""Streams live on the event loop and cost no thread; database work runs on a few threads, each with its connection."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from django.db import Error, connection

T = TypeVar("T")

THREADS = 8
_TRUSTED_IDLE_SECONDS = 1


class Database:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(THREADS, thread_name_prefix="frontier-database")
        self._thread = threading.local()

    async def run(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._pool, self._call, function, arguments)

    def _call(self, function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        idle = time.monotonic() - getattr(self._thread, "used_at", 0)
        if connection.connection is not None and idle > _TRUSTED_IDLE_SECONDS and not connection.is_usable():
            connection.close()  # the database server has restarted meanwhile
        try:
            if connection.connection is None:
                tune_connection()
            return function(*arguments)
        except Error:
            connection.close()
            raise
        finally:
            self._thread.used_at = time.monotonic()

    def close(self) -> None:
        everyone = threading.Barrier(THREADS)

        def close_own() -> None:
            everyone.wait()  # so that each thread gets one of these jobs
            connection.close()

        for _ in range(THREADS):
            self._pool.submit(close_own)
        self._pool.shutdown()


def tune_connection() -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            # Compiling takes longer than any of our statements, and all of them are meant to walk an index, even
            # while the statistics lag behind a bulk load.
            cursor.execute("SET jit = off; SET enable_seqscan = off; SET enable_bitmapscan = off")
        else:
            cursor.execute("PRAGMA cache_size = -16384")  # KiB; a large batch then writes each page once
            cursor.execute("PRAGMA temp_store = MEMORY")  # for the journal that each many-row statement keeps


def first_line(error: Exception) -> str:
    """Give a database error's first line. The later ones may quote a URL."""
    return str(error).strip().partition("\n")[0]
