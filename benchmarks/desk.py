"""What the abuse desk adds to a scan, and how its pages hold up in a large zone, on PostgreSQL.

    python -m benchmarks.desk [--size 1000000]

A tenth of the domains are copies of one shop on one address, each with a case. It starts a server of its own.
"""

import argparse
import hashlib
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module

import django
from django.db import connection, transaction

BATCH, BATCHES = 200, 20
SHOP = hashlib.sha256(b"shop").hexdigest()
ADDRESS = "192.0.2.1"


def fill(size: int) -> None:
    from abuse import page_index, snapshots
    from abuse.models import Case, Evidence
    from core.bulk import to_json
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
            INSERT INTO abuse_case
                (domain_id, problem, state, deadline, rank, opened_at, url, origin,
                 firing, has_evidence, abuse, decided_by)
                SELECT id, 'fake_shop', 'open', now(), id % 97, now(), '', 'unclear', true, true, '', ''
                FROM scans_domain WHERE id % 10 = 0;
            INSERT INTO abuse_casetrait (case_id, domain_id, kind, value)
                SELECT id, domain_id, 'address', '{ADDRESS}' FROM abuse_case;
        """)
        cursor.execute("VACUUM ANALYZE")
    snapshot = snapshots.ScanSnapshot(
        {page_index.FINGERPRINT: SHOP, page_index.FAVICON: SHOP}, {"Addresses": (ADDRESS,)}
    )
    case = Case.objects.earliest("pk")
    Evidence.objects.create(case=case, scanned_at=case.opened_at, snapshot=to_json(snapshot))


def report(title: str, action: Callable[[], object], per: int = 1) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    action()
    wall, cpu = (1000 * each / per for each in (time.perf_counter() - wall, time.process_time() - cpu))
    print(f"{title:<44}{wall:10.3f} ms{cpu:10.3f} ms of our CPU")


def measure_scans() -> None:
    from django.utils import timezone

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


def measure_pages() -> None:
    from django.contrib.auth.models import User
    from django.test import Client

    from abuse.models import Case

    client = Client(SERVER_NAME="localhost")
    case = Case.objects.earliest("pk")
    client.force_login(User.objects.create_superuser("benchmark"))
    queue = "/admin/abuse/case/"
    pages = {
        "The queue": queue,
        "A case": f"{queue}{case.pk}/change/",
        "Its near-identical pages": f"{queue}{case.pk}/related/?kind=page&value={SHOP}",
        "The cases on its address": f"{queue}{case.pk}/related/?kind=address&value={ADDRESS}",
    }
    for title, url in pages.items():
        assert client.get(url).status_code == 200
        report(title, partial(client.get, url))
    domains = list(Case.objects.values_list("domain", flat=True)[:BATCH])
    form = {"case": case.pk, "domains": domains, "verdict": "confirmed"}
    report(f"Deciding {len(domains)} together", partial(client.post, f"{queue}decide/", form))
    assert Case.objects.filter(state="confirmed").count() == len(domains)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1_000_000, help="domains")
    size = parser.parse_args().size
    with import_module("tests.support.servers").Postgres() as server, tempfile.TemporaryDirectory() as home:
        os.environ.update(
            ZONEWATCH_HOME=home, ZONEWATCH_DATABASE_URL=server.url(), DJANGO_SETTINGS_MODULE="crawlerproject.settings"
        )
        django.setup()
        fill(size)
        measure_scans()
        measure_pages()
        connection.close()


if __name__ == "__main__":
    main()
