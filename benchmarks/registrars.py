"""The pages of a registrar that has a sixth of a made-up zone, at a tenth of the zone's size and at all of it.

    python -m benchmarks.registrars [--size 600000] [--database-url URL_OF_AN_EMPTY_DATABASE]

The rest belongs to 200 other registrars. One domain in 25 has an error. The zone is counted at the smaller size only,
since the number of tallies does not depend on the number of domains.
"""

import argparse
import os
import statistics
import sys
import tempfile

import django

from benchmarks.dashboards import timed

PAGES = {
    "scorecard": "/registrar/",
    "faults": "/registrar/faults/",
    "faults, a kind that no domain has": "/registrar/faults/?code=dns.cname_loop",
    "domains": "/registrar/domains/",
    "domains, by name": "/registrar/domains/?q=d1200",
    "one domain": "/registrar/domains/d1200.test/",
    "cases": "/registrar/cases/",
    "side by side": "/admin/reports/registrarcomparison/",
}
_KINDS = 25  # of profile, which the other domains copy


def add_models() -> None:
    from django.utils import timezone

    from classification import profiles
    from classification.registry import classifiers
    from reports.registrars.indicators import INDICATORS
    from scans.models import Domain, Zone

    zone, now = Zone.objects.create(name="test"), timezone.now()
    sources = profiles.Sources(dict.fromkeys(classifiers(), profiles.Stamp(1, int(now.timestamp()))))
    for number in range(1, _KINDS + 1):
        Domain.objects.create(pk=number, name=f"d{number}.test", zone=zone)
        labels = {each.label: each.good[0] if each.good else 4 * number for each in INDICATORS}
        findings = [profiles.KeptFinding("tls.expired", "error", "It has expired.", "tls_status")] * (number == 1)
        profiles.save({number: profiles.Current(now, labels, findings, sources)})


def grow(size: int) -> None:
    from django.db import connection

    from classification.models import Profile
    from scans.models import Domain

    first = Domain.objects.count() + 1
    numbers = f"WITH RECURSIVE numbers(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM numbers WHERE n < {size})"
    copied = ", ".join(str(field.column) for field in Profile._meta.concrete_fields if not field.primary_key)
    with connection.cursor() as cursor:
        cursor.execute(
            f"""{numbers} INSERT INTO scans_domain (id, name, zone_id, added_at, registrar)
            SELECT n, 'd' || n || '.test', zone_id, added_at,
                CASE WHEN n % 6 = 0 THEN 'Large' ELSE 'R' || (n / 30 % 200) END
            FROM numbers JOIN scans_domain ON id = 1"""
        )
        cursor.execute(
            f"""{numbers} INSERT INTO classification_profile (domain_id, {copied})
            SELECT n, {copied} FROM numbers JOIN classification_profile ON domain_id = n % {_KINDS} + 1 ORDER BY n"""
        )
        cursor.execute("ANALYZE")


def measure() -> None:
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    for title, path in PAGES.items():
        client = Client(SERVER_NAME="localhost")
        client.force_login(User.objects.get(username="admin" if path.startswith("/admin/") else "registrar"))
        with CaptureQueriesContext(connection) as captured:
            if (status := client.get(path).status_code) != 200:
                sys.exit(f"{path} gave status {status}")
        queries = len(captured)
        wall, cpu = map(statistics.median, zip(*(timed(client.get, path) for _ in range(3)), strict=True))
        print(f"  {title}: {queries} queries, {wall:.0f} ms ({cpu:.0f} of CPU here)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, default=600_000)
    parser.add_argument("--database-url", default="")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"ZONEWATCH_HOME": home, "ZONEWATCH_DATABASE_URL": options.database_url}
        os.environ["DJANGO_SETTINGS_MODULE"] = "crawlerproject.settings"
        django.setup()
        from django.contrib.auth.models import User
        from django.core.management import call_command

        from core.registrars import set_access, set_registrar
        from reports.counts.snapshots import take_snapshot
        from scans.models import Domain

        call_command("migrate", verbosity=0)
        if Domain.objects.exists():
            parser.error("the database is not empty")
        User.objects.create_superuser("admin")
        set_registrar(User.objects.create_user("registrar"), "Large", "benchmark")
        set_access(True, "benchmark")
        add_models()
        for size in (options.size // 10, options.size):
            grow(size)
            if size < options.size:
                take_snapshot()
            print(f"{size:,} domains")
            measure()


if __name__ == "__main__":
    main()
