"""Small batches that have only assets left share their rounds."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from demo.practice import PracticeDomain, html
from pipeline import batches, dispatch
from pipeline.leases import LeaseNotHeld
from pipeline.stages import Next, run_stage
from schedules.models import Batch, Job, Run
from schedules.operations import hosts
from tests.fixtures.scanning import work_through

NAMES = ["a.test", "b.test", "c.test"]
PAGES = {
    "/": html("Gallery", '<link rel="icon" href="/icon.png"><img src="/a.png">'),
    "/icon.png": b"i",
    "/a.png": b"a",
}


@pytest.fixture
def resting(scanner, practice, ours, settings):
    """A batch of two and a batch of one, whose pages are judged and whose assets now have to wait."""
    for name in NAMES:
        practice.add(PracticeDomain(name, pages=PAGES))
        ours(name)
    scanner.approve()
    hosts.heartbeat("", 1)
    work_through(dispatch.dispatch())
    settings.ZONEWATCH_DELAY, settings.ZONEWATCH_BATCH_SIZE = 30, 2
    formed = batches.form(Run.objects.get(), 2)
    settings.ZONEWATCH_BATCH_SIZE = 3
    Batch.objects.update(stage="web")
    return formed


def take_round(batch):
    assert run_stage(batch.pk, batch.token, "web").next is Next.ROUND


def sizes():
    return sorted(Job.objects.filter(batch=batch).count() for batch in Batch.objects.all())


def test_the_larger_batch_takes_over_and_finishes_all(resting, scanner, practice, settings):
    large, small = resting
    take_round(small)
    assert sizes() == [1, 2]
    Batch.objects.update(wake_at=timezone.now())
    take_round(large)
    assert sizes() == [3]
    with pytest.raises(LeaseNotHeld):
        take_round(small)

    settings.ZONEWATCH_DELAY = 0
    Job.objects.update(wake_at=timezone.now())
    work_through(Batch.objects.all())
    scanner.tick()
    assert Run.objects.get().finished == 3
    assert sorted(request.host for request in practice.requests if request.path == "/a.png") == NAMES


@pytest.mark.parametrize(
    ("batch_changes", "job_changes"),
    [
        ({"busy": 1}, {}),
        ({"parked": True}, {}),
        ({"stage": "smtp"}, {}),
        ({"wake_at": timezone.now() + timedelta(days=365)}, {}),
        ({}, {"previous": ""}),
        ({}, {"crashes": 2}),
    ],
    ids=["busy", "parked", "another stage", "due later", "not judged", "crashed"],
)
def test_other_batches_are_left_alone(resting, batch_changes, job_changes):
    large, small = resting
    Batch.objects.filter(pk=small.pk).update(**batch_changes)
    Job.objects.filter(batch=small).update(**job_changes)
    take_round(large)
    assert sizes() == [1, 2]


def test_no_batch_grows_beyond_its_size(resting, settings):
    settings.ZONEWATCH_BATCH_SIZE = 2
    take_round(resting[0])
    assert sizes() == [1, 2]


@pytest.mark.parametrize(("done", "seconds"), [("dns smtp web", 3.5), ("dns smtp", 2)])
def test_only_assets_wait_for_each_other_to_share_a_round(resting, done, seconds):
    batch = resting[0]
    with time_machine.travel(timezone.now(), tick=False):
        for job, due_in in zip(Job.objects.filter(batch=batch), (2, 3.5), strict=True):
            Job.objects.filter(pk=job.pk).update(done=done, wake_at=timezone.now() + timedelta(seconds=due_in))
        assert run_stage(batch.pk, batch.token, "web").wait == seconds
