"""Times hunts against unpacking the same pages, and indicator look-ups in a zone and in a tenth of it, on PostgreSQL.

    python -m benchmarks.hunting CORPUS [--pages 100000] [--domains 5000000]

The pages are the corpus's own of up to 20 kB, stored over and over. Small pages are the harder case for a hunt.
"""

import argparse
import gzip
import os
import resource
import statistics
import tempfile
import time
import zlib
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import cycle, islice
from pathlib import Path

import django
from django.db import connection

from benchmarks.large_zone import use_database

_PAGES_PER_FILE = 200
_MAX_PAGE = 20_000  # bytes
_TENTH = "tenth"
_YARA = r'rule kit { strings: $a = "paypal" nocase $b = /type=.?password/ condition: all of them }'
_LOOK_UPS = {
    "one domain's": "UA-100000047",
    "a campaign's": "kit.example",
    "a tenth of the zone's": "cdn.example",
    "nobody's": "+31201234567",
}
# Each domain has an analytics ID of its own. Every tenth uses one CDN, and a hundred use one kit.
_GROW = """
INSERT INTO scans_domain (id, name, added_at)
    SELECT n, 'd' || lpad(n::text, 8, '0') || '.test', now() FROM generate_series({first}, {last}) n;
INSERT INTO abuse_indexedpage (id, domain_id, slot, url, digest, collected_at)
    SELECT n, n, '', 'http://d' || n || '.test/', '', now() FROM generate_series({first}, {last}) n;
INSERT INTO abuse_pageindicator (page_id, domain_id, kind, value)
    SELECT n, n, 'analytics', 'UA-' || 100000000 + n FROM generate_series({first}, {last}) n
    UNION ALL SELECT n, n, 'script_host', 'cdn.example' FROM generate_series({first}, {last}, 10) n
    UNION ALL SELECT n, n, 'script_host', 'kit.example' FROM generate_series({first}, {last}, {step}) n;
ANALYZE;
"""


def grow(first: int, last: int) -> None:
    with connection.cursor() as cursor:
        cursor.execute(_GROW.format(first=first, last=last, step=max(1, (last - first + 1) // 100)))


def store_pages(corpus: Path, count: int) -> None:
    """Writes one WARC file, and stores it under as many names as are needed."""
    from django.core.files.storage import default_storage

    from scans import warc
    from scans.probes.contract import Document

    bodies = (gzip.decompress(path.read_bytes()) for path in sorted(corpus.glob("pages/*.html.gz")))
    small = list(islice((body for body in bodies if len(body) <= _MAX_PAGE), _PAGES_PER_FILE))
    headers = (("Content-Type", "text/html"),)
    documents = [Document("http://d.test/", 200, headers, body, "", time.time()) for body in small]
    entries = warc.write_file([warc.DomainDocument(1, "d.test", document) for document in documents])
    original = default_storage.path(entries[0].file)
    copies = (number // len(entries) for number in range(count))
    rows = []
    for domain_id, (copy, entry) in enumerate(zip(copies, cycle(entries)), 1):
        if entry is entries[0]:
            os.link(original, f"{original}.{copy}")
        rows.append(entry._replace(domain=domain_id, file=f"{entry.file}.{copy}"))
        if len(rows) == 5000 or domain_id == count:
            warc.index(rows)
            rows.clear()
    print(f"{count:,} pages of {statistics.mean(map(len, small)):,.0f} bytes on average")


def unpack() -> None:
    """Reads each record by the index, and decompresses it."""
    from django.core.files.storage import default_storage

    from scans.models import Capture

    name, file = "", None
    for path, offset, length in Capture.objects.order_by("pk").values_list("file", "offset", "length").iterator():
        if file is None or path != name:
            name, file = path, default_storage.open(path)
        file.seek(offset)
        zlib.decompress(file.read(length), 31)


def timed(action: Callable[[], object]) -> tuple[float, float]:
    """Gives the seconds on the clock, and the processor's in this process and its children."""
    wall, before = time.perf_counter(), sum(os.times()[:4])
    action()
    return time.perf_counter() - wall, sum(os.times()[:4]) - before


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def compare_hunts(count: int) -> None:
    from abuse.hunting import hunts
    from abuse.hunting.conditions import Conditions

    def hunt_for(conditions: Conditions) -> None:
        hunt = hunts.create(conditions, "benchmark")
        position: int | None = hunt.position
        while position is not None:
            position = hunts.work(hunt.pk, position)
        hunt.refresh_from_db()
        assert (hunt.state, hunt.searched) == ("done", count), hunt.error
        print(f"{hunt.matches.count():>8,}", end="")

    texts = ("verify your account", "UA-4471902", "paypal", "проверка счёта")
    wanted = {text: Conditions(text=text) for text in texts} | {"a YARA rule": Conditions(yara=_YARA)}
    print(f"Peak memory before the hunts: {peak_megabytes():.0f} MB")
    print(f"{'':<22}{'matches':>8}{'CPU s':>8}{'unpack':>8}{'ratio':>8}{'by clock':>10}{'peak MB':>9}")
    for title, conditions in wanted.items():
        unpack_wall, unpack_cpu = timed(unpack)
        print(f"{title:<22}", end="")
        wall, cpu = timed(partial(hunt_for, conditions))
        ratios = f"{cpu / unpack_cpu:>8.2f}{wall / unpack_wall:>10.2f}"
        print(f"{cpu:>8.1f}{unpack_cpu:>8.1f}{ratios}{peak_megabytes():>9.0f}", flush=True)


def compare_look_ups(sizes: dict[str, int]) -> None:
    """Times the first page of a look-up on both databases in turns, because the machine's speed drifts."""
    from abuse.hunting import index, indicators

    print("{:<22}{:>12,}{:>12,}{:>8}".format("look-up, ms", *sizes.values(), "ratio"))
    for title, text in _LOOK_UPS.items():
        look_up = partial(index.look_up, indicators.readings(text), limit=50)
        times: dict[str, list[float]] = {database: [] for database in sizes}
        for database in list(sizes) * 4:
            use_database(database)
            assert bool(look_up()[0]) == (title != "nobody's")
            times[database] += [timed(look_up)[0] for _ in range(10)]
        small, large = map(statistics.median, times.values())
        print(f"{title:<22}{small * 1000:>12.1f}{large * 1000:>12.1f}{large / small:>8.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder with pages/*.html.gz")
    parser.add_argument("--pages", type=int, default=100_000, help="0 leaves the hunts out")
    parser.add_argument("--domains", type=int, default=5_000_000, help="0 leaves the look-ups out")
    options = parser.parse_args()
    with import_module("tests.support.servers").Postgres() as server, tempfile.TemporaryDirectory() as home:
        os.environ.update(
            ZONEWATCH_HOME=home, ZONEWATCH_DATABASE_URL=server.url(), DJANGO_SETTINGS_MODULE="crawlerproject.settings"
        )
        django.setup()
        import_module("core.schema").ensure_schema()
        if options.pages:
            store_pages(options.corpus, options.pages)
            compare_hunts(options.pages)
        if size := options.domains:
            whole = connection.settings_dict["NAME"]
            grow(1, size // 10)
            with connection.cursor() as cursor:
                cursor.execute(f"CREATE DATABASE {_TENTH} TEMPLATE {whole}")
            grow(size // 10 + 1, size)
            compare_look_ups({_TENTH: size // 10, whole: size})
        connection.close()


if __name__ == "__main__":
    main()
