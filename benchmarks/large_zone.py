"""Times the admin and dispatch on PostgreSQL, on a large zone and on a tenth of it, in turns.

python -m benchmarks.large_zone [--domains 5000000] [--count-once]

Two in five domains have been scanned once, which makes two observations per domain.
The rows are synthetic, and shorter than real ones.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

_LOAD = """
INSERT INTO scans_domain (id, name, zone_id, added_at, registrar, due_at)
SELECT n, left(md5(n::text), 12) || '.test', 1, now(),
       CASE WHEN n % 1001 = 0 THEN 'Small' ELSE 'Registrar ' || n % 50 END,
       now() + (hashint4(n) & 1048575) * interval '0.6 s' - interval '1 day'
FROM generate_series({first}, {last}) n;

INSERT INTO classification_profile
    (domain_id, scanned_at, oldest_at, unconfirmed, quotes, findings, codes, sources, labels)
SELECT n, now(), now(), false, '{{}}', '[]',
       CASE WHEN n % 1000 = 0 THEN '["dns.lame_server"]' ELSE '[]' END::jsonb, '{sources}',
       jsonb_build_object(
           'dns.status', 'ok', 'dns.dnssec', (ARRAY['secure', 'insecure'])[1 + n % 2], 'mail.status', 'ok',
           'web.status', CASE WHEN n % 23 = 0 THEN 'unreachable' ELSE 'ok' END, 'tls.status', 'valid',
           'content.type', (ARRAY['content', 'content', 'parked'])[1 + n % 3], 'abuse.flagged', n <= 100,
           'content.cms', (ARRAY['wordpress', 'joomla', 'drupal'])[1 + n % 7], 'content.cms_version', '6.' || n % 11)
FROM generate_series({first}, {last}) n WHERE n % 5 < 2;

