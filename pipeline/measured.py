"""Reads a batch's scans once their probes have finished, or have given an interim result."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec
from django.db.models import Q
from django.utils import timezone

from classification.inputs import Previous
from classification.profiles import Current
from pipeline.batch_lease import BatchLease
from pipeline.leases import MAX_CRASHES
from scans import observations
from scans.models import Domain
from scans.observations import StoredObservation
from scans.scan_types import scan_types
from schedules.models import Run

GAVE_UP = "judging it failed each time"

_previous = msgspec.json.Decoder(Previous | None)


@dataclass(frozen=True, slots=True)
class MeasuredScan:
    job_id: int
    domain: Domain
    at: datetime
    facts: dict[str, Any]
    failures: dict[str, str]  # why a scan type has no facts
    is_poison: bool  # each worker that tried to judge it failed
    goes_on: bool  # this result is an interim one
    previous: str  # `Job.previous`
    pages_judged: bool  # for an interim result, and no probe has brought them again
    todo: frozenset[str] = frozenset()
    follow_up: str = ""  # the stage that it is sent to now

    @property
    def kinds(self) -> list[str]:
        return [*self.facts, *self.failures]

    def transient_failures(self) -> set[str]:
        """Gives the scan types that failed in a way that calls for another try."""
        if self.is_poison:  # another try would only cost more workers
            return set()
        types = scan_types()
        failed = set(self.failures)
        failed |= {kind for kind, facts in self.facts.items() if types[kind].transient(facts)}
        return failed | {kind for kind in self.facts if types[kind].carried_by in failed}

    def labels_before(self, current: Current | None) -> Previous | None:
        """Gives the labels to compare this scan with, which are never its own interim ones."""
        if self.previous:
            previous: Previous | None = _previous.decode(self.previous)
            return previous
        return Previous(current.labels, current.scanned_at) if current else None


def read_scans(lease: BatchLease) -> list[MeasuredScan]:
    rows = lease.jobs.annotate(pages_judged=Q(pages=b""))
    columns = ("pk", "domain_id", "started_at", "todo", "done", "crashes", "previous", "pages_judged")
    jobs = list(rows.values_list(*columns, named=True))
    domains = Domain.objects.in_bulk([job.domain_id for job in jobs])
    stored = observations.read_observations(
        [(job.domain_id, job.started_at, kind) for job in jobs if job.started_at for kind in job.done.split()]
    )
    is_cancelled = lease.batch.run.state == Run.State.CANCELLED
    scans = []
    for job in jobs:
        found = stored[job.domain_id]
        is_poison = job.crashes >= MAX_CRASHES
        if is_poison:  # reading its facts may be the very thing that fails
            found = dict.fromkeys(found, StoredObservation("null", GAVE_UP))
        scans.append(
            MeasuredScan(
                job_id=job.pk,
                domain=domains[job.domain_id],
                at=job.started_at or timezone.now(),
                facts=observations.decode_facts(found),
                failures={kind: each.failure for kind, each in found.items() if each.failure},
                is_poison=is_poison,
                goes_on=bool(job.todo) and not is_cancelled,
                previous=job.previous,
                pages_judged=bool(job.pages_judged),
                todo=frozenset(job.todo.split()),
            )
        )
    return scans
