"""Runs one round of one probe on a batch: reads the jobs, probes, and stores the outcomes in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Any

import msgspec
from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string

from core import bulk
from pipeline.batch_lease import BatchLease, dissolve, leased, path_from
from pipeline.job_parts import hold_pages, save_parts
from pipeline.leases import MAX_COUNTDOWN, MAX_CRASHES
from pipeline.merging import absorb_smaller_batches
from pipeline.stage_jobs import EVIDENCE, StageJob, read_jobs, read_states, save_jobs, targets_for
from scans import observations, probe_setup, revisits, warc
from scans.observations import NewObservation
from scans.probes.connector import Outage
from scans.probes.contract import Done, Failed, Interim, Outcome, ProbeContext, Waiting
from scans.scan_types import ScanType, scan_types, types_of_stage
from schedules.models import Job, Run
from schedules.operations import controls, hosts, outages
from schedules.planning import schedule_table

SHARING_CYCLE = timedelta(hours=12)
_SLACK = 1.0  # seconds; jobs that wake this close together share a round


@dataclass
class RoundResults:
    """What a round has to store. Observations and pages are paired with their job's id."""

    observations: list[tuple[int, NewObservation]] = field(default_factory=list)
    documents: list[warc.DomainDocument] = field(default_factory=list)
    certificates: dict[str, bytes] = field(default_factory=dict)
    pages: list[tuple[int, bytes]] = field(default_factory=list)


class Next(Enum):
    """What becomes of the batch after a round."""

    ROUND = auto()  # another round of this stage
    STAGE = auto()  # the next stage
    NOTHING = auto()  # it was dissolved or parked, and the dispatcher takes up its jobs later


@dataclass(frozen=True, slots=True)
class RoundEnd:
    next: Next
    wait: float = 0  # seconds until the next round


def run_stage(batch_id: int, token: str, stage: str, round_number: int | None = None) -> RoundEnd:
    """Runs one round. Raises LeaseNotHeld."""
    with leased(batch_id, token, stage, round_number) as lease:
        if not lease.may_probe():
            lease.give_up()
            return RoundEnd(Next.NOTHING)
        run = lease.batch.run
        context = _context(lease, stage)
        jobs = read_jobs(lease, context)
        soon = timezone.now() + timedelta(seconds=_SLACK)
        ready = [job for job in jobs if job.needs(stage) and job.wake_at <= soon]
        try:
            results = _probe(scan_types()[stage], context, ready, run)
            end = _store(lease, stage, jobs, results)
        except Outage as outage:
            lease.park()
            hosts.report_outage(outage, jobs[0].domain, run.kind == Run.Kind.HAND)
            return RoundEnd(Next.NOTHING)
    if end.next is Next.ROUND:
        absorb_smaller_batches(lease.batch, jobs, end.wait)
    return end


def _context(lease: BatchLease, stage: str) -> ProbeContext:
    run = lease.batch.run
    cycle_start = timezone.now() - SHARING_CYCLE
    if run.kind == Run.Kind.URGENT:
        cycle_start = timezone.now() - timedelta(minutes=10)
    context = probe_setup.probe_context(
        stage,
        controls.user_agent(),
        # Whoever asks for a scan wants to know how things are now.
        shared_since=cycle_start if run.day else max(cycle_start, run.created_at),
        delay=run.delay,
        address_rate=run.address_rate,
        max_assets=run.max_assets,
        checkpoint=lease.checkpoint,
    )
    return replace(context, held_back=_held_back(run)) if scan_types()[stage].uses else context


def _held_back(run: Run) -> frozenset[str]:
    """Names the scan types that are paused, that this host is shut out of, or that the schedule never makes."""
    blocked = outages.open_outages().filter(host=controls.this_host()).values_list("scan_type", flat=True)
    rows = schedule_table().values() if run.day else ()
    never = [kind for kind in scan_types() if rows and all(row[kind] is None for row in rows)]
    return frozenset({*controls.paused_scopes(), *blocked, *never})


def _probe(stage: ScanType, context: ProbeContext, jobs: Sequence[StageJob], run: Run) -> RoundResults:
    results = RoundResults()
    read_states(jobs)
    to_probe = [job for job in jobs if job.crashes < MAX_CRASHES]
    probe, workers = import_string(stage.probe), hosts.live_workers()
    outcomes = outages.run_probe(probe, stage, context, targets_for(stage, to_probe), run, workers) if to_probe else []
    by_job = {job.id: outcome for job, outcome in zip(to_probe, outcomes, strict=True)}
    now = timezone.now()
    for job in jobs:
        outcome = by_job.get(job.id, Failed("its worker died each time that it was tried"))
        _apply(stage.name, job, outcome, results, now)
    return results