INSERT INTO scans_observation (domain_id, collected_at, kind, data_class, data)
SELECT n, '{now}', kind, replace(kind, 'labels', 'web'), '{{"labels": {{}}}}'
FROM generate_series({first}, {last}) n, unnest(ARRAY['dns', 'smtp', 'web', 'content', 'labels']) kind WHERE n % 5 < 2;
"""
_SMALL = "tenth"
_BY_LABEL = "/api/v1/domains?label=content.type:parked"
_PAGES = {
    "front page": "/admin/",
    "domain list": "/admin/scans/domain/",
    "search": "/admin/scans/domain/?q=abc",
    "search for one name": "/admin/scans/domain/?q=c4ca4238a0b9.test",
    "list by a common label": "/admin/scans/domain/?label=content.type:parked",
    "list by a rare label": "/admin/scans/domain/?label=abuse.flagged:true",
    "list by a product's version": "/admin/scans/domain/?label=content.cms:joomla&label=content.cms_version:6.3",
    "list by a range of versions": "/admin/scans/domain/?version=content.cms:wordpress<6.4.3",
    "list by a finding": "/admin/scans/domain/?finding=dns.lame_server",
    "list by a registrar": "/admin/scans/domain/?registrar=Registrar+7",
    "list by a small registrar": "/admin/scans/domain/?registrar=Small",
    "dashboard": "/admin/reports/snapshot/",
    "a domain's page": "/admin/scans/domain/5/change/",
}


def grow(first: int, last: int) -> None:
    from django.db import connection
    from django.utils import timezone

    from classification.profiles import Sources, Stamp
    from classification.registry import classifiers
    from core.bulk import to_json
    from scans.limits import data_classes
    from scans.partitions import ensure_partitions

    now = timezone.now()
    ensure_partitions({(name, now) for name in data_classes()})
    labelled = ("dns.status", "dns.dnssec", "mail.status", "web.status", "tls.status", "content.type", "content.cms")
    names = [
        n for n, c in classifiers().items() if any(s.name in (*labelled, "abuse.flagged") for s in c.labels.values())
    ]
    sources = to_json(Sources(dict.fromkeys(names, Stamp(1, int(now.timestamp())))))
    with connection.cursor() as cursor:
        cursor.execute("SET maintenance_work_mem = '1GB'; SET gin_pending_list_limit = '256MB'")
        cursor.execute(_LOAD.format(first=first, last=last, now=now, sources=sources))
        cursor.execute("VACUUM ANALYZE")
        cursor.execute("CHECKPOINT")


def count_zone(size: int) -> None:
    from reports.counts.snapshots import take_snapshot

    started = time.perf_counter()
    take_snapshot()
    print(f"Counting {size:,} domains for the dashboards, in the background: {time.perf_counter() - started:.0f} s")


def use_database(name: str) -> None:
    from django.db import connection

    connection.close()
    connection.settings_dict["NAME"] = name


def timings(action: Callable[[], object]) -> list[float]:
    """Times an action several times. The first run, which warms the connection, does not count."""
    times = []
    for _ in range(4):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return times[1:]


def actions(client: Any, size: int) -> dict[str, Callable[[], object]]:
    from django.db import transaction

    from pipeline import dispatch
    from scans.access.api import cursor_at
    from schedules.operations import hosts

    def get(address: str) -> None:
        if (status := client.get(address, HTTP_HOST="localhost", follow=True).status_code) != 200:
            raise SystemExit(f"{address} gave {status}")

    def dispatch_once() -> None:
        with transaction.atomic():
            hosts.heartbeat("", 4)
            if len(dispatch.dispatch()) != 8:
                raise SystemExit("dispatch did not fill its eight batches")
            transaction.set_rollback(True)

    late = {"a late page of the API, by label": f"{_BY_LABEL}&cursor={cursor_at(size * 9 // 10)}"}
    pages = {name: partial(get, address) for name, address in (_PAGES | late).items()}
    return {**pages, "dispatch of 1,600 domains": dispatch_once}


def compare(client: Any, sizes: dict[str, int]) -> None:
    """Times the pages on both databases in turns, because the machine's speed drifts from minute to minute."""
    work = {database: actions(client, size) for database, size in sizes.items()}
    print("{:<34}{:>12,}{:>12,}{:>8}".format("ms", *sizes.values(), "ratio"))
    for name in work[_SMALL]:
        times: dict[str, list[float]] = {database: [] for database in sizes}
        for database in list(sizes) * 4:
            use_database(database)
            times[database] += timings(work[database][name])
        small, large = map(statistics.median, times.values())
        print(f"{name:<34}{small * 1000:>12.0f}{large * 1000:>12.0f}{large / small:>8.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--domains", type=int, default=5_000_000)
    parser.add_argument("--count-once", action="store_true", help="keep the dashboards' counts of the tenth")
    options = parser.parse_args()
    size = options.domains
    with import_module("tests.support.servers").Postgres() as server, tempfile.TemporaryDirectory() as home:
        os.environ |= {"ZONEWATCH_DATABASE_URL": server.url(), "ZONEWATCH_HOME": home}
        os.environ["DJANGO_SETTINGS_MODULE"] = "crawlerproject.settings"
        import django

        django.setup()
        from django.contrib.auth.models import User
        from django.db import connection
        from django.test import Client

        from core import tokens
        from core.schema import ensure_schema
        from scans.models import Zone
        from schedules.models import Operator
        from schedules.operations import controls

        ensure_schema()
        Zone.objects.create(pk=1, name="test")
        controls.record_operator(
            Operator(name="A", email="a@a.test", url="https://a.test", approved_by="B"), "benchmark"
        )
        user = User.objects.create_superuser("benchmark")
        client = Client(headers={"Authorization": f"Bearer {tokens.issue(user, 'benchmark', ['read'], '')[1]}"})
        client.force_login(user)
        grow(1, size // 10)
        count_zone(size // 10)
        whole = connection.settings_dict["NAME"]
        with connection.cursor() as cursor:
            cursor.execute(f"CREATE DATABASE {_SMALL} TEMPLATE {whole}")
        grow(size // 10 + 1, size)
        if not options.count_once:
            count_zone(size)
        compare(client, {_SMALL: size // 10, whole: size})


if __name__ == "__main__":
    main()
