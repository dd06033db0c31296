"""The last step of a scan, and the due times around it."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from abuse import cases
from abuse.models import Case
from classification.scan_inputs import GROUPS
from core.models import Alarm
from demo.practice import PracticeDomain, showcase_pages
from pipeline import batches, dispatch
from pipeline.cancelling import wind_up
from pipeline.classify import classify_group
from pipeline.finalise import finalise_batch
from pipeline.leases import MAX_CRASHES
from reports.map import recording
from reports.models import Relation
from scans import observations, revision
from scans.models import Domain
from scans.observations import NewObservation
from schedules import runs
from schedules.models import Job, Run
from schedules.operations import hosts

NAMES = ("a.test", "b.test")


@pytest.mark.parametrize("broken", ["cases", "map"])
def test_a_fault_in_a_later_step_costs_only_that_step_of_that_domain(scanner, practice, monkeypatch, broken):
    practice.add(*(PracticeDomain(name, pages={"/": showcase_pages.phishing("PayPal")}) for name in NAMES))
    module, name = {"cases": (cases, "on_judged"), "map": (recording, "record")}[broken]
    working = getattr(module, name)

    def breaking(judged):
        working(judged)
        if any(each.domain.name == "a.test" for each in judged):
            connection.cursor().execute("SELECT nonsense")  # on PostgreSQL, this spoils the transaction

    def reached():
        with_case = set(Case.objects.values_list("domain__name", flat=True))
        return {
            "cases": with_case,
            "map": set(Relation.objects.filter(source__in=NAMES).values_list("source", flat=True)),
        }

    before = revision.current()
    with monkeypatch.context() as patch:
        patch.setattr(module, name, breaking)
        records = scanner.scan(*NAMES, max_assets=0)
    assert all(record["labels"]["abuse.phishing"] for record in records.values())
    assert reached() == {"cases": set(NAMES), "map": set(NAMES), broken: {"b.test"}}
    assert revision.current() > before
    assert broken in Alarm.objects.get(cleared_at=None).message

    scanner.scan(*NAMES)
    assert reached()[broken] == set(NAMES)
    assert Alarm.objects.filter(cleared_at=None).update(raised_at=timezone.now() - timedelta(days=1)) == 1
    scanner.scan("b.test", types=["dns"])
    assert not Alarm.objects.filter(cleared_at=None).exists()


def test_a_due_time_is_the_next_scans_while_one_is_under_way_and_comes_back_on_a_cancel(scanner, ours, probed, clock):
    scanner.approve()
    ours("a.test")
    hosts.heartbeat("", 1)
    dispatch.dispatch()
    during = Domain.objects.get().due_at
    runs.cancel_run(run := Run.objects.get(), "test")
    assert wind_up(run)
    assert Domain.objects.get().due_at == timezone.now() < during

    Run.objects.all().delete()
    scanner.tick()
    assert Domain.objects.get().due_at == during <= timezone.now() + timedelta(days=7)
    assert not Job.objects.exists()


def test_a_job_whose_facts_cannot_be_read_ends_as_failed(db):
    run = runs.start_by_hand(["a.test"], ["dns"], "test")
    now = timezone.now()
    unreadable = [NewObservation(Domain.objects.get().pk, now, "dns", {"status": ["not", "a", "status"]})]
    observations.prepare_partitions(unreadable)
    observations.store_observations(unreadable)
    Job.objects.update(todo="", done="dns", started_at=now, crashes=MAX_CRASHES)

    [batch] = batches.form(run, 1)
    for group in GROUPS:
        classify_group(batch.pk, batch.token, group)
    finalise_batch(batch.pk, batch.token)

    assert runs.close_finished(run)
    assert Run.objects.values_list("finished", "failed").get() == (1, 1)
