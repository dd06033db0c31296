"""What the planning and the making of an import's changes share: pieces of SQL, and the moments that those name."""

from array import array
from datetime import datetime, timedelta
from typing import Any

from django.db import connection

from scans.models import Zone
from scans.models.domains import NEW_FOR

# Two spellings of one moment differ by less: one may be a date without a time, in another time zone.
CLEARLY_LATER_DAYS = 2
# Most registries keep a deleted name in quarantine for at least this long, so one that is back sooner was only held.
QUARANTINE = timedelta(days=30)
_ADVISORY_LOCK = 0x696D706F

NEW_AT = """CASE WHEN r.registered_at IS NULL THEN %(undated)s WHEN r.registered_at > %(now)s THEN %(now)s
    WHEN r.registered_at >= %(since)s THEN r.registered_at END"""
DETAILS = ("registrar", "status", "contact")
RETURNED = "c.was_gone AND c.kind IN ('updated', 'outdated')"  # back in the zone, with the same registration
GONE = """active AND zone_id IN (SELECT id FROM import_scope)
    AND NOT EXISTS (SELECT 1 FROM import_rows r WHERE r.name = scans_domain.name)"""


def later(first: str, second: str) -> str:
    if connection.vendor == "postgresql":
        return f"{first} > {second} + interval '{CLEARLY_LATER_DAYS} days'"
    return f"julianday({first}) > julianday({second}) + {CLEARLY_LATER_DAYS}"


class MergeSql:
    """Runs one import's statements, and keeps other imports out until the transaction ends.

    `origin` is None unless the rows are a zone.
    """

    def __init__(self, cursor: Any, origin: str | None, now: datetime) -> None:
        self.cursor = cursor
        self.origin = origin
        self.now = now
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_ADVISORY_LOCK])
            cursor.execute("SET LOCAL work_mem = '32MB'; SET LOCAL jit = off")
        compared = origin is not None and Zone.objects.filter(name=origin, listed_at__isnull=False).exists()
        moments = {
            "now": now,
            "recent": now - NEW_FOR,
            "quarantine": now - QUARANTINE,
            "since": now.replace(1970, 1, 1) if compared else now - NEW_FOR,
            "undated": now if compared else None,
        }
        self.values = {key: connection.ops.adapt_datetimefield_value(value) for key, value in moments.items()}
        self.values["origin"] = origin

    def run(self, sql: str) -> int:
        self.cursor.execute(sql, self.values)
        return int(self.cursor.rowcount)

    def fetch_all(self, sql: str) -> list[Any]:
        self.run(sql)
        return list(self.cursor.fetchall())

    def analyse(self, table: str) -> None:
        if connection.vendor == "postgresql":
            self.run(f"ANALYZE {table}")

    def fetch_ids(self, sql: str, **values: Any) -> "array[int]":
        """Reads a column of ids, of which there may be millions."""
        with connection.chunked_cursor() as cursor:
            cursor.execute(sql, self.values | values)
            batches = iter(lambda: cursor.fetchmany(5000), [])
            return array("q", (row[0] for rows in batches for row in rows))
