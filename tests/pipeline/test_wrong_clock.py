"""A host whose clock is far from the database's does nothing that goes by the time."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from core import clock as clocks
from core.models import Alarm
from crawlerproject.celery import app
from pipeline import periodic
from pipeline.beat import Scheduler
from pipeline.tasks.graph import dispatch
from retention.models import Purge
from retention.tasks.purging import purge_expired
from schedules.models import Batch, Worker
from schedules.operations import controls
from tests.fixtures.scanning import work_through
from tests.pipeline.test_batches import batch  # noqa: F401

# ruff: noqa: F811

DAY = 86400


@pytest.fixture
def on_a_cluster(settings, db):
    settings.ZONEWATCH_EMBEDDED = False


@pytest.mark.full
@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (40 * DAY, "40 days ahead of"),
        (-3 * 3600, "3 hours behind"),
        (300, "5 minutes ahead of"),
        (-600, "minutes behind"),
    ],
)
def test_it_raises_an_alarm_that_clears_by_itself(on_a_cluster, time_machine, seconds, words):
    time_machine.move_to(time.time() + seconds)
    with pytest.raises(clocks.WrongClock, match=words):
        clocks.check_clock()
    assert words in controls.unavailable_reason(controls.this_host())
    alarm = Alarm.objects.get(cleared_at=None)
    assert words in alarm.message

    time_machine.shift(-seconds)

    assert alarm.raised_at <= timezone.now() + timedelta(seconds=5)
    assert "within 30 seconds" in clocks.check_clock()
    assert Alarm.objects.get().cleared_at


@pytest.mark.full
def test_a_few_seconds_or_a_slow_database_are_no_problem(on_a_cluster, time_machine, monkeypatch):
    def answer_slowly():
        time_machine.shift(100)
        answer = time.time()
        time_machine.shift(100)
        return answer

    time_machine.move_to(time.time() + 5)
    assert clocks.clock_problem() == ""
    monkeypatch.setattr(clocks, "database_time", answer_slowly)
    assert clocks.clock_problem() == ""


@pytest.mark.full
@pytest.mark.parametrize("seconds", [40 * DAY, -40 * DAY])
def test_it_leaves_the_others_work_alone(batch, on_a_cluster, time_machine, probed, monkeypatch, seconds):
    def state():
        return list(Batch.objects.values()), list(Worker.objects.values())

    before = state()
    monkeypatch.setattr(time, "sleep", lambda _: None)
    time_machine.move_to(time.time() + seconds)

    assert dispatch.apply().state == "REJECTED"
    assert Scheduler(app, lazy=True, max_interval=1).tick() == 1
    periodic.run_at_start_up()
    purge_expired()
    assert not controls.may_send()
    assert state() == before
    work_through([batch])
    assert not probed and not Purge.objects.exists()


@pytest.mark.parametrize(
    "command",
    [
        "scan a.test",
        "tick",
        "crawl a.test",
        "purge",
        "export out",
        "reclassify",
        "import -",
        "report a.test",
        "erase a.test",
    ],
)
def test_commands_refuse_a_clock_that_was_never_set(db, time_machine, command):
    time_machine.move_to(datetime(2000, 1, 1, tzinfo=UTC))
    with pytest.raises(CommandError, match="is not set: it says 2000-01-01"):
        call_command(*command.split())