def _apply(
    stage: str, job: StageJob, outcome: Outcome | outages.Postponed, results: RoundResults, now: datetime
) -> None:
    """Notes a probe's outcome on its job, and adds what is to be stored to `results`."""
    job.changed = True
    job.states = {name: state for name, state in (job.states or {}).items() if name != stage}
    if isinstance(outcome, Waiting | Interim) and outcome.state:
        job.states[stage] = outcome.state
    result = outcome.result if isinstance(outcome, Interim) else outcome
    if isinstance(result, Done | Waiting):
        results.certificates |= result.certificates
        results.documents += [warc.DomainDocument(job.domain_id, job.domain, document) for document in result.documents]
    if isinstance(result, Done) and (result.pages or stage == EVIDENCE):
        results.pages.append((job.id, hold_pages(result.pages, job.parts)))
    kinds = job.todo & types_of_stage(stage)
    match outcome:
        case Waiting():
            job.wake_at = now + timedelta(seconds=outcome.seconds)
        case outages.Postponed():
            job.todo -= kinds
            job.borrowed[stage] = msgspec.Raw(b"null")  # a later stage that reads its facts does without
        case Interim():
            _collect(job, kinds & outcome.result.facts.keys(), outcome.result, results)
            job.interim = True
        case _:
            # What an interim result has brought is not lost to a later failure.
            _collect(job, kinds - job.done if isinstance(outcome, Failed) else kinds, outcome, results)
            if not kinds:
                facts = outcome.facts.get(stage) if isinstance(outcome, Done) else None
                job.borrowed[stage] = msgspec.Raw(msgspec.json.encode(facts))
            job.todo -= kinds


def _collect(job: StageJob, kinds: set[str], result: Done | Failed, results: RoundResults) -> None:
    facts: Any = result.facts if isinstance(result, Done) else {}
    reason = result.reason if isinstance(result, Failed) else "its probe gave no result"
    for kind in kinds:
        collected = NewObservation(
            job.domain_id, job.started_at, kind, facts.get(kind), "" if kind in facts else reason
        )
        results.observations.append((job.id, collected))
    job.done |= kinds
    job.crashes = 0


def _countdown(waits: list[float], patience: float = 0) -> float:
    """Gives a wait that ends a little past the first job's turn, so that one round serves many.

    `patience` is how many seconds past it are acceptable even if that turn is now.
    """
    first = max(0, min(waits))
    latest = first + min(2 * _SLACK, max(first / 4, patience))
    return max([first, *(wait for wait in waits if wait <= latest)])


def _patience(run: Run, stage: str, unfinished: list[StageJob]) -> float:
    """Gives a site's delay if only assets are left. Otherwise their turns drift apart, and each costs a round."""
    if run.kind == Run.Kind.URGENT or any(stage not in job.done for job in unfinished):
        return 0
    return float(settings.ZONEWATCH_DELAY if run.delay is None else run.delay)


def _store(lease: BatchLease, stage: str, jobs: list[StageJob], results: RoundResults) -> RoundEnd:
    if results.documents:
        kept = set(lease.jobs.values_list("domain_id", flat=True))  # a domain may have been erased meanwhile
        results.documents = [each for each in results.documents if each.domain_id in kept]
    index_entries = revisits.write(results.documents)
    observations.prepare_partitions([observation for _, observation in results.observations])
    observations.store_certificates(results.certificates)
    with lease.writing() as alive:
        domains = {job.domain_id for job in jobs if job.id in alive}
        observations.store_observations([each for job_id, each in results.observations if job_id in alive])
        revisits.index([each for each in index_entries if each.domain in domains], results.documents)
        save_jobs([job for job in jobs if job.changed])
        save_parts({job.id: job.parts for job in jobs if job.id in alive})
        bulk.update(Job, ["pages"], results.pages)
        if scan_types()[stage].follows:
            Job.objects.filter(pk__in=[job.id for job in jobs if not job.needs(stage)]).update(follow_up="")
        return _move_on(lease, stage, jobs)


def _move_on(lease: BatchLease, stage: str, jobs: list[StageJob]) -> RoundEnd:
    """Keeps the batch for another round while most of it is unfinished. Otherwise the unfinished jobs leave it."""
    unfinished = [job for job in jobs if job.needs(stage)]
    if unfinished:
        now = timezone.now()
        waits = [(job.wake_at - now).total_seconds() for job in unfinished]
        wait = _countdown(waits, _patience(lease.batch.run, stage, unfinished))
        none_finished = len(unfinished) == len(jobs)
        is_urgent = lease.batch.run.kind == Run.Kind.URGENT  # then a finished job waits for nobody
        stays = none_finished if is_urgent else 2 * len(unfinished) > len(jobs)
        if stays and wait <= MAX_COUNTDOWN:
            lease.pass_on(wait, round=lease.batch.round + 1)
            return RoundEnd(Next.ROUND, wait)
        if none_finished:
            dissolve(lease.batch.pk)
            return RoundEnd(Next.NOTHING)
        Job.objects.filter(pk__in=[job.id for job in unfinished]).update(batch=None)
    lease.pass_on(stage=path_from(stage)[1], round=0)
    return RoundEnd(Next.STAGE)
