from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

_KEY = 0x7A77_6D61_70  # "zwmap"


@contextmanager
def writing_map() -> Iterator[None]:
    """Locks the map until the transaction ends, because all workers write the same few servers."""
    with transaction.atomic(savepoint=False):
        if connection.vendor == "postgresql":  # SQLite has only one writer anyway
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_KEY])
        yield
