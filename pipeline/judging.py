"""The end of the graph: the classifier groups, and the verdict that makes their results a domain's labels."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

import msgspec
from django.db.models import F, Q
from django.utils import timezone

from classification import events, profiles
from classification.history import history_entry
from classification.inputs import Previous
from classification.policy import current_policy
from classification.runner import Result, Runner
from classification.scan_inputs import GROUPS, PAGES, group_members, scan_inputs
from classification.signals import AbusePolicy
from core import bulk
from pipeline.batches import MAX_CRASHES
from pipeline.leases import CLASSIFY, Lease, leased
from scans import observations
from scans.models import Domain, Observation
from scans.observations import NewObservation
from scans.probes.contract import Document
from scans.scan_types import scan_types
from schedules.models import Batch, GroupResult, Job, Run
from schedules.planning import History, Planner

_results = msgspec.json.Decoder(dict[str, Result])
_pages = msgspec.msgpack.Decoder(list[Document])
_previous = msgspec.json.Decoder(Previous | None)


@dataclass(frozen=True, slots=True)
class Scan:
    """A job whose probes have finished, or have given an interim result."""

    job_id: int
    domain: Domain
    at: datetime
    facts: dict[str, Any]
    failures: dict[str, str]  # why a scan type has no facts
    hopeless: bool  # judging it keeps failing
    goes_on: bool  # this verdict is an interim one
    previous: str  # as the job has it
    pages_judged: bool  # by an interim verdict, and no probe has brought them again

    @property
    def kinds(self) -> list[str]:
        return [*self.facts, *self.failures]

    def may_pass(self) -> set[str]:
        """The scan types that failed in a way that calls for another try."""
        types = scan_types()
        failed = {*self.failures, *(kind for kind, facts in self.facts.items() if types[kind].transient(facts))}
        return failed | {kind for kind in self.facts if types[kind].carried_by in failed}


def _scans(lease: Lease) -> list[Scan]:
    rows = lease.jobs.annotate(pages_judged=Q(pages=b""))
    columns = ("pk", "domain_id", "started_at", "todo", "done", "crashes", "previous", "pages_judged")
    jobs = list(rows.values_list(*columns, named=True))
    domains = Domain.objects.in_bulk([job.domain_id for job in jobs])
    stored = observations.read_observations(
        [(job.domain_id, job.started_at, kind) for job in jobs if job.started_at for kind in job.done.split()]
    )
    is_cancelled = lease.batch.run.state == Run.State.CANCELLED
    return [
        Scan(
            job_id=job.pk,
            domain=domains[job.domain_id],
            at=job.started_at or timezone.now(),
            facts=observations.decode_facts(stored[job.domain_id]),
            failures={kind: each.failure for kind, each in stored[job.domain_id].items() if each.failure},
            hopeless=job.crashes >= MAX_CRASHES,
            goes_on=bool(job.todo) and not is_cancelled,
            previous=job.previous,
            pages_judged=bool(job.pages_judged),
        )
        for job in jobs
    ]


def _held_pages(job_ids: list[int]) -> dict[int, list[Document]]:
    rows = Job.objects.filter(pk__in=job_ids, pages__isnull=False).values_list("pk", "pages")
    return defaultdict(list, {pk: _pages.decode(pages) for pk, pages in rows if pages})


def _pages_of(job_id: int) -> list[Document]:
    return _held_pages([job_id])[job_id]


def _doubtful(scan: Scan, run: Run) -> set[str]:
    """A first result is labelled at once, and so is one that a person is waiting for."""
    if not run.day or not (failed := scan.may_pass()):
        return set()
    history = History.of(scan.domain)
    return {kind for kind in failed if kind in history.last and history.will_retry(kind, scan.at.timestamp())}


def _labels_before(scan: Scan, current: profiles.Current | None) -> Previous | None:
    """Every verdict on a scan compares it with the same labels, and never with its own interim ones."""
    if scan.previous:
        previous: Previous | None = _previous.decode(scan.previous)
        return previous
    return Previous(current.labels, current.scanned_at) if current else None


def classify_group(batch_id: int, token: str, group: str) -> None:
    """Raises Stale."""
    with leased(batch_id, token, CLASSIFY) as lease:
        scans = _scans(lease)
        earlier = profiles.load([scan.domain.pk for scan in scans])
        runner, members, policy = Runner(), group_members(group), current_policy()
        gave_up = {each.name: Result(each.version, "failed", "judging it failed each time") for each in members}
        rows = []
        for chunk in bulk.chunks(scans, 50):  # bounds the pages in memory
            pages = _held_pages([scan.job_id for scan in chunk] if group == PAGES else [])
            for scan in chunk:
                lease.renew()
                doubtful = _doubtful(scan, lease.batch.run)
                inputs = scan_inputs(scan.domain, scan.at, scan.facts, scan.failures, pages[scan.job_id], doubtful)
                inputs[AbusePolicy] = policy
                if previous := _labels_before(scan, earlier.get(scan.domain.pk)):
                    inputs[Previous] = previous
                wanted = [] if group == PAGES and scan.pages_judged else members
                results = gave_up if scan.hopeless else runner.run(inputs, wanted)
                rows.append((scan.job_id, group, bulk.to_json(results)))
        with lease.writing() as alive:
            bulk.upsert(GroupResult, ["job", "group"], ["results"], [row for row in rows if row[0] in alive])
            lease.end()


def give_verdict(batch_id: int, token: str) -> None:
    """Labels, findings, cases and next due times, in one transaction that also ends the batch. Raises Stale."""
    with leased(batch_id, token, CLASSIFY) as lease:
        scans = _scans(lease)
        stored = list(GroupResult.objects.filter(job__batch_id=batch_id).values_list("job_id", "results"))
        if len(stored) < len(scans) * len(GROUPS):  # a duplicate message completed the chord; the lease will run out
            lease.end()
            return
        results: dict[int, dict[str, Result]] = defaultdict(dict)
        for job_id, text in stored:
            results[job_id] |= _results.decode(text)
        owners = profiles.label_owners()
        entries = {}
        for scan in scans:
            if scan.kinds and not scan.pages_judged:
                entry = history_entry(results[scan.job_id], owners)
                entries[scan.job_id] = NewObservation(scan.domain.pk, scan.at, Observation.LABELS, entry)
        observations.prepare_partitions(list(entries.values()))
        with lease.writing() as alive:
            scans = [scan for scan in scans if scan.job_id in alive]
            observations.store_observations([entry for job_id, entry in entries.items() if job_id in alive])
            _settle(scans, results)
            _finish(lease, scans, results)


def _settle(scans: list[Scan], results: Mapping[int, Mapping[str, Result]]) -> None:
    ids = [scan.domain.pk for scan in scans]
    # Locked and read again: another run, a report or an import may have changed them meanwhile.
    domains = Domain.objects.order_by("pk").select_for_update(no_key=True).in_bulk(ids)
    earlier, planner, now = profiles.load(ids), Planner(ids), timezone.now()
    judged, plans, comparisons = [], [], []
    for scan in scans:
        domain = domains[scan.domain.pk]
        history, failed = History.of(domain), scan.may_pass()
        for kind in scan.kinds:
            history.note(kind, scan.at.timestamp(), kind in failed)
        plan = planner.plan(domain, now, history)
        before = earlier.get(domain.pk)
        if not scan.goes_on:
            plans.append((domain.pk, plan.look_again_at, bulk.to_json(history)))
        elif not scan.previous:
            comparisons.append((scan.job_id, bulk.to_json(_labels_before(scan, before))))
        if scan.kinds:
            after = profiles.merge(before, results[scan.job_id], scan.at, scan.kinds)
            after.unconfirmed = any(kind in plan.due for kind in history.retries)
            judged.append(events.Judged(domain, scan.at, scan.facts, before, after, partial(_pages_of, scan.job_id)))
    profiles.save({each.domain.pk: each.after for each in judged})
    bulk.update(Domain, ["due_at", "history"], plans)
    bulk.update(Job, ["previous"], comparisons)
    hopeless = {scan.domain.pk for scan in scans if scan.hopeless}
    events.judged.send(Batch, judged=[each for each in judged if each.domain.pk not in hopeless])


def _finish(lease: Lease, scans: list[Scan], results: Mapping[int, Mapping[str, Result]]) -> None:
    run = lease.batch.run
    GroupResult.objects.filter(job__in=lease.jobs).delete()
    going_on = lease.jobs.filter(pk__in=[scan.job_id for scan in scans if scan.goes_on])
    going_on.filter(pages__isnull=False).update(pages=b"")
    going_on.update(batch=None, interim=False, wake_at=timezone.now())
    complete = set(lease.jobs.filter(todo="").values_list("pk", flat=True))  # the others were cut short by a cancel
    broke = [
        scan.job_id
        for scan in scans
        if scan.failures or any(result.status == "failed" for result in results[scan.job_id].values())
    ]
    if run.kind == Run.Kind.HAND:
        lease.jobs.filter(todo="").update(judged=True, batch=None, pages=None, previous="")
    lease.jobs.only("pk").delete()
    Batch.objects.filter(pk=lease.batch.pk).delete()
    Run.objects.filter(pk=run.pk).update(
        finished=F("finished") + len(complete), failed=F("failed") + len(complete.intersection(broke))
    )
