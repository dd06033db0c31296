import pytest

from pipeline import dispatch
from scans.models import Domain
from schedules import runs
from schedules.choosing import domains_for_run
from schedules.models import Intake, Job, Run
from schedules.scan_now import scan_now

NAMES = [f"n{number}.test" for number in range(7)]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch, load):
    monkeypatch.setattr(runs, "INTAKE_PIECE", 3)
    load([*NAMES, "other.example"])


def start(names=(), zone=""):
    return scan_now(domains_for_run(list(names), zone), "ann", urgent=False, types=["dns"]).run


def queued(run):
    return sorted(Job.objects.filter(run=run).values_list("domain__name", flat=True))


@pytest.mark.parametrize("chosen", [{"zone": "test"}, {"names": NAMES}])
def test_the_dispatcher_queues_a_large_run_in_pieces(chosen, admin_client):
    run = start(**chosen)
    assert (run.total, len(queued(run))) == (7, 3)
    assert "Still to be queued</th><td>4" in admin_client.get(f"/admin/schedules/run/{run.pk}/change/").text
    for count in (6, 7, 7):
        dispatch.dispatch()
        run.refresh_from_db()
        assert (run.total, len(queued(run))) == (7, count)
    assert queued(run) == NAMES and not Intake.objects.exists()


def test_a_run_is_not_done_between_two_pieces():
    run = start(zone="test")
    Job.objects.all().delete()
    assert not runs.close_finished(run)
    assert dispatch.DueWork(run.created_at.replace(year=2000)).is_left()


def test_the_total_follows_names_that_leave_meanwhile():
    run = start(zone="test")
    Domain.objects.exclude(name__in=queued(run)).update(active=False)
    dispatch.dispatch()
    assert Run.objects.get(pk=run.pk).total == 3


def test_a_paused_or_cancelled_run_gets_no_more_jobs():
    run = start(zone="test")
    runs.pause_run(run, "ann")
    dispatch.dispatch()
    assert len(queued(run)) == 3
    runs.cancel_run(run, "ann")
    dispatch.dispatch()
    assert queued(run) == [] and not Intake.objects.exists()
