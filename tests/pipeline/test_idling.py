"""An installation with nothing to do sends no dispatch and hardly writes, yet misses no work."""

import threading
import time
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django_celery_beat.models import PeriodicTask
from kombu import Connection

from abuse.models import Case, CaseUrl, Report
from crawlerproject.celery import app
from crawlerproject.runtime import memory_broker
from pipeline import beat, dispatch, periodic
from pipeline.tasks import graph
from scans.models import Domain
from schedules import runs
from schedules.models import Batch, Replan, Run, Worker
from schedules.operations import health, hosts


def writes(action):
    with CaptureQueriesContext(connection) as queries:
        action()
    return [each["sql"] for each in queries if not each["sql"].startswith("SELECT")]


@pytest.fixture
def idle(db):
    """An installation whose one domain is not due, and whose run of today is empty."""
    hosts.heartbeat("", 1)
    domain = Domain.objects.create(name="a.test", due_at=timezone.now() + timedelta(hours=1))
    return domain, dispatch.todays_run(Run.Kind.SCHEDULED)


def add_due_check(domain, run):
    case = Case.objects.create(domain=domain, deadline=timezone.now())
    CaseUrl.objects.create(case=case, url="http://a.test/", source=CaseUrl.Source.REPORT, check_at=timezone.now())


WORK = {
    "due check": add_due_check,
    "due domain": lambda domain, run: Domain.objects.update(due_at=timezone.now()),
    "report": lambda domain, run: Report.objects.create(domain=domain),
    "job": lambda domain, run: runs.add_jobs(run, [runs.NewJob(domain.pk, ["dns"])]),
    "batch": lambda domain, run: Batch.objects.create(run=run, wake_at=run.fed_at, lease_until=run.fed_at),
    "new schedule": lambda domain, run: Replan.objects.create(),
    "requested run": lambda domain, run: Run.objects.create(kind=Run.Kind.REQUESTED),
    "cancelled run": lambda domain, run: runs.cancel_run(run, "test"),
    "yesterday's run": lambda domain, run: Run.objects.update(day=run.day - timedelta(1)),
    "silent worker": lambda domain, run: Worker.objects.update(seen_at=timezone.now() - timedelta(minutes=2)),
}


@pytest.mark.parametrize("add_work", WORK.values(), ids=WORK)
def test_each_kind_of_work_is_noticed(idle, add_work):
    assert not dispatch.may_have_work()
    add_work(*idle)
    assert dispatch.may_have_work()


def test_beat_sends_a_dispatch_only_when_there_is_work_and_seldom_saves(transactional_db, time_machine, monkeypatch):
    sent = []
    monkeypatch.setattr(graph.dispatch, "apply_async", lambda *_, **__: sent.append("dispatch"))
    monkeypatch.setattr(beat, "_SAVE_EVERY", 3600)
    monkeypatch.setattr(beat, "_LOOK_FOR_EDITS_EVERY", 0)
    periodic.install_periodic_tasks()
    PeriodicTask.objects.exclude(task=periodic.DISPATCH).delete()
    scheduler = beat.Scheduler(app, lazy=True, max_interval=1)

    def beat_once():
        time_machine.move_to(timezone.now() + timedelta(seconds=3))
        scheduler.tick()
        if scheduler.should_sync():
            scheduler.sync()

    beat_once()
    beat_once()
    assert (sent, health.beat_problem()) == ([], "")
    assert writes(beat_once) == []
    Domain.objects.create(name="a.test", due_at=timezone.now())
    beat_once()
    assert sent == ["dispatch"]
    saved = health.last_beat()
    scheduler.sync()
    assert health.last_beat() > saved

    entry = PeriodicTask.objects.get(task=periodic.DISPATCH)
    entry.enabled = False
    entry.save()
    beat_once()
    assert sent == ["dispatch"]


def test_a_heartbeat_writes_only_when_the_last_is_old_or_something_has_changed(db, time_machine):
    time_machine.move_to(timezone.now(), tick=False)
    hosts.heartbeat("dns", 1)
    time_machine.shift(hosts.HEARTBEAT)
    assert writes(lambda: hosts.heartbeat("dns", 1)) == []
    hosts.heartbeat("dns", 2)
    assert Worker.objects.get().slots == 2
    for shift in (hosts.silence() / 4, -timedelta(days=1)):
        time_machine.shift(shift)
        assert hosts.heartbeat("dns", 2).seen_at == Worker.objects.get().seen_at == timezone.now()


def test_the_embedded_broker_wakes_its_consumer():
    def publish():
        time.sleep(0.05)
        with Connection(transport=memory_broker.Transport) as other:
            other.SimpleQueue("idling").put("hello")

    with Connection(transport=memory_broker.Transport) as broker:
        queue = broker.SimpleQueue("idling", no_ack=True)
        with pytest.raises(queue.Empty):
            queue.get(timeout=0.01)
        threading.Thread(target=publish).start()
        assert queue.get(timeout=30).payload == "hello"
        queue.queue.delete()
