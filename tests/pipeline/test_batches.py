"""Leases, duplicates, crashes, outages and pauses, one step of the graph at a time."""

from datetime import timedelta

import pytest
from django.utils import timezone

from classification.scan_inputs import GROUPS
from core.models import Alarm
from pipeline import batches, dispatch, stages
from pipeline.batch_lease import BatchLease
from pipeline.classify import classify_group
from pipeline.finalise import finalise_batch
from pipeline.leases import LeaseNotHeld
from pipeline.stages import run_stage
from scans.models import Observation
from scans.probes.connector import Outage
from schedules import runs
from schedules.models import Batch, Host, Job, Pause, Run, Worker
from schedules.operations import controls, hosts
from tests.fixtures.scanning import work_through


@pytest.fixture
def batch(scanner, ours, probed):
    scanner.approve()
    for name in ("a.test", "b.test"):
        ours(name)
    hosts.heartbeat("", 1)
    (made,) = dispatch.dispatch()
    return made


def expire():
    Batch.objects.update(lease_until=timezone.now())


def wake():
    Job.objects.update(wake_at=timezone.now())


def scanned_once(probed):
    return len(probed) == 10 and all(len(times) == 1 for times in probed.values())


def test_every_step_is_safe_to_run_twice(batch, probed):
    with pytest.raises(LeaseNotHeld):
        run_stage(batch.pk, "another token", "dns")
    for stage in ("dns", "smtp", "web", "standards"):
        run_stage(batch.pk, batch.token, stage)
        with pytest.raises(LeaseNotHeld):
            run_stage(batch.pk, batch.token, stage)
    for _ in range(2):
        classify_group(batch.pk, batch.token, GROUPS[0])
    finalise_batch(batch.pk, batch.token)
    assert not Observation.objects.filter(kind="labels").exists()  # one group has not run
    classify_group(batch.pk, batch.token, GROUPS[1])
    finalise_batch(batch.pk, batch.token)
    with pytest.raises(LeaseNotHeld):
        finalise_batch(batch.pk, batch.token)
    assert scanned_once(probed)
    assert Observation.objects.count() == 12
    assert Run.objects.get().finished == 2


def test_a_lost_message_is_sent_again_from_the_stage_reached(batch, probed):
    run_stage(batch.pk, batch.token, "dns")
    assert dispatch.dispatch() == []
    expire()
    (again,) = dispatch.dispatch()
    assert again.stage == "smtp"
    work_through([again])
    assert scanned_once(probed)


def test_a_task_that_outlives_its_lease_stores_nothing(batch, scanner, probed):
    lease = BatchLease(batch.pk, batch.token, "dns")
    expire()
    work_through(dispatch.dispatch())
    with pytest.raises(LeaseNotHeld), lease.writing():
        pass
    wake()
    scanner.tick()
    assert scanned_once(probed)


def test_a_domain_that_breaks_its_task_costs_only_itself(batch, scanner, monkeypatch):
    working = stages.import_string

    def breaking(path):
        def probe(context, targets):
            if path.endswith("smtp") and any(target.domain == "a.test" for target in targets):
                raise MemoryError
            return working(path)(context, targets)

        return probe

    monkeypatch.setattr(stages, "import_string", breaking)
    waiting = [batch]
    while Job.objects.exists():
        for each in waiting:
            try:
                work_through([each])
            except MemoryError:
                wake()
        waiting = dispatch.dispatch()
    broken = scanner.record("a.test")["scans"]
    assert (broken["smtp"]["status"], broken["web"]["status"]) == ("failed", "done")
    assert scanner.record("b.test")["labels"]["mail.status"] == "no_mx"
    assert (Run.objects.get().finished, Run.objects.get().failed) == (2, 1)


@pytest.mark.parametrize("what", ["everything", "host", "run"])
def test_a_pause_stops_queued_work_and_loses_none(batch, scanner, probed, what):
    host = controls.this_host()
    pause, resume = {
        "everything": (lambda: controls.pause(Pause.EVERYTHING, "t"), lambda: controls.resume(Pause.EVERYTHING, "t")),
        "host": (lambda: controls.pause_host(host, "t"), lambda: controls.admit(host, "t")),
        "run": (lambda: runs.pause_run(batch.run, "t"), lambda: runs.resume_run(batch.run, "t")),
    }[what]
    pause()
    work_through([batch, *dispatch.dispatch()])
    assert not probed
    assert dispatch.dispatch() == []
    resume()
    scanner.tick()
    assert scanned_once(probed)


