"""The fault drill: `bin/test --full tests/test_drill.py`."""

import json
import os
import signal
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from itertools import pairwise

import psycopg2
import pytest

from demo.practice import PracticeDomain, PracticeMail, html
from reports.export.sql_unpacking import outline
from scans.probes.names import site_of
from tests.support.servers import Postgres, wait_until

DELAY = 0.3
OPERATOR = ["--name", "Registry", "--email", "a@registry.test", "--url", "https://registry.test", "--approved-by", "B"]
PAGES = {"/": html("Home"), "/robots.txt": "User-agent: *\nDisallow: /private\n"}


def load(installation, domains):
    (installation.folder / "zone.csv").write_text(
        "domain,email\n" + "".join(f"{each.name},holder@{each.name}\n" for each in domains)
    )
    installation.run("import", "zone.csv")
    installation.run("operator", *OPERATOR)


def breaches(requests):
    """What the servers' own log shows of rudeness."""
    by_site, found = defaultdict(list), []
    for request in requests:
        by_site[site_of(request.host)].append(request)
    for visits in by_site.values():
        found += [b.url for a, b in pairwise(visits) if b.started_at - (a.ended_at or a.started_at) < DELAY - 0.02]
        first = {(each.scheme, each.host): each for each in reversed(visits)}
        found += [each.url for each in first.values() if each.path != "/robots.txt"]
    return found


def kill(process):
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def last_words(process):
    """Its log from the error that ended it, if it named one."""
    log = process.err.read_text()
    start = log.rfind("Unrecoverable error")
    return log[start : start + 6000] if start >= 0 else log[-6000:]


@pytest.fixture
def postgres():
    with Postgres() as server:
        yield server


