"""The work of erasing one domain, in a store and in one that is ten times as large, on both databases.

    python -m benchmarks.erasure [--domains 2000] [--database sqlite]

Each domain has a scan with 33 pages and assets, a certificate, a profile, indicators, a shared measurement and a place
on the map. One in ten also has a copy of another's page. Work is counted in the database's steps (SQLite) or rows
(PostgreSQL), and in CPU time with the server's. Target: at most twice the work. It exits with 1 when that is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest import mock

import django
from django.db import connection, transaction
from django.utils import timezone

BATCH = 200
FETCHES = 33
ERASED = 5  # domains; the first only warms the caches
_STEPS_PER_CALL = 100


def name_of(number: int) -> str:
    return f"site-{number}.test"


def final_url(number: int) -> str:
    return f"https://www.{name_of(number - 1 if number % 10 == 0 else number)}/"


def store_pages(numbers: range, template: list[Any]) -> None:
    """Writes a file for each round. Only the first batch's are real, and the others are links to them."""
    from django.core.files.storage import default_storage

    from scans import warc
    from scans.probes.contract import Document

    def documents(some: range, path: str) -> list[Any]:
        return [
            warc.DomainDocument(n, name_of(n), Document(final_url(n) + path, 200, (), b"body", "", time.time()))
            for n in some
        ]

    warc.index(warc.write_file(documents(numbers, "")))
    if not template:
        for asset in range(1, FETCHES):
            template += warc.write_file(documents(numbers, f"{asset}.png"))
        warc.index(template)
        return
    for file in {each.file for each in template}:
        os.link(default_storage.path(file), default_storage.path(f"{file}.{numbers[0]}"))
    own = [each._replace(domain=each.domain + numbers[0] - 1) for each in template if each.domain % 10]
    warc.index(
        [
            each._replace(url=final_url(each.domain) + each.url.rpartition("/")[2], file=f"{each.file}.{numbers[0]}")
            for each in own
        ]
    )


def store_the_rest(numbers: range) -> None:
    from abuse.hunting import index
    from abuse.hunting.indicators import Indicator
    from reports.map import recording
    from reports.map.extraction import DOMAIN, MapUpdate, NodeKey, SeenNode
    from scans import observations
    from scans.models import Domain

    helpers, now = import_module("tests.retention.store"), timezone.now()
    domains = list(Domain.objects.filter(pk__in=numbers))
    helpers.observe(domains, now)
    update = MapUpdate()
    for domain in domains:
        helpers.label(domain, now, "A title", final_url(domain.pk))
        helpers.certificate(domain.name, f"www.{domain.name}")
        mail = ("mail_server", f"mail.{domain.name}")
        update[NodeKey(domain.name, DOMAIN, "dns")] = SeenNode(now, now, {mail})
        update[NodeKey(mail[1], mail[0], "dns")] = SeenNode(now, now, {("address", "192.0.2.1")})
    recording.write(update)
    observations.SharedStore("smtp", now).remember([(f"mail.{each.name}", each.name, b"reply") for each in domains])
    index.store({n: [index.PageEntry("", final_url(n), now, [Indicator("analytics", f"UA-{n}")])] for n in numbers})


def fill(size: int) -> None:
    from core.schema import ensure_schema
    from retention.purge import purge
    from scans.models import Domain, Zone

    ensure_schema()
    zone = Zone.objects.create(name="test")
    Domain.objects.bulk_create(Domain(pk=n, name=name_of(n), zone=zone) for n in range(1, size + 1))
    template: list[Any] = []
    for first in range(1, size + 1, BATCH):
        numbers = range(first, min(first + BATCH, size + 1))
        with transaction.atomic():
            store_pages(numbers, template)
            store_the_rest(numbers)
    purge("benchmark")  # as every hour
    if connection.vendor == "postgresql":
        sql("VACUUM ANALYZE")  # as autovacuum would


def sql(statement: str) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


