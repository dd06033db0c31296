"""A batch's jobs as a stage sees them: reading them, making the probe's targets of them, and saving them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, cached_property, partial
from typing import Any

import msgspec
from django.db.models import Q
from django.utils import timezone

from core import bulk
from pipeline.batch_lease import BatchLease
from pipeline.job_parts import open_parts, read_pages
from scans import observations
from scans.probes.contract import ProbeContext, Target
from scans.probes.parts import Parts
from scans.renderings import StoredContent
from scans.scan_types import ScanType, scan_types, types_of_stage
from schedules.models import Job, Run
from schedules.operations import controls

EVIDENCE = "web"  # an urgent scan does this scan type first, with only the stages that it needs
_COLUMNS = (
    *("pk", "domain_id", "domain__name", "todo", "done", "urls"),
    *("started_at", "wake_at", "crashes", "borrowed", "interim", "is_unjudged"),
)
_StoredFacts = Mapping[int, Mapping[str, observations.StoredObservation]]  # by domain and scan type
_states = msgspec.msgpack.Decoder(dict[str, bytes])


@dataclass(slots=True)
class StageJob:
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
    parts: Parts = field(default_factory=Parts)  # likewise
    changed: bool = False

    def needs(self, stage: str) -> bool:
        """Says whether the stage is to run, for its own sake or because a later stage reads its facts."""
        if self.interim:
            return False
        todo = {EVIDENCE} if self.urgent and EVIDENCE in self.todo else self.todo
        if todo & types_of_stage(stage):
            return True
        types = scan_types()
        later_stages = {types[name].carried_by or name for name in todo}
        wanted = any(stage in types[name].needs for name in later_stages)
        return wanted and stage not in self.done and stage not in self.borrowed


class _LazyFacts(Mapping[str, Any]):
    """Reads and decodes earlier stages' facts on first use, since most rounds but the first do without."""

    def __init__(self, job: StageJob, read: Callable[[], _StoredFacts]) -> None:
        self._domain_id = job.domain_id
        self._borrowed = job.borrowed
        self._read = read
        self._decoded: dict[str, Any] = {}

    @cached_property
    def _encoded(self) -> dict[str, str | bytes]:
        stored = self._read()[self._domain_id]
        encoded: dict[str, str | bytes] = {kind: each.data for kind, each in stored.items() if not each.failure}
        return encoded | {kind: data for kind, raw in self._borrowed.items() if (data := bytes(raw)) != b"null"}

    def __getitem__(self, kind: str) -> Any:
        if kind not in self._decoded:
            data = self._encoded[kind]
            self._decoded[kind] = scan_types()[kind].decode(data)
        return self._decoded[kind]

    def __iter__(self) -> Iterator[str]:
        return iter(self._encoded)

    def __len__(self) -> int:
        return len(self._encoded)


def read_jobs(lease: BatchLease, context: ProbeContext) -> list[StageJob]:
    now, paused, known = timezone.now(), controls.paused_scopes(), scan_types()
    opted_out = context.connector.opt_outs.covers
    is_urgent = lease.batch.run.kind == Run.Kind.URGENT
    jobs = []
    for row in lease.jobs.annotate(is_unjudged=Q(previous="")).values_list(*_COLUMNS, named=True):
        asked, name = set(row.todo.split()), row.domain__name
        allowed = {kind for kind in asked if kind in known and kind not in paused and not opted_out(kind, name, "")}
        job = StageJob(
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


def read_states(jobs: Sequence[StageJob]) -> None:
    saved = dict(Job.objects.filter(pk__in=[job.id for job in jobs], state__isnull=False).values_list("pk", "state"))
    for job in jobs:
        try:
            job.states = _states.decode(saved.get(job.id) or b"")
        except msgspec.DecodeError:  # there is none, or another version wrote it: its stage starts afresh
            job.states = {}


def _facts_reader(stage: ScanType, jobs: Sequence[StageJob]) -> Callable[[], _StoredFacts]:
    """Gives a function that reads, once, the facts that the stage wants of all these jobs."""
    kinds = (*stage.needs, *stage.uses)
    keys = [(job.domain_id, job.started_at, kind) for job in jobs for kind in kinds if kind in job.done]
    return cache(partial(observations.read_observations, keys))


def targets_for(stage: ScanType, jobs: Sequence[StageJob]) -> list[Target]:
    states = {job.id: job.states[stage.name] for job in jobs if job.states and stage.name in job.states}
    parts = open_parts(stage.name, list(states))
    read_for_resumed = _facts_reader(stage, [job for job in jobs if job.id in states])
    read_for_new = _facts_reader(stage, [job for job in jobs if job.id not in states])
    read_for_new()
    pages = read_pages([job.id for job in jobs] if stage.follows else [])
    targets = []
    for job in jobs:
        job.parts = parts[job.id]
        state = states.get(job.id)
        facts = _LazyFacts(job, read_for_resumed if state else read_for_new)
        target = Target(job.domain, frozenset(job.todo), facts, state, job.urls, job.urgent, parts=job.parts)
        if stage.follows:
            target = replace(target, pages=pages[job.id], stored=StoredContent(job.domain_id, job.started_at))
        targets.append(target)
    return targets


def save_jobs(jobs: list[StageJob]) -> None:
    read_states([job for job in jobs if job.states is None])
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
