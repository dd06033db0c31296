"""Two workers that share nothing but PostgreSQL, Redis and S3. The namespaces have no name, and end with them."""

import gzip
import json
import pickle
import subprocess
import sys
from contextlib import closing, suppress
from itertools import pairwise

import psycopg2
import pytest

from demo.practice import PracticeDomain, Reply, html, redirect
from tests.support.s3 import SeaweedFs
from tests.support.servers import program, wait_until

pytestmark = pytest.mark.full

DELAY = 0.5
WARES = ["apples", "books", "cheese", "dyes", "eggs", "fish", "grain", "hats", "ink", "jam"]
NUMBERS = range(len(WARES))
# Each domain is a batch of its own, and leads to its own page on one site. The pages differ, or they would be sampled.
STALLS = {f"/{n}": Reply(html(f"Stall {n}", f"<p>{ware}</p>"), delay=0.05) for n, ware in enumerate(WARES)}
DOMAINS = [
    PracticeDomain("hub.test", pages=STALLS),
    *(PracticeDomain(f"stall{n}.test", pages={"/": redirect(f"http://hub.test/{n}")}) for n in NUMBERS),
]


def start_host(cluster, s3, name):
    home = cluster.folder / name
    home.mkdir()
    (home / "domains").write_bytes(pickle.dumps(DOMAINS))
    command = [program("unshare"), "--net", sys.executable, "-m", "tests.support.worker_host"]
    process = subprocess.Popen(
        [*command, s3.folder / "s3.sock", str(s3.port), home / "domains"],
        env=cluster.env | {"ZONEWATCH_HOME": str(home), "ZONEWATCH_HOST_NAME": name, "TMPDIR": str(home)},
        cwd=home,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    cluster.processes.append(process)
    return process


def count_workers(cluster):
    database = psycopg2.connect(cluster.env["ZONEWATCH_DATABASE_URL"])
    with closing(database), database.cursor() as cursor, suppress(psycopg2.errors.UndefinedTable):
        cursor.execute("SELECT count(DISTINCT host_id) FROM schedules_worker")
        return cursor.fetchone()[0]


def test_the_delay_per_site_holds_across_hosts_and_their_pages_meet_in_the_bucket(cluster):
    with SeaweedFs() as s3:
        cluster.env |= s3.env | {"ZONEWATCH_CONTENT_STORE": s3.url("store"), "ZONEWATCH_BATCH_SIZE": "1"}
        hosts = {name: start_host(cluster, s3, name) for name in ("east", "west")}
        wait_until(lambda: count_workers(cluster) == 2, "both workers", 120)

        scan = cluster.run("scan", *(f"stall{n}.test" for n in NUMBERS), "--delay", DELAY, "--json")

        seen = {name: json.loads(process.communicate(timeout=60)[0]) for name, process in hosts.items()}
        stored = b"".join(map(gzip.decompress, s3.objects("store/warc/").values()))

    records = map(json.loads, scan.stdout.splitlines())
    titles = {record["domain"]: record["labels"]["web.title"] for record in records}
    assert titles == {f"stall{n}.test": f"Stall {n}" for n in NUMBERS}
    assert seen["east"]["namespace"] != seen["west"]["namespace"]
    assert [each["exit_code"] for each in seen.values()] == [0, 0]

    by_site = {}
    for name in hosts:
        for request in seen[name]["requests"]:
            by_site.setdefault(request["host"].removeprefix("www."), []).append(request | {"from": name})
    assert {request["from"] for request in by_site["hub.test"] if request["path"] != "/robots.txt"} == set(hosts)
    for site, requests in by_site.items():
        requests.sort(key=lambda request: request["started_at"])
        gaps = [later["started_at"] - earlier["ended_at"] for earlier, later in pairwise(requests)]
        assert min(gaps) >= DELAY, (site, gaps)

    assert all(f"<title>Stall {n}</title>".encode() in stored for n in NUMBERS)
    assert not list(cluster.folder.rglob("*.warc.gz"))