class Meter:
    """Reads the database's work so far, and the CPU time of this process, its children and the server."""

    def __init__(self) -> None:
        self.steps = 0
        connection.ensure_connection()
        if connection.vendor == "sqlite":
            connection.connection.set_progress_handler(self._count, _STEPS_PER_CALL)

    def _count(self) -> None:
        self.steps += _STEPS_PER_CALL

    def read(self) -> tuple[float, float]:
        cpu = time.process_time() + sum(os.times()[2:4])
        if connection.vendor == "sqlite":
            return self.steps, cpu
        sql("SELECT pg_stat_force_next_flush()")
        rows = sql("SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_user_tables")
        nanoseconds = Path(f"/proc/{sql('SELECT pg_backend_pid()')}/schedstat").read_text().split()[0]
        return float(rows), cpu + int(nanoseconds) / 1e9

    @contextmanager
    def adding_to(self, total: list[float]) -> Iterator[None]:
        before = self.read()
        yield
        total[:] = (so_far + end - start for so_far, start, end in zip(total, before, self.read(), strict=True))


def measure() -> dict[str, list[float]]:
    """Gives the mean work and CPU time of an erasure, and apart from it those of clearing SQLite's file."""
    from retention import erasure
    from retention.scrub import scrub
    from scans.models import Domain

    meter = Meter()
    totals = {"erasing": [0.0, 0.0], "clearing the file": [0.0, 0.0]}
    for turn in range(ERASED):
        domain = Domain.objects.get(pk=10 * turn + 9)  # the next one has a copy of its pages
        with meter.adding_to(totals["erasing"] if turn else [0, 0]), mock.patch.object(erasure, "scrub"):
            if error := erasure.erase(domain, "benchmark").error:
                sys.exit(error)
    totals["erasing"] = [each / (ERASED - 1) for each in totals["erasing"]]
    with meter.adding_to(totals["clearing the file"]):
        was_cleared = scrub()
    return totals if was_cleared else {"erasing": totals["erasing"]}


def in_own_store(database: str, size: int) -> Any:
    with ExitStack() as stack:
        env = {name: value for name, value in os.environ.items() if not name.startswith("ZONEWATCH_")}
        env["DJANGO_SETTINGS_MODULE"] = "crawlerproject.settings"
        env["ZONEWATCH_HOME"] = stack.enter_context(tempfile.TemporaryDirectory())
        if database == "postgresql":
            server = stack.enter_context(import_module("tests.support.servers").Postgres())
            env["ZONEWATCH_DATABASE_URL"] = server.url()
        command = [sys.executable, "-m", "benchmarks.erasure", "--step", "--domains", str(size)]
        return json.loads(subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout)


def compare(database: str, size: int) -> bool:
    small, large = in_own_store(database, size), in_own_store(database, 10 * size)
    unit = "steps" if database == "sqlite" else "rows"
    print(f"{database}, {size:,} and {10 * size:,} domains")
    for part in small:
        (work, cpu), (more_work, more_cpu) = small[part], large[part]
        print(f"  {part:<18} {work:,.0f} and {more_work:,.0f} {unit}, {cpu:.2f} and {more_cpu:.2f} s of CPU")
    ratios = [sum(each[n] for each in large.values()) / sum(each[n] for each in small.values()) for n in (0, 1)]
    met: bool = max(ratios) <= 2
    print(f"  {'met' if met else 'MISSED':<7}{ratios[0]:.1f} times the {unit}, {ratios[1]:.1f} times the CPU")
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--domains", type=int, default=2000, help="in the smaller store")
    parser.add_argument("--database", choices=["sqlite", "postgresql"], help="by default, both")
    parser.add_argument("--step", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.step:
        databases = [options.database] if options.database else ["sqlite", "postgresql"]
        results = [compare(database, options.domains) for database in databases]
        sys.exit(0 if all(results) else 1)
    django.setup()
    fill(options.domains)
    print(json.dumps(measure()))


if __name__ == "__main__":
    main()
