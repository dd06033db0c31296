"""Times the dashboards' count on PostgreSQL: the release and today's code in turns, on the same rows.

    python -m benchmarks.counting [--domains 100000] [--scanned 1] [--released-labels] [--rounds 1]

It counts a quarter of the zone and then all of it, to show how the time grows. CPU time includes PostgreSQL's.
The pass over the domains grows with their number. The rest writes the tallies, whose number has a limit: it depends on
the registrars and the labels' values.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.release import released_source
from benchmarks.testnet import ROOT

_REGISTRARS = 500
_TITLES = ("wall, s", "CPU, s", "PostgreSQL's", "the pass's", "µs a domain")
_MIGRATE = """
from django.core.management import call_command
from classification.registry import classifiers
call_command("migrate", verbosity=0)
print(json.dumps(list(classifiers())))
"""
_COUNT = """
from django.db import connection
from reports.counts.snapshots import take_snapshot
connection.ensure_connection()

def clocks():
    with open(f"/proc/{connection.connection.get_backend_pid()}/schedstat") as backend:
        return time.perf_counter(), time.process_time(), int(backend.read().split()[0]) / 1e9

def note_end_of_pass(execute, sql, *arguments):
    global passed
    if 'FROM "scans_domain"' in sql:
        passed = clocks()
    return execute(sql, *arguments)

before = clocks()
with connection.execute_wrapper(note_end_of_pass):
    take_snapshot()
whole, in_pass = ([end - start for start, end in zip(before, moment)] for moment in (clocks(), passed))
print(json.dumps([whole[0], whole[1] + whole[2], whole[2], in_pass[1] + in_pass[2]]))
"""


def run(source: Path, search_path: str, script: str) -> Any:
    """Runs a script with one version's code, and gives what it printed."""
    environment = os.environ | {"PYTHONPATH": str(source), "PGOPTIONS": f"-c search_path={search_path}"}
    command = [sys.executable, "-c", f"import django, json, time; django.setup(){script}"]
    return json.loads(subprocess.run(command, cwd=source, env=environment, check=True, stdout=subprocess.PIPE).stdout)


def execute(sql: str) -> None:
    from django.db import connection

    with connection.cursor() as cursor:
        cursor.execute(sql)


def grow(numbers: range, scanned: float, classifiers: Collection[str]) -> None:
    from django.utils import timezone

    from benchmarks.made_up_profiles import ProfileMaker
    from classification import profiles
    from core import bulk
    from scans.models import Domain

    now = timezone.now()
    maker = ProfileMaker(classifiers, now)
    maker.random.seed(numbers.start)
    for chunk in bulk.chunks(numbers, 500):
        names = {number: f"{maker.random.getrandbits(24):x}-{number}.test" for number in chunk}
        rows = [(number, name, 1, now, f"Registrar {maker.rank(_REGISTRARS)}") for number, name in names.items()]
        bulk.insert(Domain, ["id", "name", "zone", "added_at", "registrar"], rows)
        profiles.save({pk: maker.profile(name) for pk, name in names.items() if maker.random.random() < scanned})
    execute("VACUUM ANALYZE")


def compare(release: Path, size: int, rounds: int) -> None:
    versions = {"release": (release, "release,public"), "today": (ROOT, "public")}
    times: dict[str, list[list[float]]] = {name: [] for name in versions}
    for name in list(versions) * rounds:
        execute("TRUNCATE release.reports_tally, reports_tally")
        times[name].append(run(*versions[name], _COUNT))
    theirs, ours = ([min(column) for column in zip(*runs, strict=True)] for runs in times.values())
    ratios = [today / released for released, today in zip(theirs, ours, strict=True)]
    print(f"{f'{size:,} domains':<20}" + "".join(f"{title:>16}" for title in _TITLES))
    for name, figures in (("release", theirs), ("today", ours), ("ratio", ratios)):
        per_domain = "" if figures is ratios else f"{1e6 * figures[-1] / size:>16.0f}"
        print(f"  {name:<18}" + "".join(f"{figure:>16.2f}" for figure in figures) + per_domain, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--domains", type=int, default=100_000)
    parser.add_argument("--scanned", type=float, default=1, help="the share of the domains that have a profile")
    parser.add_argument("--released-labels", action="store_true", help="use only the classifiers that the release has")
    parser.add_argument("--rounds", type=int, default=1, help="count this often, and report the least")
    options = parser.parse_args()
    postgres = import_module("tests.support.servers").Postgres
    with postgres() as server, tempfile.TemporaryDirectory() as home, released_source() as release:
        os.environ |= {"ZONEWATCH_DATABASE_URL": server.url(), "ZONEWATCH_HOME": home}
        os.environ["DJANGO_SETTINGS_MODULE"] = "crawlerproject.settings"
        import django

        django.setup()
        execute("CREATE SCHEMA release")
        todays_classifiers = run(ROOT, "public", _MIGRATE)
        released_classifiers = run(release, "release", _MIGRATE)
        # The release keeps its own tables for what it writes, and finds the zone in today's.
        execute("DROP TABLE release.scans_domain, release.classification_profile CASCADE")
        execute("DROP INDEX profile_labels, profile_codes")  # no count reads them, and they are slow to fill
        classifiers = released_classifiers if options.released_labels else todays_classifiers
        filled = 0
        for size in (options.domains // 4, options.domains):
            grow(range(filled + 1, size + 1), options.scanned, classifiers)
            compare(release, size, options.rounds)
            filled = size


if __name__ == "__main__":
    main()
