"""Decides which judged scans go on to the browser, and sees to it that none of them waits for one in vain."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from classification.judged import Judged
from classification.runner import Result
from core import bulk
from pipeline.batch_lease import dissolve
from pipeline.measured import MeasuredScan
from scans import observations, probe_setup, screenshots
from scans.observations import NewObservation
from scans.probes.render.facts import RenderFacts
from schedules.models import Batch, Job, RenderPolicy, Run
from schedules.operations import controls, hosts

RENDER = "render"
EMBEDDED_SLOTS = 2
_RESTART = timedelta(minutes=1)  # in which a worker that is gone may be back
_LONGEST_WAIT = timedelta(hours=1)  # for a turn at a browser


def slots(run: Run) -> int:
    """Counts the tasks that can render for this run at once."""
    if settings.ZONEWATCH_EMBEDDED:
        return 0 if probe_setup.browser_problem() else EMBEDDED_SLOTS
    return hosts.capacity(controls.manual_host(run), RENDER).slots


def _why_no_slots() -> str:
    return hosts.why_nobody_renders() or "no host with a browser may scan now"


def _has_cause(scan: MeasuredScan, labels: Mapping[str, Any], run: Run, policy: RenderPolicy) -> bool:
    web = scan.facts.get("web")
    if not web or not any(route.end == "reply" for route in (web.main_route, *web.reported)):
        return False
    is_requested = not run.day and "content" not in (*scan.todo, *scan.kinds)
    is_reported = bool(web.reported or scan.domain.reported_at)
    return (
        is_requested
        or policy.everything
        or (policy.reported and is_reported)
        or (policy.flagged and bool(labels.get("abuse.flagged")))
        or (policy.scripted and bool(labels.get("content.needs_browser")))
    )


def _has_its_turn(scan: MeasuredScan, run: Run) -> bool:
    """Rendering comes last, when the assets are in the store. An urgent scan's first pages are rendered at once too."""
    if scan.todo == {RENDER}:
        return True
    is_first_look = run.kind == Run.Kind.URGENT and scan.goes_on and not scan.previous
    return is_first_look and {RENDER, "web"} <= scan.todo


def route(run: Run, scans: Sequence[MeasuredScan], results: Mapping[int, Mapping[str, Result]]) -> list[MeasuredScan]:
    """Sends the scans that have cause to the browser, and ends those that have nothing else to do.

    Call it in the transaction that saves their labels. It gives the scans as they are then.
    """
    in_turn = [scan for scan in scans if _has_its_turn(scan, run)]
    if not in_turn:
        return list(scans)
    policy, can_render = RenderPolicy.current(), slots(run) > 0
    changed: dict[int, MeasuredScan] = {}
    skipped = []
    for scan in in_turn:
        labels = {name: value for result in results[scan.job_id].values() for name, value in result.labels.items()}
        has_cause = not scan.is_poison and _has_cause(scan, labels, run, policy)
        if has_cause and can_render and scan.goes_on:
            changed[scan.job_id] = replace(scan, follow_up=RENDER)
        elif scan.todo == {RENDER}:
            facts = dict(scan.facts)
            if has_cause:
                facts[RENDER] = RenderFacts(skipped=_why_no_slots() if scan.goes_on else "the run was cancelled")
                skipped.append(NewObservation(scan.domain.pk, scan.at, RENDER, facts[RENDER]))
            changed[scan.job_id] = replace(scan, facts=facts, todo=frozenset(), goes_on=False)
    observations.store_observations(skipped)
    bulk.update(Job, ["todo", "follow_up"], [(pk, " ".join(each.todo), each.follow_up) for pk, each in changed.items()])
    return [changed.get(scan.job_id, scan) for scan in scans]


def prepare_partitions(run: Run, scans: Sequence[MeasuredScan]) -> None:
    """Makes room for what `route` may store. Call it before the transaction."""
    in_turn = [scan for scan in scans if _has_its_turn(scan, run)]
    if in_turn and not (slots(run) and all(scan.goes_on for scan in in_turn)):
        observations.prepare_partitions([NewObservation(each.domain.pk, each.at, RENDER, None) for each in in_turn])


def give_up_waiting(run: Run, has_slots: bool) -> None:
    """Lets the jobs go on unrendered that have waited too long for a browser, or whose last one has gone."""
    since = timezone.now() - (_LONGEST_WAIT if has_slots else _RESTART)
    if not has_slots:
        with transaction.atomic():
            idle = Batch.objects.filter(run=run, stage=RENDER, busy=0, wake_at__lt=since)
            for batch in idle.select_for_update(skip_locked=True):
                dissolve(batch.pk)
    overdue = Job.objects.filter(run=run, batch=None, judged=False, follow_up=RENDER, wake_at__lt=since)
    facts = RenderFacts(skipped="no browser was free in time" if has_slots else _why_no_slots())
    found = {job.pk: job for job in overdue.only("domain_id", "started_at", "todo", "done")[:1000]}
    if not found:
        return
    skipped = {pk: NewObservation(job.domain_id, job.started_at or since, RENDER, facts) for pk, job in found.items()}
    observations.prepare_partitions(list(skipped.values()))
    with transaction.atomic():
        locked = overdue.filter(pk__in=found).select_for_update(skip_locked=True).values_list("pk", flat=True)
        jobs = [found[pk] for pk in locked]
        # What an urgent scan has rendered early stands.
        observations.store_observations([skipped[job.pk] for job in jobs if RENDER not in job.done.split()])
        rows = [
            (job.pk, " ".join(set(job.todo.split()) - {RENDER}), " ".join({*job.done.split(), RENDER}), "")
            for job in jobs
        ]
        bulk.update(Job, ["todo", "done", "follow_up"], rows)


def index_screenshots(judged: Sequence[Judged]) -> None:
    screenshots.index({each.domain.pk: each.facts[RENDER] for each in judged if RENDER in each.facts})
