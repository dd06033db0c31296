"""Scans that share a baseline each keep their own values, for just as long as their own limit says."""

import io
import json
import random
import threading
import zipfile
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.bulk import to_json
from retention.download import write_download
from retention.erasure import erase
from retention.holding import Due, Subject
from retention.holdings.observations import Observations
from retention.margins import due_for
from retention.purge import purge
from scans.limits import cutoffs, periods
from scans.models import Baseline, Limit, Observation
from scans.observations import NewObservation, store_observations
from scans.packing import timings
from scans.partitions import partitions
from tests.retention import store
from tests.retention.store import ago
from tests.scans.test_packing import history, keep, site_facts
from tests.support.rescans import Rescan

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def purge_history():
    holding = Observations("web")
    due = due_for(holding, periods(timezone.now())["web"], timezone.now())
    while holding.purge(due):
        pass
    return due


def pieces(texts):
    return {piece for text in texts for piece in text.split(",")} - {""}


def baseline_texts():
    return list(Baseline.objects.values_list("text", flat=True))


def test_each_value_goes_with_the_last_scan_that_saw_it_also_when_the_limit_is_cut(clock):
    rng = random.Random(5)
    owner = store.domain("a.test")
    stored = {}
    for step in range(45):
        now = timezone.now()
        facts = Rescan(now, rng).vary(site_facts()) | {"rare": [f"value {rng.randrange(9)}" for _ in range(3)]}
        keep(owner, now, facts)
        stored[now] = to_json(facts)
        if step == 35:
            Limit.objects.create(data_class="web", days=60, starts_at=now)
        clock.shift(timedelta(days=rng.choice([7, 7, 30])))
        due = purge_history()

        left = history()
        assert left.items() <= stored.items()
        assert {at for at in stored if at >= due.at_most} <= left.keys()
        in_time = [timings.take_out(text)[0] for at, text in stored.items() if at >= due.before]
        assert pieces(baseline_texts()) <= pieces(in_time)
        assert Observations("web").oldest() >= due.before > cutoffs()["web"]
        assert all(each.ends_at > due.before for each in partitions() if each.data_class == "web")
    clock.shift(timedelta(days=60))
    purge_history()
    assert (history(), baseline_texts()) == ({}, [])


def test_a_baseline_outlives_its_scan_without_that_scans_own_values():
    owner = store.domain("a.test")
    keep(owner, ago(days=400), site_facts() | {"cookie": "walrus-88"})
    keep(owner, ago(days=300), later := site_facts() | {"cookie": "zebra-77"})
    assert "walrus-88" in Baseline.objects.get().text
    assert purge("officer").removed == {"web": {"observations": 1}}
    assert "walrus-88" not in Baseline.objects.get().text
    assert Baseline.objects.get().collected_at == ago(days=300)

    write_download(owner, "officer", target := io.BytesIO())
    archive = zipfile.ZipFile(target)
    (name,) = [each for each in archive.namelist() if "observations" in each]
    assert [json.loads(line)["data"] for line in archive.read(name).splitlines()] == [later]


def test_an_erasure_takes_the_baselines_and_spares_those_of_a_later_scan():
    gone, kept = store.domain("gone.test"), store.domain("kept.test")
    for days in (14, 7):
        for owner in (gone, kept):
            keep(owner, ago(days=days), site_facts(owner.name))
    erase(gone, "officer")
    assert Baseline.objects.get().domain == kept

    keep(gone, ago(hours=1), site_facts(gone.name) | {"cookie": "walrus-88"})  # by a task that was running
    keep(gone, later := ago(hours=-1), site_facts(gone.name))
    assert Observations("web").erase_late_arrivals(Subject(gone), ago(), ago()) == 1
    assert "walrus-88" not in "".join(baseline_texts())
    assert json.loads(history()[later]) == site_facts(gone.name)


if connection.vendor == "sqlite":

    def test_sqlite_reads_only_the_rows_of_the_domains_at_hand():
        owners = [store.domain(f"d{number}.test") for number in range(100)]
        with CaptureQueriesContext(connection) as queries:
            for days in (14, 7):
                facts = site_facts() | {"cookie": days}
                store_observations([NewObservation(each.pk, ago(days=days), "web", facts) for each in owners])
            list(Observations("web").erase(Subject(owners[0])))
            list(Observations("web").download(Subject(owners[1]), ago(days=30)))
        with connection.cursor() as cursor:
            reads = [each["sql"] for each in queries if each["sql"].startswith("SELECT")]
            steps = [row[3] for sql in reads for row in cursor.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall()]
        assert any("baseline_domain" in step for step in steps)
        assert [
            step for step in steps if "_age " in step or step.startswith(("SCAN scans_obs", "SCAN scans_base"))
        ] == []


@pytest.mark.full
@pytest.mark.django_db(transaction=True)
def test_a_purge_leaves_the_baseline_that_a_scan_is_taking_up():
    owner = store.domain("a.test")
    keep(owner, ago(days=400), site_facts())
    keep(store.domain("b.test"), ago(), None)  # makes the partition
    due = Due(before=ago(days=365), at_most=ago(days=500))

    def purge_meanwhile():
        while Observations("web").purge(due):
            pass
        connection.close()

    with transaction.atomic():
        keep(owner, ago(), site_facts())
        thread = threading.Thread(target=purge_meanwhile)
        thread.start()
        thread.join()
    ((text,),) = Observation.objects.filter(domain=owner).with_json()
    assert json.loads(text) == site_facts()
