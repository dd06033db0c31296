"""On PostgreSQL, observations are partitioned by data class and then by time, so that a purge drops tables."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db import OperationalError, connection, transaction

from scans.limits import data_classes

TABLE = "scans_observation"
_ADVISORY_LOCK = 0x7A6F6E66
_A_MONDAY = datetime(2001, 1, 1, tzinfo=UTC)
_LOCK_ERRORS = ("55P03", "40P01")  # lock_not_available, deadlock_detected
_DROP_ATTEMPTS = 5
_LOCK_WAIT = 0.2  # seconds; scans queue behind a drop that waits for its lock


@dataclass(frozen=True, slots=True)
class Partition:
    data_class: str
    starts_at: datetime
    ends_at: datetime

    @property
    def table(self) -> str:
        return f"{TABLE}_{self.data_class}_{self.starts_at:%y%m%d%H}_{self.ends_at:%y%m%d%H}"


def partition_for(data_class: str, moment: datetime) -> Partition:
    """Gives the partition of a time. It spans less than the class's margin, so that a purge can drop it whole."""
    span = timedelta(days=7) if data_classes()[data_class].margin_days >= 8 else timedelta(hours=12)
    start = moment - (moment - _A_MONDAY) % span
    return Partition(data_class, start.astimezone(UTC), (start + span).astimezone(UTC))


def partitions() -> list[Partition]:
    """Lists the partitions that exist, oldest first. SQLite has none."""
    if connection.vendor != "postgresql":
        return []
    with connection.cursor() as cursor:
        cursor.execute("SELECT relid::regclass::text FROM pg_partition_tree(%s) WHERE level = 2", [TABLE])
        names = [name.removeprefix(f"{TABLE}_").rsplit("_", 2) for (name,) in cursor.fetchall()]
    found = [Partition(data_class, _moment(start), _moment(end)) for data_class, start, end in names]
    return sorted(found, key=lambda partition: partition.starts_at)


def _moment(text: str) -> datetime:
    return datetime.strptime(text, "%y%m%d%H").replace(tzinfo=UTC)


def ensure_partitions(wanted: set[tuple[str, datetime]]) -> None:
    """Make room for rows of these classes and times. Best called outside a transaction: it takes locks."""
    if connection.vendor != "postgresql":
        return
    for partition in {partition_for(data_class, moment) for data_class, moment in wanted}:
        if not _exists(partition.table):
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_ADVISORY_LOCK])
                parent = f"{TABLE}_{partition.data_class}"
                _attach(TABLE, parent, "PARTITION BY RANGE (collected_at)", f"IN ('{partition.data_class}')")
                _attach(parent, partition.table, "", f"FROM ('{partition.starts_at}') TO ('{partition.ends_at}')")


def _exists(table: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_class WHERE relname = %s AND pg_table_is_visible(oid)", [table])
        return cursor.fetchone() is not None


def _attach(parent: str, table: str, options: str, bounds: str) -> None:
    # Unlike CREATE TABLE ... PARTITION OF, attaching does not lock out readers and writers.
    if not _exists(table):
        with connection.cursor() as cursor:
            cursor.execute(f"CREATE TABLE {table} (LIKE {parent} INCLUDING DEFAULTS INCLUDING COMPRESSION) {options}")
            cursor.execute(f"ALTER TABLE {parent} ATTACH PARTITION {table} FOR VALUES {bounds}")


def drop_partitions(to_remove: Sequence[Partition]) -> int | None:
    """Drops partitions, and gives their number of rows, or None when other queries keep them in use."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT " + " + ".join(f"(SELECT count(*) FROM {each.table})" for each in to_remove))
        rows: int = cursor.fetchone()[0]
    for _ in range(_DROP_ATTEMPTS):
        try:
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute(f"SET LOCAL lock_timeout = '{_LOCK_WAIT}s'")
                cursor.execute(f"DROP TABLE {', '.join(each.table for each in to_remove)}")
            return rows
        except OperationalError as error:
            if getattr(error.__cause__, "pgcode", None) not in _LOCK_ERRORS:
                raise
            time.sleep(_LOCK_WAIT)
    return None
