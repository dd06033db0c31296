"""The purge on PostgreSQL, against DELETE and VACUUM of the same rows in a copy of the same database.

    python -m benchmarks.purge [--size 5000000]

A fifth of the observations have expired. Targets: the purge is faster, writes at most a tenth of the WAL, and needs
under 200 MB. It starts a server of its own, needs about 2 kB of disk per row, and exits with 1 when a target is missed.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from importlib import import_module
from typing import Any

import django
from django.db import connection

KINDS = ("dns", "smtp", "web")
WEEKS, EXPIRED_WEEKS = 50, 10
MEMORY_TARGET = 200  # MB


def sql(statement: str, *parameters: Any) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters or None)
        return cursor.fetchone()[0] if cursor.description else None


def fill(size: int) -> None:
    """Stores weekly scans of the same domains. The oldest weeks lie beyond the limit, and the others well within it."""
    from core.schema import ensure_schema
    from scans.partitions import ensure_partitions

    ensure_schema()
    now, places = datetime.now(UTC), WEEKS * len(KINDS)
    for place in range(places):
        week, kind = place // len(KINDS), KINDS[place % len(KINDS)]
        at = now - timedelta(weeks=week if week < WEEKS - EXPIRED_WEEKS else week + 15)
        ensure_partitions({(kind, at)})
        sql(
            "INSERT INTO scans_observation (domain_id, collected_at, kind, data_class, data) "
            "SELECT n, %s, %s, %s, to_json(repeat(md5(n::text), 16)) FROM generate_series(1, %s) n",
            *(at, kind, kind, size * (place + 1) // places - size * place // places),
        )
    sql("VACUUM ANALYZE")  # as autovacuum would have done in the course of a year


def measure(action: Callable[[], object]) -> dict[str, float]:
    before = sql("SELECT count(*) FROM scans_observation")
    sql("CHECKPOINT")  # pages that are a year old have not been written since the last one
    position = sql("SELECT pg_current_wal_insert_lsn()")
    start = time.perf_counter()
    action()
    seconds = time.perf_counter() - start
    return {
        "seconds": seconds,
        "wal": float(sql("SELECT pg_wal_lsn_diff(pg_current_wal_insert_lsn(), %s)", position)) / 1e6,
        "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "removed": before - sql("SELECT count(*) FROM scans_observation"),
    }


def by_purge() -> dict[str, float]:
    from retention.purge import purge
    from retention.registry import holdings

    def run() -> None:
        if error := purge("benchmark").error:
            sys.exit(error)

    holdings()  # imports are not the purge's work
    return measure(run)


def by_delete() -> dict[str, float]:
    from scans.partitions import partitions

    limit = datetime.now(UTC) - timedelta(days=365)
    touched = ", ".join(each.table for each in partitions() if each.starts_at < limit)

    def run() -> None:
        sql("DELETE FROM scans_observation WHERE collected_at < %s", limit)
        sql(f"VACUUM {touched}")

    return measure(run)


def in_own_process(step: str, size: int, database_url: str, home: str) -> Any:
    env = {name: value for name, value in os.environ.items() if not name.startswith("ZONEWATCH_")}
    env |= {
        "DJANGO_SETTINGS_MODULE": "crawlerproject.settings",
        "ZONEWATCH_DATABASE_URL": database_url,
        "ZONEWATCH_HOME": home,
    }
    command = [sys.executable, "-m", "benchmarks.purge", "--step", step, "--size", str(size)]
    return json.loads(subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout)


def compare(size: int) -> bool:
    with import_module("tests.support.servers").Postgres(durable=True) as server, tempfile.TemporaryDirectory() as home:
        in_own_process("fill", size, server.url(), home)
        in_own_process("copy", size, server.url("template1"), home)
        purged = in_own_process("purge", size, server.url(), home)
        deleted = in_own_process("delete", size, server.url("twin"), home)
    for name, result in (("purge", purged), ("DELETE and VACUUM", deleted)):
        cost = f"{result['seconds']:.2f} s, {result['wal']:.2f} MB of WAL"
        print(f"{name:<18} {result['removed']:,} of {size:,} rows, {cost}")
    targets = {
        "the same rows": purged["removed"] == deleted["removed"] > 0,
        f"faster ({deleted['seconds'] / purged['seconds']:.1f} times)": purged["seconds"] < deleted["seconds"],
        f"a tenth of the WAL ({purged['wal'] / deleted['wal']:.2%})": purged["wal"] <= deleted["wal"] / 10,
        f"under {MEMORY_TARGET} MB of memory ({purged['memory']:.0f} MB)": purged["memory"] < MEMORY_TARGET,
    }
    for target, met in targets.items():
        print(f"{'met' if met else 'MISSED':<7}{target}")
    return all(targets.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, default=5_000_000, help="observations in all")
    parser.add_argument("--step", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.step:
        sys.exit(0 if compare(options.size) else 1)
    django.setup()
    steps: dict[str, Callable[[], object]] = {
        "fill": lambda: fill(options.size),
        "copy": lambda: sql("CREATE DATABASE twin TEMPLATE postgres STRATEGY file_copy"),
        "purge": by_purge,
        "delete": by_delete,
    }
    print(json.dumps(steps[options.step]()))


if __name__ == "__main__":
    main()
