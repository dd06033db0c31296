"""One probe's turn at a batch: read the jobs, probe, and store the outcomes in one transaction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.db.models import Q
from django.utils import timezone
from django.utils.module_loading import import_string

from core import bulk
from pipeline.batches import MAX_CRASHES
from pipeline.leases import CLASSIFY, Lease, Stale, dissolve, leased
from scans import observations, probe_setup, warc
from scans.observations import NewObservation
from scans.probes.connector import Outage
from scans.probes.contract import Done, Failed, Interim, Outcome, ProbeContext, Target, Waiting
from scans.scan_types import ScanType, scan_types, stages, types_of_stage
from schedules.models import Job, Run
from schedules.operations import controls, hosts, outages

SHARING_CYCLE = timedelta(hours=12)
_MAX_COUNTDOWN = 60  # seconds; jobs that must wait longer leave their batch
_SLACK = 1.0  # seconds; jobs that wake this close together share a round
_EVIDENCE = "web"  # the scan type that an urgent scan does before any that it does not need
_COLUMNS = (
    *("pk", "domain_id", "domain__name", "todo", "done", "urls"),
    *("started_at", "wake_at", "crashes", "borrowed", "interim", "is_unjudged"),
)
_states = msgspec.msgpack.Decoder(dict[str, bytes])


@dataclass(slots=True)
class Work:
    """A job, as one stage sees it."""

    id: int
    domain_id: int
    domain: str
    todo: set[str]
    done: set[str]
    urls: tuple[str, ...]
    started_at: datetime
    wake_at: datetime
    crashes: int
    borrowed: dict[str, msgspec.Raw]
    interim: bool
    urgent: bool  # and it has yet to bring its evidence
    states: dict[str, bytes] | None = None  # by stage; read only for a job that is probed
    changed: bool = False

    def needs(self, stage: str) -> bool:
        """For its own sake, or because a later stage reads its facts."""
        if self.interim:
            return False
        todo = {_EVIDENCE} if self.urgent and _EVIDENCE in self.todo else self.todo
        if todo & types_of_stage(stage):
            return True
        types = scan_types()
        wanted = any(stage in types[types[name].carried_by or name].needs for name in todo)
        return wanted and stage not in self.done and stage not in self.borrowed


@dataclass
class Harvest:
    """What a round brought, by job."""

    collected: list[tuple[int, NewObservation]] = field(default_factory=list)
    fetched: list[warc.DomainDocument] = field(default_factory=list)
    certificates: dict[str, bytes] = field(default_factory=dict)
    pages: list[tuple[int, bytes]] = field(default_factory=list)


class _LazyFacts(Mapping[str, Any]):
    """Decoded on first use: a probe mostly needs them in its first round alone."""

    def __init__(self, encoded: Mapping[str, str | bytes]) -> None:
        self._encoded = encoded
        self._decoded: dict[str, Any] = {}

    def __getitem__(self, kind: str) -> Any:
        if kind not in self._decoded:
            data = self._encoded[kind]
            self._decoded[kind] = scan_types()[kind].decode(data)
        return self._decoded[kind]

    def __iter__(self) -> Iterator[str]:
        return iter(self._encoded)

    def __len__(self) -> int:
        return len(self._encoded)


def run_stage(batch_id: int, token: str, stage: str, round_number: int | None = None) -> float | None:
    """One round. Gives the seconds until the next, or None when the batch goes on to the next stage. Raises Stale."""
    with leased(batch_id, token, stage, round_number) as lease:
        if not lease.may_probe():
            lease.give_up()
            raise Stale
        context = _context(lease, stage)
        jobs = _read_jobs(lease, context)
        soon = timezone.now() + timedelta(seconds=_SLACK)
        ready = [job for job in jobs if job.needs(stage) and job.wake_at <= soon]
        try:
            harvest = _probe(scan_types()[stage], context, ready, lease.batch.run)
            wait, finished = _store(lease, stage, jobs, harvest)
        except Outage as outage:
            lease.park()
            hosts.report_outage(outage, jobs[0].domain, lease.batch.run.kind == Run.Kind.HAND)
            raise Stale from outage
    if not finished and wait is None:
        raise Stale
    return wait


def _context(lease: Lease, stage: str) -> ProbeContext:
    run = lease.batch.run
    cycle_start = timezone.now() - SHARING_CYCLE
    if run.kind == Run.Kind.URGENT:
        cycle_start = timezone.now() - timedelta(minutes=10)
    return probe_setup.probe_context(
        stage,
        controls.user_agent(),
        # Whoever asks for a scan wants to know how things are now.
        shared_since=cycle_start if run.day else max(cycle_start, run.created_at),
        delay=run.delay,
        address_rate=run.address_rate,
        max_assets=run.max_assets,
        checkpoint=lease.checkpoint,
    )


def _read_jobs(lease: Lease, context: ProbeContext) -> list[Work]:
    now, paused, known = timezone.now(), controls.paused_scopes(), scan_types()
    opted_out = context.connector.opt_outs.covers
    is_urgent = lease.batch.run.kind == Run.Kind.URGENT
    jobs = []
    for row in lease.jobs.annotate(is_unjudged=Q(previous="")).values_list(*_COLUMNS, named=True):
        asked, name = set(row.todo.split()), row.domain__name
        allowed = {kind for kind in asked if kind in known and kind not in paused and not opted_out(kind, name, "")}
        job = Work(
            id=row.pk,
            domain_id=row.domain_id,
            domain=name,
            todo=allowed,
            done=set(row.done.split()),
            urls=tuple(row.urls.splitlines()),
            started_at=row.started_at or now,
            wake_at=row.wake_at,
            crashes=row.crashes,
            borrowed=msgspec.json.decode(row.borrowed, type=dict[str, msgspec.Raw]),
            interim=row.interim,
            urgent=is_urgent and row.is_unjudged,
            changed=allowed != asked,
        )
        jobs.append(job)
    return jobs


def _read_states(jobs: Sequence[Work]) -> None:
    saved = dict(Job.objects.filter(pk__in=[job.id for job in jobs], state__isnull=False).values_list("pk", "state"))
    for job in jobs:
        try:
            job.states = _states.decode(saved.get(job.id) or b"")
        except msgspec.DecodeError:  # there is none, or another version wrote it: its stage starts afresh
            job.states = {}


def _targets(stage: ScanType, jobs: Sequence[Work]) -> list[Target]:
    stored = observations.read_observations(
        [(job.domain_id, job.started_at, kind) for job in jobs for kind in stage.needs if kind in job.done]
    )
    targets = []
    for job in jobs:
        encoded: dict[str, str | bytes] = {
            kind: each.data for kind, each in stored[job.domain_id].items() if not each.failure
        }
        encoded |= {kind: data for kind, raw in job.borrowed.items() if (data := bytes(raw)) != b"null"}
        state = (job.states or {}).get(stage.name)
        targets.append(Target(job.domain, frozenset(job.todo), _LazyFacts(encoded), state, job.urls, job.urgent))
    return targets


def _probe(stage: ScanType, context: ProbeContext, jobs: Sequence[Work], run: Run) -> Harvest:
    harvest = Harvest()
    _read_states(jobs)
    hopeful = [job for job in jobs if job.crashes < MAX_CRASHES]
    probe, workers = import_string(stage.probe), hosts.live_workers()
    outcomes = outages.run_probe(probe, stage, context, _targets(stage, hopeful), run, workers) if hopeful else []
    by_job = {job.id: outcome for job, outcome in zip(hopeful, outcomes, strict=True)}
    now = timezone.now()
    for job in jobs:
        _apply(stage.name, job, by_job.get(job.id, Failed("its worker died each time that it was tried")), harvest, now)
    return harvest


def _apply(stage: str, job: Work, outcome: Outcome | outages.Postponed, harvest: Harvest, now: datetime) -> None:
    job.changed = True
    job.states = {name: state for name, state in (job.states or {}).items() if name != stage}
    if isinstance(outcome, Waiting | Interim) and outcome.state:
        job.states[stage] = outcome.state
    result = outcome.result if isinstance(outcome, Interim) else outcome
    if isinstance(result, Done | Waiting):
        harvest.certificates |= result.certificates
        harvest.fetched += [warc.DomainDocument(job.domain_id, job.domain, document) for document in result.documents]
    if isinstance(result, Done) and (result.pages or stage == _EVIDENCE):
        harvest.pages.append((job.id, msgspec.msgpack.encode(list(result.pages))))
    kinds = job.todo & types_of_stage(stage)
    match outcome:
        case Waiting():
            job.wake_at = now + timedelta(seconds=outcome.seconds)
        case outages.Postponed():
            job.todo -= kinds
            job.borrowed[stage] = msgspec.Raw(b"null")  # a later stage that reads its facts does without
        case Interim():
            _collect(job, kinds & outcome.result.facts.keys(), outcome.result, harvest)
            job.interim = True
        case _:
            # What an interim result has brought is not lost to a later failure.
            _collect(job, kinds - job.done if isinstance(outcome, Failed) else kinds, outcome, harvest)
            if not kinds:
                facts = outcome.facts.get(stage) if isinstance(outcome, Done) else None
                job.borrowed[stage] = msgspec.Raw(msgspec.json.encode(facts))
            job.todo -= kinds


def _collect(job: Work, kinds: set[str], result: Done | Failed, harvest: Harvest) -> None:
    facts: Any = result.facts if isinstance(result, Done) else {}
    reason = result.reason if isinstance(result, Failed) else "its probe gave no result"
    for kind in kinds:
        collected = NewObservation(
            job.domain_id, job.started_at, kind, facts.get(kind), "" if kind in facts else reason
        )
        harvest.collected.append((job.id, collected))
    job.done |= kinds
    job.crashes = 0


def _countdown(waits: list[float]) -> float:
    """A little past the first job's turn, so that one round serves many."""
    first = max(0, min(waits))
    return max(first, *(wait for wait in waits if wait <= first + min(2 * _SLACK, first / 4)))


