import io
import os
import threading
import time
from datetime import timedelta

import pytest
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.contenttypes.models import ContentType
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.db import connection, connections, transaction
from django.utils import timezone

from abuse.models import Report
from classification import profiles
from classification.models import Profile
from core.clock import database_time
from core.locks import exclusively
from core.models import Alarm, AuditEntry
from core.periodic import REGISTERED
from frontier.models import AddressSlot, SiteTurn
from retention import policies, proof
from retention.models import Purge
from retention.purge import preview, purge
from retention.tasks.purging import purge_expired
from scans import observations, partitions, warc
from scans.models import Capture, Certificate, Observation, SharedMeasurement
from schedules.models import GroupResult, Job, Run
from tests.retention import store
from tests.retention.store import ago

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]


def open_alarms():
    return set(Alarm.objects.filter(cleared_at=None).values_list("key", flat=True))


def test_a_dry_run_counts_what_the_purge_then_removes(content_store):
    owners = [store.domain("a.test"), store.domain("b.test")]
    store.scan(owners, ago(days=400))
    store.scan(owners[:1], ago(days=40))
    call_command("purge", "--dry-run", stdout=(dry := io.StringIO()))
    assert (Observation.objects.count(), Capture.objects.count(), Purge.objects.count()) == (15, 3, 0)
    assert "3  stored pages and assets (content)" in dry.getvalue()
    expected = preview()
    expected["content"]["titles and excerpts"] -= 1  # that of b.test goes with its whole row
    record = purge("officer")
    assert record.removed == expected
    assert record.overdue and set(record.overdue) == set(store.KINDS)
    assert (Observation.objects.count(), Capture.objects.count()) == (4, 0)
    assert list((content_store / "warc").iterdir()) == []
    assert "content 9" in AuditEntry.objects.get(action="purge", actor="officer").detail
    assert purge("officer").removed == preview() == {}


def test_each_result_leaves_the_profile_at_its_own_age(clock):
    owner = store.domain("a.test")
    store.label(owner, ago(days=28), "old title")
    store.label(owner, timezone.now(), None)
    purge("test")
    assert Profile.objects.get().quotes == {"web.title": "old title"}
    clock.shift(timedelta(days=1, hours=13))
    purge("test")
    assert Profile.objects.values_list("quotes", "quoted_at").get() == ({}, None)
    clock.shift(timedelta(days=340))
    purge("test")
    assert "web_title" not in Profile.objects.get().sources
    assert Profile.objects.get().labels["web.status"] == "ok"


def test_a_profile_still_points_at_dns_results_that_outlive_the_labels(clock):
    owner = store.domain("a.test")
    store.scan([owner], ago(days=20))
    policies.set_limit("web", 10, "test")
    purge("test")
    assert Profile.objects.values_list("labels", "quotes").get() == ({}, {})
    assert "dns" in profiles.load([owner.pk])[owner.pk].sources.observed
    assert proof.proof().ok
    clock.shift(timedelta(days=350))
    purge("test")
    assert not Profile.objects.exists()


def test_orphans_half_written_files_and_strays_go_too(content_store):
    owner = store.domain("a.test")
    (orphan,) = warc.write_file([store.page(owner, ago(days=31))])
    (recent,) = warc.write_file([store.page(owner, ago(days=28))])
    whole = content_store / orphan.file
    whole.with_name("cut.warc.gz").write_bytes(whole.read_bytes()[:100])
    (stray := content_store / "warc" / "copy.warc.gz").write_bytes(whole.read_bytes())
    os.utime(stray, (ago(days=35).timestamp(),) * 2)
    (content,) = [each for each in proof.proof().classes if each.name == "content"]
    assert (content.status, content.oldest) == ("over", ago(days=35))
    assert purge("test").removed == {"content": {"WARC files": 3}}
    assert [path for path in content_store.rglob("*") if path.is_file()] == [content_store / recent.file]


def test_a_fresh_page_does_not_go_with_an_older_one_of_the_same_task():
    old, fresh = store.domain("old.test"), store.domain("fresh.test")
    warc.index(warc.write_file([store.page(old, ago(days=29, hours=20)), store.page(fresh, ago(days=28, hours=23))]))
    purge("test")
    assert (len(store.pages_of(old)), len(store.pages_of(fresh))) == (0, 1)


def test_it_works_in_slices(monkeypatch):
    monkeypatch.setattr("retention.rows.SLICE", 2)
    owner = store.domain("a.test")
    Report.objects.bulk_create(Report(domain=owner, reported_at=ago(days=days)) for days in (1, *range(370, 375)))
    sizes = []
    monkeypatch.setattr(Purge, "add", lambda self, data_class, name, count: count and sizes.append(count))
    purge("test")
    assert (sizes, Report.objects.count()) == ([2, 2, 1], 1)


def test_working_copies_last_less_than_a_day(clock):
    run, owners = Run.objects.create(kind="requested", state="paused"), [store.domain(f"{n}.test") for n in "abc"]
    held = {"run": run, "wake_at": ago(), "todo": "web", "done": "dns", "state": b"page", "pages": b"page"}
    stale = Job.objects.create(domain=owners[0], started_at=ago(), urls="http://a.test/x", batch_id=7, **held)
    Job.objects.create(domain=owners[1], started_at=ago(), judged=True, **held)
    GroupResult.objects.create(job=stale, group="pages", results="a quote")
    observations.SharedStore("web", ago()).remember([("a.test", "reply", b"page")])
    store.certificate("a.test")
    clock.shift(timedelta(hours=23))
    busy = Job.objects.create(domain=owners[2], started_at=ago(hours=2), **held)
    purge("test")
    assert not SharedMeasurement.objects.exists() and not GroupResult.objects.exists()
    assert Certificate.objects.exists() and bytes(Job.objects.get(pk=busy.pk).pages) == b"page"
    again = Job.objects.exclude(pk=busy.pk).values_list("todo", "done", "urls", "batch", "started_at", "state", "pages")
    assert again.get() == ("dns web", "", "http://a.test/x", None, None, None, None)
    clock.shift(timedelta(days=365))
    purge("test")
    assert not Certificate.objects.exists() and not Job.objects.exclude(urls="").exists()


