"""Work that could wait for ever either goes on, or says what holds it up."""

import shutil
import threading
from datetime import timedelta
from itertools import count, cycle
from types import SimpleNamespace

import pytest
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from abuse.models import Report
from core.models import Alarm
from core.progress import Progress
from pipeline import dispatch, foreground, periodic, preflight
from pipeline.batch_lease import BatchLease
from pipeline.blockers import holding_up
from pipeline.cancelling import wind_up
from pipeline.clock_repair import repair_future_times
from retention.holdings.pages import WarcFiles
from retention.models import Purge
from retention.purge import purge
from scans.models import SharedMeasurement
from scans.observations import SharedStore
from scans.probes.connector import Outage
from scans.warc import check_store
from schedules import runs
from schedules.models import Batch, Host, Job, Run, Worker
from schedules.operations import hosts
from tests.fixtures.scanning import work_through
from tests.pipeline.test_batches import batch, expire, fail_with, scanned_once  # noqa: F401

# ruff: noqa: F811


def held_up(manual_host=None):
    return holding_up(Run.objects.all(), Job.objects.all(), manual_host)


def test_a_tick_does_not_wait_for_what_a_later_one_claims(clock, batch, ours):
    backlog = dispatch.DueWork(timezone.now())
    assert backlog.is_left()
    clock.shift(1)
    ours("later.test")
    assert dispatch.dispatch()
    Report.objects.create(domain=ours("reported.test"), source="test", reported_at=timezone.now())
    work_through([batch])
    assert Job.objects.exists()
    assert not backlog.is_left()


def test_an_embedded_tick_hands_its_batches_back(batch, settings):
    settings.ZONEWATCH_EMBEDDED = True
    with foreground.releasing_leases():
        assert dispatch.dispatch() == []
    assert dispatch.dispatch() == [batch]


def test_a_closed_run_opens_again_for_new_jobs(clock, batch, scanner, ours, probed):
    work_through([batch])
    clock.shift(timedelta(days=1))
    assert runs.close_finished(batch.run)
    clock.shift(timedelta(days=-1))
    ours("c.test")
    scanner.tick()
    assert len(probed["c.test", "dns"]) == 1
    assert Run.objects.values_list("state", "finished_at", "finished").get() == (Run.State.RUNNING, None, 3)


def test_the_store_is_checked_where_pages_go(clock, db, content_store):
    check_store()
    assert WarcFiles().oldest() is None
    (hour,) = content_store.glob("warc/*/*")
    clock.shift(timedelta(days=40))
    purge("test")
    assert not hour.parent.exists()
    (content_store / "warc" / f"{timezone.now():%Y-%m-%d}").write_text("in the way")
    with pytest.raises(Outage, match="content store"):
        check_store()


def test_an_outage_that_keeps_coming_back_is_tried_ever_less_often(clock, batch, monkeypatch):
    fail_with(monkeypatch, "unseen")
    rests, waiting = [], [batch]
    for _ in range(4):
        work_through(waiting)
        began = timezone.now()
        while hosts.heartbeat("", 1).trouble:
            clock.shift(1)
        rests.append((timezone.now() - began).seconds)
        waiting = dispatch.dispatch()
    assert rests == [0, 6, 11, 21]


def test_the_alarm_names_the_trouble_that_outlasts_the_first(batch, monkeypatch, content_store):
    fail_with(monkeypatch, "the resolver is silent")
    work_through([batch])
    shutil.rmtree(content_store)
    content_store.write_text("in the way")
    hosts.heartbeat("", 1)
    assert "content store" in Alarm.objects.get(cleared_at=None).message
    assert "content store" in held_up()
    content_store.unlink()
    assert not hosts.heartbeat("", 1).trouble
    assert Alarm.objects.get().cleared_at