@pytest.mark.full
@pytest.mark.timeout(900)
@pytest.mark.unmigrated
def test_no_fault_loses_doubles_or_spoils_a_scan(postgres, redis, practising, practice, mail_server, settings):
    shared = [PracticeMail("mx.hosting.test", ports=(25, 587))]
    domains = [
        PracticeDomain(f"site{n}.test", pages=PAGES, mail=shared, www=False, dnssec="signed" if n % 20 else "expiring")
        for n in range(120)
    ]
    domains.append(PracticeDomain("deadly.test", www=False))
    practice.add(*domains)
    store, shelf = practising.folder / "store", practising.folder / "shelf"
    shelf.mkdir()
    store.symlink_to(shelf)
    firewall = practising.folder / "reject-port-25"
    firewall.touch()
    practising.env |= {
        "ZONEWATCH_DATABASE_URL": postgres.url(),
        "ZONEWATCH_BROKER_URL": redis.url(),
        "ZONEWATCH_CONTENT_STORE": str(store),
        "ZONEWATCH_SMTP_URL": f"smtp://127.0.0.1:{settings.ZONEWATCH_SMTP.port}",
        "ZONEWATCH_MAIL_FROM": "abuse@registry.test",
        "ZONEWATCH_DELAY": str(DELAY),
        "ZONEWATCH_TIMEOUT": "5",
        "ZONEWATCH_LEASE": "8",
        "ZONEWATCH_BATCH_SIZE": "6",
        "TEST_PORT_25_FLAG": str(firewall),
        "TEST_PUBLISH_TWICE": "1",
        "TEST_DEADLY_DOMAIN": "deadly.test",
    }

    def sql(statement):
        with closing(psycopg2.connect(postgres.url())) as connection, connection, connection.cursor() as cursor:
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def during_scans():
        seen = len(practice.requests)
        wait_until(lambda: len(practice.requests) > seen + 5, "scans to go on", 150)

    def alarm(text):
        return sql(f"SELECT 1 FROM core_alarm WHERE message LIKE '%{text}%' AND cleared_at IS NULL")

    def point_store_at(target):
        (practising.folder / "link").symlink_to(target)
        (practising.folder / "link").rename(store)

    load(practising, domains)
    # A domain's weekly turn may fall within the drill, and would rightly give it a second scan.
    sql(
        "INSERT INTO schedules_interval (category_id, scan_type, days) SELECT id, kind, 36500 "
        "FROM schedules_category, unnest(ARRAY['dns', 'smtp', 'web', 'content']) AS kind"
    )
    sql("UPDATE scans_domain SET due_at = NULL, active = false")
    sql("UPDATE abuse_noticesettings SET automatic_faults = true")
    workers = [practising.start("worker", "--concurrency", 2) for _ in range(2)]
    beat = practising.start("beat")

    def observed(kind, text=""):
        matches = f"kind = '{kind}' AND {outline('o')} LIKE '%{text}%'"
        return sql(f"SELECT count(*) FROM scans_observation o WHERE {matches}")[0][0]

    def make_due(wave):
        names = tuple(each.name for each in wave)
        sql(f"UPDATE scans_domain SET due_at = now(), active = true WHERE name IN {names}")

    make_due(domains[:12])
    wait_until(lambda: alarm("port 25"), "the alarm for port 25", 120)
    wait_until(lambda: observed("labels") >= 12, "the other scan types to go on", 120)
    assert not observed("smtp")
    firewall.unlink()

    practice.lose_ipv6()
    make_due(domains[12:24])
    wait_until(lambda: observed("dns", "no_route") >= 12, "scans without IPv6", 120)
    practice.restore_ipv6()
    wait_until(lambda: not alarm("port 25"), "mail scans to go on", 150)

    make_due(domains[24:])
    during_scans()
    practice.stop_resolver()
    wait_until(lambda: alarm("resolver"), "the resolver's alarm", 120)
    practice.start_resolver()

    during_scans()
    point_store_at("/dev/null")
    wait_until(lambda: alarm("content store"), "the store's alarm", 120)
    point_store_at(shelf)

    during_scans()
    kill(workers[0])
    kill(beat)
    redis.stop()
    redis.start()
    sql(
        "UPDATE django_celery_beat_periodictask SET interval_id = (SELECT interval_id "
        "FROM django_celery_beat_periodictask WHERE task = 'zonewatch.dispatch') WHERE name LIKE '%notices%'"
    )
    workers[0] = practising.start("worker", "--concurrency", 2)
    beat = practising.start("beat")
    wait_until(lambda: sql(f"SELECT 1 FROM schedules_worker WHERE name LIKE '{workers[0].pid}@%'"), "the new worker")
    wait_until(lambda: "running" in beat.err.read_text(), "the new beat")

    during_scans()
    postgres.stop()
    postgres.start()

    wait_until(lambda: observed("smtp") >= len(domains) and not sql("SELECT 1 FROM schedules_job"), "all scans", 300)
    wait_until(lambda: len(mail_server.received) >= 6, "the notices")
    wait_until(lambda: not sql("SELECT 1 FROM abuse_notice WHERE state <> 'sent'"), "the last notice")
    for process in (*workers, beat):
        assert process.poll() is None, last_words(process)
    results = sql("SELECT name, kind, failure, data FROM scans_observation JOIN scans_domain ON id = domain_id")
    kinds = ("dns", "smtp", "web", "content", "standards")
    counts = Counter(row[:2] for row in results)
    # A mail scan that was made up afterwards has a verdict of its own.
    scans = dict(
        sql(
            "SELECT name, count(DISTINCT collected_at) FROM scans_observation JOIN scans_domain ON id = domain_id "
            "WHERE kind <> 'labels' GROUP BY name"
        )
    )
    assert set(scans.values()) <= {1, 2}
    assert {each.name: counts.pop((each.name, "labels")) for each in domains} == scans
    assert counts == {(each.name, kind): 1 for each in domains for kind in kinds}
    assert sorted(row[:2] for row in results if row[2]) == [("deadly.test", "smtp"), ("deadly.test", "standards")]
    healthy = {
        "dns.status": "ok",
        "dns.dnssec": "secure",
        "mail.status": "ok",
        "web.status": "ok",
        "tls.status": "valid",
    }
    profiles = "classification_profile JOIN scans_domain ON id = domain_id"
    labels = dict(sql(f"SELECT name, labels FROM {profiles}"))
    assert not observed("labels", "unreachable")  # neither a status nor a finding, in any scan
    assert [name for name, found in labels.items() if not healthy.items() <= found.items()] == ["deadly.test"]
    assert sql("SELECT count(DISTINCT domain_id) FROM scans_capture") == [(len(domains),)]
    assert sorted(message["To"] for message in mail_server.received) == sorted(
        f"holder@{each.name}" for each in domains if each.dnssec == "expiring"
    )
    assert breaches(practice.requests) == []


@pytest.mark.same_on_postgresql
def test_a_killed_serve_takes_up_its_work_again(practising, practice):
    slow = {"/": html("Home"), "/robots.txt": "User-agent: *\nCrawl-delay: 3\n"}
    practice.add(domain := PracticeDomain("a.test", pages=slow, www=False))
    practising.env.pop("ZONEWATCH_DATABASE_URL", None)
    practising.env["ZONEWATCH_LEASE"] = "3600"
    load(practising, [domain])

    def sql(statement):
        with closing(sqlite3.connect(practising.home / "zonewatch.sqlite3", timeout=30)) as connection:
            return connection.execute(statement).fetchall()

    serve = practising.start("serve", "--port", 0)
    wait_until(lambda: sql("SELECT 1 FROM schedules_batch WHERE stage = 'web' AND round > 0"), "a waiting batch")
    kill(serve)
    practising.start("serve", "--port", 0)

    wait_until(lambda: sql("SELECT 1 FROM schedules_run WHERE finished = 1"), "the scan's end", 120)
    assert json.loads(practising.run("show", "a.test", "--json").stdout)["labels"]["web.title"] == "Home"
    assert sql("SELECT count(*) FROM scans_observation WHERE kind = 'dns'") == [(1,)]
