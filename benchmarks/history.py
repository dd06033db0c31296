"""The disk that history takes over more than a year of weekly scans, packed and as whole JSON.

    python -m benchmarks.history HOME [--domains 1000] [--weeks 60] [--postgresql]

HOME is an embedded installation that has scanned some domains. Their latest scans are stored again every week, under
new domain ids and varied as real servers vary them (tests/support/rescans.py), and what expires is purged. The class
`content` is left out, because it is kept for a month. With few domains, PostgreSQL's empty partitions weigh too much.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from importlib import import_module
from itertools import cycle
from typing import Any

import django
from django.db import connection

KINDS = ("dns", "smtp", "web", "labels")
Scan = dict[str, Any]  # by kind


def latest_scans() -> list[Scan]:
    from core.schema import ensure_schema
    from scans.models import Observation

    ensure_schema()
    scans: dict[int, Scan] = {}
    rows = Observation.objects.filter(kind__in=KINDS).order_by("collected_at")
    for domain_id, kind, data in rows.with_json("domain_id", "kind"):
        scans.setdefault(domain_id, {})[kind] = json.loads(data)
    return list(scans.values())


def size() -> int:
    """Measures history's tables and indexes. SQLite's free pages do not count, since they are used again."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables "
                "WHERE relname ~ '^scans_(observation|baseline)'"
            )
        else:
            cursor.execute(
                "SELECT sum(pgsize) FROM dbstat JOIN sqlite_master USING (name) "
                "WHERE tbl_name IN ('scans_observation', 'scans_baseline')"
            )
        return int(cursor.fetchone()[0])


def store_week(scans: list[Scan], domains: int, at: datetime, packed: bool) -> None:
    from core import bulk
    from scans import observations
    from scans.models import Observation

    rescan = import_module("tests.support.rescans").Rescan
    rng = random.Random(at.toordinal())
    for batch in bulk.chunks(zip(range(1, domains + 1), cycle(scans)), 200):
        rows = [
            observations.NewObservation(pk, at, kind, rescan(at, rng, phase=pk * 86400).vary(data))
            for pk, scan in batch
            for kind, data in scan.items()
        ]
        observations.prepare_partitions(rows)
        if packed:
            observations.store_observations(rows)
        else:
            whole = [(pk, at, kind, observations.class_of(kind), bulk.to_json(data)) for pk, _, kind, data, _ in rows]
            bulk.insert(Observation, ["domain", "collected_at", "kind", "data_class", "data"], whole)


def purge(now: datetime) -> None:
    from retention.holdings.observations import Observations
    from retention.margins import due_for
    from scans.limits import periods

    for name, history in periods(now).items():
        holding = Observations(name)
        while holding.purge(due_for(holding, history, now)):
            pass
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM scans_baseline")  # as autovacuum would


def simulate(scans: list[Scan], domains: int, weeks: int) -> None:
    from core.schema import ensure_schema
    from scans.models import Observation

    ensure_schema()
    start = datetime(2030, 1, 7, 9, tzinfo=UTC)
    store_week(scans, domains, start - timedelta(weeks=99), packed=False)
    print(f"whole JSON   {size() // domains:>7,} bytes a scan", flush=True)
    purge(start)
    for week in range(weeks):
        before = size()
        store_week(scans, domains, now := start + timedelta(weeks=week), packed=True)
        if week < 2:
            print(f"packed, scan {week + 1} {(size() - before) // domains:>5,} bytes a scan", flush=True)
        purge(now)
    held = Observation.objects.filter(kind=Observation.LABELS).count()
    print(f"packed, after {weeks} weeks {size() // held:>5,} bytes for each of the {held:,} scans that are kept")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("home")
    parser.add_argument("--domains", type=int, default=1000)
    parser.add_argument("--weeks", type=int, default=60)
    parser.add_argument("--postgresql", action="store_true")
    parser.add_argument("--step", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        django.setup()
        if options.step == "read":
            json.dump(latest_scans(), sys.stdout)
        else:
            simulate(json.load(sys.stdin), options.domains, options.weeks)
        return
    env = {name: value for name, value in os.environ.items() if not name.startswith("ZONEWATCH_")}
    env |= {"DJANGO_SETTINGS_MODULE": "crawlerproject.settings", "ZONEWATCH_HOME": options.home}
    command = [sys.executable, "-m", "benchmarks.history", *sys.argv[1:], "--step"]
    scans = subprocess.run([*command, "read"], env=env, check=True, stdout=subprocess.PIPE).stdout
    with ExitStack() as stack:
        env["ZONEWATCH_HOME"] = stack.enter_context(tempfile.TemporaryDirectory())
        if options.postgresql:
            env["ZONEWATCH_DATABASE_URL"] = stack.enter_context(import_module("tests.support.servers").Postgres()).url()
        subprocess.run([*command, "simulate"], env=env, check=True, input=scans)


if __name__ == "__main__":
    main()