def test_a_slow_check_does_not_bring_back_an_outage_that_another_worker_ended(batch, monkeypatch):
    def fail_too_late():
        hosts.end_outage(Host.objects.get())
        raise Outage("the resolver is silent")

    fail_with(monkeypatch, "the resolver is silent")
    work_through([batch])
    monkeypatch.setattr(hosts, "check_own_services", fail_too_late)
    hosts.heartbeat("", 1)
    assert not Host.objects.get().trouble
    assert Alarm.objects.get().cleared_at


@pytest.mark.parametrize(("finishing", "reason"), [(False, "an outage"), (True, "")])
def test_a_command_gives_up_if_nothing_is_finished_between_outages(db, monkeypatch, finishing, reason):
    seconds, steps, finished, reasons = count(0, 10), count(), count(0, finishing), cycle(["an outage", ""])
    monkeypatch.setattr(foreground, "time", SimpleNamespace(monotonic=seconds.__next__))
    monkeypatch.setattr(foreground, "_POLL", 0)
    watch = (lambda: next(steps) == 20), finished.__next__, reasons.__next__
    assert foreground._poll_until_done(*watch, Progress(), threading.Event()) == reason


def test_work_goes_on_after_the_clock_was_set_back(clock, batch, scanner, probed):
    periodic.install_periodic_tasks()
    SharedStore("smtp", timezone.now()).remember([("192.0.2.1", "key", b"")])
    PeriodicTask.objects.update(last_run_at=timezone.now())
    clock.shift(timedelta(days=-8))
    repair_future_times()
    assert not Worker.objects.exists() and not SharedMeasurement.objects.exists()
    assert set(PeriodicTask.objects.values_list("last_run_at", "date_changed")) == {(None, timezone.now())}
    scanner.tick()
    assert scanned_once(probed)


def test_a_queue_without_a_worker_is_named(batch, settings):
    settings.ZONEWATCH_EMBEDDED = False
    hosts.heartbeat("dns smtp standards classify", 1)
    assert held_up() == "no worker takes the queue web"
    hosts.heartbeat("dns smtp web standards classify", 1)
    assert held_up() == ""


def test_a_cluster_does_not_scan_by_hand_from_a_host_that_awaits_admission(scanner, settings):
    settings.ZONEWATCH_EMBEDDED = False
    name = hosts.heartbeat("", 1).name
    assert held_up(name) == ""
    scanner.approve()
    Host.objects.update(state=Host.State.PENDING)
    assert "admit" in held_up(name)


def test_a_host_that_keeps_the_last_batches_is_named(batch, ours, settings):
    settings.ZONEWATCH_EMBEDDED = True
    Host.objects.create(name="other", state=Host.State.BLOCKED)
    Batch.objects.update(parked=True, host="other")
    assert "other is cut off" in held_up()
    ours("c.test")
    dispatch.claim_due(1, timezone.now())
    assert held_up() == ""


def test_a_batch_that_was_parked_with_no_outage_on_record_goes_on(batch, probed):
    BatchLease(batch.pk, batch.token, "dns").park()
    assert dispatch.dispatch() == []
    expire()
    work_through(dispatch.dispatch())
    assert scanned_once(probed)


def test_a_large_run_is_wound_up_in_slices(scanner, monkeypatch):
    monkeypatch.setattr("pipeline.cancelling._UNSTARTED_SLICE", 2)
    run = runs.start_by_hand([f"n{number}.test" for number in range(10)], {"dns"}, "test")
    runs.cancel_run(run, "test")
    assert (wind_up(run), Job.objects.count()) == (False, 2)
    assert (wind_up(run), Job.objects.count()) == (True, 0)


def test_a_typed_command_purges_first_only_when_that_is_late(clock, scanner, ours):
    def purges():
        preflight.catch_up(Progress())
        return Purge.objects.count()

    assert purges() == 0
    ours("a.test")
    assert purges() == 0
    clock.shift(timedelta(hours=4))
    assert (purges(), purges()) == (1, 1)