def test_the_gate_forgets_only_rests_that_are_long_over():
    now, day = database_time(), 86400
    turns = {"over": (0, now - 2 * day, None), "slow": (0, now - 9 * day, 10 * day), "held": (now + 5, 0, None)}
    for site, (held_until, ended_at, delay) in turns.items():
        SiteTurn.objects.create(site=site, held_until=held_until, ended_at=ended_at, crawl_delay=delay)
    AddressSlot.objects.bulk_create([AddressSlot("192.0.2.1", now - 2 * day), AddressSlot("192.0.2.2", now)])
    purge("test")
    assert set(SiteTurn.objects.values_list("site", flat=True)) == {"slow", "held"}
    assert AddressSlot.objects.get().address == "192.0.2.2"


def test_the_admins_own_tables(admin_user):
    for model, days in [(Capture, 31), (Report, 31), (Report, 366)]:
        kind = ContentType.objects.get_for_model(model)
        entry = {"object_repr": "http://a.test/", "change_message": "a.test", "action_flag": CHANGE}
        LogEntry.objects.create(user=admin_user, content_type=kind, action_time=ago(days=days), **entry)
    Session.objects.bulk_create([Session("old", "", ago(days=1)), Session("live", "", ago(days=-1))])
    purge("test")
    assert [(each.object_repr, each.change_message) for each in LogEntry.objects.order_by("pk")] == [
        ("(removed)", ""),
        ("http://a.test/", "a.test"),
        ("(removed)", ""),
    ]
    assert Session.objects.get().pk == "live"


def test_a_failing_store_raises_an_alarm_and_does_not_hold_up_the_rest(content_store):
    store.observe([store.domain("a.test")], ago(days=400))
    content_store.write_text("not a folder")
    with pytest.raises(CommandError, match=r"WARC files \(content\): Not a directory"):
        call_command("purge", stdout=io.StringIO())
    assert not Observation.objects.exists()
    assert open_alarms() == {proof.FAILED, proof.UNSEEN}
    assert {each.name: each.status for each in proof.proof().classes}["content"] == "unknown"
    assert AuditEntry.objects.filter(action="purge failed").exists()
    content_store.unlink()
    purge("test")
    assert open_alarms() == set()


def test_lateness_is_an_alarm_even_if_no_purge_has_ever_run(clock):
    proof.check()
    assert open_alarms() == set()
    store.observe([store.domain("a.test")], ago(hours=4))
    proof.check()
    assert open_alarms() == {proof.LATE}
    purge_expired()
    assert open_alarms() == set()
    clock.shift(timedelta(hours=4))
    proof.check()
    assert open_alarms() == {proof.LATE}


def test_the_chore_runs_first_and_yields_to_a_running_purge():
    (spec,) = [each for each in REGISTERED if each.task.name == purge_expired.name]
    assert spec.first and spec.every == timedelta(hours=1)
    with exclusively("purge"):
        other = threading.Thread(
            target=lambda: (purge_expired(), seen.append(Purge.objects.count()), connection.close())
        )
        seen = []
        other.start()
        other.join()
    assert seen == [0]


@pytest.mark.full
@pytest.mark.usefixtures("no_partitions")
def test_whole_partitions_are_dropped_and_one_that_a_limit_cuts_loses_only_rows():
    owner = store.domain("a.test")
    for days in (400, 3, 1.2):
        store.observe([owner], ago(days=days), ["dns"])
    assert len(partitions.partitions()) == 2
    policies.set_limit("dns", 2, "test")
    assert purge("test").removed == {"dns": {"observations": 2}}
    assert len(partitions.partitions()) == 1
    assert Observation.objects.get().collected_at == ago(days=1.2)


@pytest.mark.full
@pytest.mark.django_db(transaction=True)
def test_a_long_query_neither_keeps_expired_rows_nor_makes_the_purge_stall_scans(monkeypatch):
    monkeypatch.setattr(partitions, "_LOCK_WAIT", 0.05)
    owner = store.domain("a.test")
    store.observe([owner], ago(days=400), ["dns"])
    store.observe([owner], ago(days=1), ["dns"])
    old = partitions.partition_for("dns", ago(days=400))
    reader = connections.create_connection("default")
    purging = threading.Thread(target=lambda: (purge("test"), connection.close()))
    try:
        reader.cursor().execute("BEGIN; SELECT count(*) FROM scans_observation")
        purging.start()
        written = 0
        while purging.is_alive():  # would never end if the drop waited for the reader
            with transaction.atomic():
                connection.cursor().execute("SET LOCAL lock_timeout = '20s'")
                store.observe([owner], ago(days=1, seconds=-(written := written + 1)), ["dns"])
            time.sleep(0.01)
        assert Observation.objects.count() == written + 1 and old in partitions.partitions()
    finally:
        reader.close()
        purging.join()
    assert purge("test").error == "" and old not in partitions.partitions()
