"""What the abuse desk adds to a scan, and how its pages hold up in a large zone, on PostgreSQL.

    python -m benchmarks.desk [--size 500000]

A tenth of the domains are copies of one shop on one address, each with an open case. The pages are timed with a tenth
of those cases, and with all. It starts a server of its own.
"""

import argparse
import hashlib
import os
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any

import django
from django.db import connection, transaction
from django.utils import timezone

BATCH, BATCHES = 200, 20
SHOP = hashlib.sha256(b"shop").hexdigest()
ADDRESS = "192.0.2.1"
QUEUE = "/admin/abuse/case/"
ROUNDS = 15


def fill(size: int) -> None:
    from abuse import page_index
    from core.schema import ensure_schema

    ensure_schema()
    keys = [page_index.key_of(SHOP), *page_index.band_keys(SHOP)]
    columns = ", ".join(f"CASE WHEN id % 10 = 0 THEN {key} ELSE (random() * 1e18)::bigint END" for key in keys)
    with connection.cursor() as cursor:
        cursor.execute(f"""
            INSERT INTO scans_domain (name, added_at)
                SELECT 'd' || n || '.test', now() FROM generate_series(1, {size}) n;
            INSERT INTO abuse_pagetraits
                (domain_id, collected_at, fingerprint, favicon, band0, band1, band2, band3)
                SELECT id, now(), CASE WHEN id % 10 = 0 THEN '{SHOP}' ELSE repeat(md5(name), 2) END, {columns}
                FROM scans_domain;
        """)


def open_cases(first_id: int, last_id: int) -> None:
    """Gives each tenth domain in this range a case, with a signal, a URL, evidence and a line of history."""
    from abuse import page_index, snapshots
    from abuse.models import Case, CaseEvent, CaseSignal, CaseTrait, CaseUrl, Evidence
    from core.bulk import chunks, to_json

    labels = {page_index.FINGERPRINT: SHOP, page_index.FAVICON: SHOP}
    snapshot = to_json(snapshots.ScanSnapshot(labels, {"Addresses": (ADDRESS,)}))
    now = timezone.now()
    for ids in chunks([pk for pk in range(first_id, last_id + 1) if pk % 10 == 0], 2000):
        cases = Case.objects.bulk_create(
            Case(domain_id=pk, problem="fake_shop", deadline=now, rank=pk % 97, has_evidence=True) for pk in ids
        )
        CaseSignal.objects.bulk_create(CaseSignal(case=case, name="fake_shop", abuse="fake_shop") for case in cases)
        CaseUrl.objects.bulk_create(
            CaseUrl(case=case, url=f"http://d{case.domain_id}.test/", source="scan", state="up", signals=["fake_shop"])
            for case in cases
        )
        CaseEvent.objects.bulk_create(CaseEvent(case=case, what="Flagged by a scan.") for case in cases)
        Evidence.objects.bulk_create(Evidence(case=case, scanned_at=now, snapshot=snapshot) for case in cases)
        CaseTrait.objects.bulk_create(
            CaseTrait(case=case, domain_id=case.domain_id, kind="address", value=ADDRESS) for case in cases
        )
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")


def report(title: str, action: Callable[[], object], per: int = 1) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    action()
    wall, cpu = (1000 * each / per for each in (time.perf_counter() - wall, time.process_time() - cpu))
    print(f"{title:<44}{wall:10.3f} ms{cpu:10.3f} ms of our CPU")


def measure_scans() -> None:
    from abuse import cases, page_index
    from classification.judged import Judged
    from classification.profiles import Current, Sources, Stamp, label_owners
    from core.bulk import chunks
    from scans.models import Domain

    now = timezone.now()
    first = []
    again = []
    sources = Sources({label_owners()[page_index.FINGERPRINT].classifier: Stamp(1, int(now.timestamp()))})
    for domain in Domain.objects.filter(cases=None)[: BATCH * BATCHES]:
        after = Current(now, {page_index.FINGERPRINT: hashlib.sha256(domain.name.encode()).hexdigest()}, [], sources)
        first.append(Judged(domain, now, {}, None, after, list))
        again.append(Judged(domain, now, {}, after, after, list))

    def announce(judged: list[Judged]) -> None:
        for batch in chunks(judged, BATCH):
            with transaction.atomic():
                cases.on_judged(batch)

    report("An ordinary domain whose page has changed", partial(announce, first), len(first))
    report("An ordinary domain, unchanged", partial(announce, again), len(again))


@cache
def analyst() -> Any:
    from django.contrib.auth.models import User
    from django.test import Client

    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("benchmark"))
    return client


def measure_pages() -> dict[str, float]:
    """Gives each page's least time, with the database's, which other work on the machine disturbs least."""
    from abuse.models import Case

    case = Case.objects.earliest("pk")
    pages = {
        "The queue": QUEUE,
        "A case": f"{QUEUE}{case.pk}/change/",
        "Its near-identical pages": f"{QUEUE}{case.pk}/related/?kind=page&value={SHOP}",
        "The cases on its address": f"{QUEUE}{case.pk}/related/?kind=address&value={ADDRESS}",
    }
    print(f"With {Case.objects.undecided().count():,} open cases:")
    least = {}
    for title, url in pages.items():
        assert analyst().get(url).status_code == 200
        times = timeit.repeat(partial(analyst().get, url), number=1, repeat=ROUNDS)
        least[title] = min(times)
        print(f"{title:<44}{1000 * min(times):10.1f} ms at least{1000 * statistics.median(times):10.1f} ms median")
    return least


def measure_deciding() -> None:
    from abuse.models import Case

    domains = list(Case.objects.values_list("domain", flat=True)[:BATCH])
    form = {"case": Case.objects.earliest("pk").pk, "domains": domains, "verdict": "confirmed"}
    report(f"Deciding {len(domains)} together", partial(analyst().post, f"{QUEUE}decide/", form))
    assert Case.objects.filter(state="confirmed").count() == len(domains)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=500_000, help="domains")
    size = parser.parse_args().size
    with import_module("tests.support.servers").Postgres() as server, tempfile.TemporaryDirectory() as home:
        os.environ.update(
            ZONEWATCH_HOME=home, ZONEWATCH_DATABASE_URL=server.url(), DJANGO_SETTINGS_MODULE="crawlerproject.settings"
        )
        django.setup()
        fill(size)
        open_cases(1, size // 10)
        few = measure_pages()
        open_cases(size // 10 + 1, size)
        for title, seconds in measure_pages().items():
            print(f"{title}, with ten times the cases: {seconds / few[title]:.2f} times as long")
        measure_scans()
        measure_deciding()
        connection.close()


if __name__ == "__main__":
    main()