def test_a_running_probe_hears_of_a_pause(batch):
    lease = BatchLease(batch.pk, batch.token, "dns")
    lease._checked_at -= 2
    assert lease.checkpoint()
    controls.pause("dns", "test")
    lease._checked_at -= 2
    assert not lease.checkpoint()


def fail_with(monkeypatch, message):
    def probe(context, targets):
        raise Outage(message)

    monkeypatch.setattr(stages, "import_string", lambda path: probe)


def test_an_outage_blames_no_domain_and_ends_by_itself(batch, scanner, practice, probed, monkeypatch):
    practice.stop_resolver()
    with monkeypatch.context() as patch:
        fail_with(patch, "the resolver does not answer")
        work_through([batch])
    expire()
    assert dispatch.dispatch() == []
    assert not Observation.objects.exists()
    assert "resolver" in Alarm.objects.get(cleared_at=None).message
    practice.start_resolver()
    scanner.tick()
    assert scanned_once(probed)
    assert not Alarm.objects.filter(cleared_at=None).exists()


def test_a_blocked_host_keeps_its_batches_until_an_admin_decides(scanner, practice, ours, settings):
    scanner.approve()
    ours("a.test")
    reachable = {place: port for place, port in practice.address_map.items() if place in practice.resolvers}
    settings.ZONEWATCH_ADDRESS_MAP, settings.ZONEWATCH_TIMEOUT = reachable, 0.5
    hosts.heartbeat("", 1)
    work_through(dispatch.dispatch())
    blocked = controls.this_host()
    assert blocked.state == Host.State.BLOCKED
    assert "not the internet" in Alarm.objects.get(cleared_at=None).message

    settings.ZONEWATCH_ADDRESS_MAP, settings.ZONEWATCH_HOST_NAME = practice.address_map, "second"
    controls.admit(hosts.heartbeat("", 1), "test")
    expire()
    assert dispatch.dispatch() == []
    assert not Observation.objects.exists()
    controls.release_batches(blocked)
    scanner.tick()
    assert scanner.record("a.test")["labels"]["dns.status"] == "nxdomain"


def test_a_host_that_is_not_admitted_sends_nothing(batch, probed, settings):
    settings.ZONEWATCH_HOST_NAME = "stranger"
    work_through([batch])
    assert not probed
    assert Job.objects.count() == 2


def test_a_silent_host_loses_its_leases(batch):
    BatchLease(batch.pk, batch.token, "dns")
    Worker.objects.update(seen_at=timezone.now() - timedelta(minutes=2))
    hosts.expire_silent_workers()
    assert Batch.objects.get().lease_until <= timezone.now()
    assert "silent" in Alarm.objects.get(cleared_at=None).message


@pytest.mark.parametrize("what", ["MEMORY", "DISK"])
def test_a_worker_that_is_short_takes_no_batch_and_says_why(batch, probed, settings, what):
    setattr(settings, f"ZONEWATCH_MIN_FREE_{what}", 10**12)
    hosts.heartbeat("", 1)
    work_through([batch, *dispatch.dispatch()])
    assert not probed
    assert f"{what.lower()} is free" in Alarm.objects.get(cleared_at=None).message


def test_the_run_of_a_killed_command_is_cleared_away(scanner, probed):
    run = runs.start_by_hand(["a.test"], {"dns"}, "test")
    dispatch.dispatch()
    assert Job.objects.count() == 1
    Run.objects.update(fed_at=timezone.now() - timedelta(hours=1))
    dispatch.dispatch()
    run.refresh_from_db()
    assert (run.state, Job.objects.count()) == (Run.State.CANCELLED, 0)


@pytest.mark.parametrize(
    ("waits", "countdown"), [([-3, -1], 0), ([-1, 20], 0), ([19, 20, 21.5, 600], 20), ([0.1, 1], 0.1)]
)
def test_a_round_waits_a_little_for_jobs_that_are_nearly_ready(waits, countdown):
    assert stages._countdown(waits) == countdown


@pytest.mark.parametrize(
    ("in_line", "resting", "room"),
    [(0, 0, 4), (3, 0, 1), (4, 3, 0), (4, 6, 2), (4, 50, 4), (50, 50, 0), (60, 50, 0), (0, 119, 1)],
)
def test_the_line_is_short_or_as_long_as_the_batches_that_rest(db, in_line, resting, room):
    run, now = Run.objects.create(kind=Run.Kind.REQUESTED), timezone.now()
    waits = [0] * in_line + [20] * resting
    Batch.objects.bulk_create(Batch(run=run, wake_at=now + timedelta(seconds=wait), lease_until=now) for wait in waits)
    assert batches.room(run, slots=2) == room