def _store(lease: Lease, stage: str, jobs: list[Work], harvest: Harvest) -> tuple[float | None, bool]:
    """Gives the wait until the next round, if there is one, and whether the batch has finished the stage."""
    if harvest.fetched:
        kept = set(lease.jobs.values_list("domain_id", flat=True))  # a domain may have been erased meanwhile
        harvest.fetched = [each for each in harvest.fetched if each.domain_id in kept]
    placed = warc.write_file(harvest.fetched)
    observations.prepare_partitions([collected for _, collected in harvest.collected])
    observations.store_certificates(harvest.certificates)
    stragglers = [job for job in jobs if job.needs(stage)]
    now = timezone.now()
    wait = _countdown([(job.wake_at - now).total_seconds() for job in stragglers]) if stragglers else 0
    with lease.writing() as alive:
        domains = {job.domain_id for job in jobs if job.id in alive}
        observations.store_observations([collected for job_id, collected in harvest.collected if job_id in alive])
        warc.index([each for each in placed if each.domain in domains])
        _save_jobs([job for job in jobs if job.changed])
        bulk.update(Job, ["pages"], harvest.pages)
        # Finished jobs wait for half of their batch, unless they are urgent.
        is_urgent = lease.batch.run.kind == Run.Kind.URGENT
        stays = len(stragglers) == len(jobs) if is_urgent else 2 * len(stragglers) > len(jobs)
        if stragglers and stays and wait <= _MAX_COUNTDOWN:
            lease.end(wait, round=lease.batch.round + 1)
            return wait, False
        if stragglers and len(stragglers) == len(jobs):
            dissolve(lease.batch.pk)
            return None, False
        Job.objects.filter(pk__in=[job.id for job in stragglers]).update(batch=None)
        names = [*(each.name for each in stages()), CLASSIFY]
        lease.end(stage=names[names.index(stage) + 1], round=0)
    return None, True


def _save_jobs(jobs: list[Work]) -> None:
    _read_states([job for job in jobs if job.states is None])
    rows = [
        (
            job.id,
            " ".join(job.todo),
            " ".join(job.done),
            job.started_at,
            job.wake_at,
            job.crashes,
            bulk.to_json(job.borrowed if job.todo else {}),
            job.interim,
            msgspec.msgpack.encode(job.states) if job.states else None,
        )
        for job in jobs
    ]
    bulk.update(Job, ["todo", "done", "started_at", "wake_at", "crashes", "borrowed", "interim", "state"], rows)
