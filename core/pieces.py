"""Splits a long write into short transactions, so that other writers are not locked out."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from django.db import connection

from core.bulk import chunks

T = TypeVar("T")

# SQLite has no queue for its write lock. A writer that waits for it tries again every 0.1 seconds.
_PAUSE = 0.11


def let_others_write() -> None:
    """Pauses between two transactions for long enough that a waiting writer gets its turn."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(_PAUSE)


def pieces(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yields chunks to write in a transaction each, and lets others write between them."""
    for index, chunk in enumerate(chunks(items, size)):
        if index:
            let_others_write()
        yield chunk
