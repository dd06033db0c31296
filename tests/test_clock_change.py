"""Real processes whose clock is wrong, and is put right while they run."""

import json
from contextlib import closing

import psycopg2
import pytest

from demo.practice import PracticeDomain, html
from tests.support.clock import OFFSET, PUT_RIGHT
from tests.support.servers import wait_until
from tests.test_drill import load

DAY = 86400


def title(installation):
    shown = installation.run("show", "a.test", "--json", expect=None).stdout
    return shown and json.loads(shown)["labels"].get("web.title")


def query(cluster, sql):
    with closing(psycopg2.connect(cluster.env["ZONEWATCH_DATABASE_URL"])) as database, database.cursor() as cursor:
        cursor.execute(sql)
        return [row[0] for row in cursor.fetchall()]


@pytest.mark.same_on_postgresql
def test_serve_scans_again_when_its_clock_is_set_back(practising, practice):
    practice.add(domain := PracticeDomain("a.test", pages={"/": html("Old")}))
    load(practising, [domain])
    put_right = practising.folder / "right"
    practising.start("serve", "--port", "0", env={OFFSET: str(20 * DAY), PUT_RIGHT: str(put_right)})
    wait_until(lambda: title(practising) == "Old", "the scan with the clock ahead")
    practice.add(PracticeDomain("a.test", pages={"/": html("New")}))

    put_right.touch()

    wait_until(lambda: title(practising) == "New", "the next scan")


@pytest.mark.full
@pytest.mark.parametrize("days", [40, -40])
def test_a_host_with_a_wrong_clock_rests_until_it_is_right(cluster, practising, practice, days):
    def open_alarms():
        return query(cluster, "SELECT message FROM core_alarm WHERE cleared_at IS NULL AND key LIKE 'clock:%'")

    practice.add(domain := PracticeDomain("a.test"))
    load(cluster, [domain])
    put_right = cluster.folder / "right"
    wrong = {OFFSET: str(days * DAY), PUT_RIGHT: str(put_right)}
    # On threads, since only the process that is told gets the right time.
    cluster.start("worker", "--pool", "threads", env=wrong)
    cluster.start("beat", env=wrong)
    assert "40 days" in wait_until(open_alarms, "the alarm")[0]
    for command in ("tick", "purge"):
        assert cluster.start(command, env=wrong).wait(60) == 1
    assert query(cluster, "SELECT id FROM retention_purge UNION SELECT id FROM schedules_worker") == []
    assert not practice.queries

    put_right.touch()

    wait_until(lambda: title(cluster) == "Home", "the scan")
    assert open_alarms() == []
    assert query(cluster, "SELECT key FROM core_alarm WHERE key LIKE 'silent:%'") == []


@pytest.mark.full
def test_the_other_hosts_do_the_work(cluster, practising, practice):
    names = [f"d{number}.test" for number in range(6)]
    practice.add(*map(PracticeDomain, names))
    cluster.env["ZONEWATCH_BATCH_SIZE"] = "1"
    cluster.start("worker", "--concurrency", "2", env={OFFSET: str(300 * DAY), "ZONEWATCH_HOST_NAME": "ahead.test"})
    cluster.start("worker", "--concurrency", "2")
    wait_until(lambda: query(cluster, "SELECT key FROM core_alarm WHERE key = 'clock:ahead.test'"), "the alarm")

    records = list(map(json.loads, cluster.run("scan", *names, "--json").stdout.splitlines()))

    assert [record["labels"]["tls.status"] for record in records] == ["valid"] * len(names)
    assert query(cluster, "SELECT kind FROM scans_observation WHERE collected_at > now()") == []
