"""The last step of a scan: labels, due times, cases, the map, the counts and hunting, in that order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

import msgspec
from django.db.models import F
from django.utils import timezone

from abuse import cases, crawled_paths
from abuse.hunting import page_reading, rule_scans
from classification import profiles
from classification.history import add_summaries, history_entry
from classification.judged import Judged
from classification.runner import Result
from classification.scan_inputs import GROUPS
from core import bulk
from pipeline import rendering
from pipeline.batch_lease import CLASSIFY, BatchLease, leased
from pipeline.follow_ups import run_isolated
from pipeline.job_parts import read_pages
from pipeline.measured import MeasuredScan, read_scans
from pipeline.rendering import RENDER
from reports.map import recording
from scans import observations, revision
from scans.models import Domain, Observation
from scans.observations import NewObservation
from scans.probes.contract import Document
from schedules import due_times
from schedules.due_times import Schedule
from schedules.models import Batch, GroupResult, Job, JobPart, Run
from schedules.planning import History, Planner

ResultsByJob = Mapping[int, Mapping[str, Result]]

_results = msgspec.json.Decoder(dict[str, Result])


def finalise_batch(batch_id: int, token: str) -> None:
    """Stores all that follows from the classifiers' results, and ends the batch. Raises LeaseNotHeld."""
    with leased(batch_id, token, CLASSIFY) as lease:
        scans = read_scans(lease)
        results = _read_results(batch_id, len(scans))
        if results is None:  # a duplicate message completed the chord early; the real last group is still to come
            lease.pass_on()
            return
        history = _label_history(scans, results)
        observations.prepare_partitions(list(history.values()))
        rendering.prepare_partitions(lease.batch.run, scans)
        with lease.writing() as alive:
            scans = [scan for scan in scans if scan.job_id in alive]
            domains = _lock_domains(scans)
            scans = rendering.route(lease.batch.run, scans, results)
            schedules = _plan_next_scans(scans, domains)

            judged = _save_labels(scans, results, domains, schedules)
            _store_history([entry for job_id, entry in history.items() if job_id in alive], judged)
            due_times.save([schedules[scan.job_id] for scan in scans if not scan.goes_on])
            follow_labels(judged)
            _follow_pages(batch_id, judged)
            _forget_crawled_paths(scans, judged)
            _end_batch(lease, scans, results)


def follow_labels(judged: Sequence[Judged]) -> None:
    """Updates what rests on labels. Call it in the transaction that saves them, with their domains locked."""
    run_isolated("screenshots", rendering.index_screenshots, judged)
    run_isolated("cases", cases.on_judged, judged)
    run_isolated("map", recording.record, judged)
    run_isolated("counts", lambda _: revision.advance(), judged)


def _follow_pages(batch_id: int, judged: Sequence[Judged]) -> None:
    """Indexes the pages' indicators, and then applies the standing rules, which may ask for them."""
    stored = GroupResult.objects.filter(job__batch_id=batch_id, group=page_reading.GROUP)
    readings = page_reading.decode(stored.values_list("job__domain_id", "results"))
    run_isolated("indicators", partial(page_reading.index_readings, readings), judged)
    run_isolated("standing rules", partial(rule_scans.apply_rules, readings), judged)


def _forget_crawled_paths(scans: list[MeasuredScan], judged: Sequence[Judged]) -> None:
    going_on = {scan.domain.pk for scan in scans if scan.goes_on}  # their next stage reads the facts
    run_isolated("crawled paths", crawled_paths.forget, [each for each in judged if each.domain.pk not in going_on])


def _read_results(batch_id: int, job_count: int) -> ResultsByJob | None:
    """Gives each job's results by classifier, or None if a group has not run yet."""
    stored = list(GroupResult.objects.filter(job__batch_id=batch_id, group__in=GROUPS).values_list("job_id", "results"))
    if len(stored) < job_count * len(GROUPS):
        return None
    results: dict[int, dict[str, Result]] = defaultdict(dict)
    for job_id, text in stored:
        results[job_id] |= _results.decode(text)
    return results


def _label_history(scans: list[MeasuredScan], results: ResultsByJob) -> dict[int, NewObservation]:
    """Gives, by job, the observation that keeps this scan's labels for the domain's history."""
    owners = profiles.label_owners()
    entries = {}
    for scan in scans:
        if scan.kinds and not scan.pages_judged:
            entry = history_entry(results[scan.job_id], owners)
            entries[scan.job_id] = NewObservation(scan.domain.pk, scan.at, Observation.LABELS, entry)
    return entries


def _store_history(entries: list[NewObservation], judged: Sequence[Judged]) -> None:
    merged = {each.domain.pk: each.after for each in judged}
    for entry in entries:
        if entry.domain_id in merged:
            add_summaries(entry.data, merged[entry.domain_id])
    observations.store_observations(entries)


def _lock_domains(scans: list[MeasuredScan]) -> dict[int, Domain]:
    """Reads the domains again, since another run, a report or an import may have changed them meanwhile."""
    return Domain.objects.order_by("pk").select_for_update(no_key=True).in_bulk([scan.domain.pk for scan in scans])


def _plan_next_scans(scans: list[MeasuredScan], domains: Mapping[int, Domain]) -> dict[int, Schedule]:
    """Gives, by job, the domain's schedule with this scan in its history."""
    planner, now = Planner(domains.keys()), timezone.now()
    schedules = {}
    for scan in scans:
        domain = domains[scan.domain.pk]
        history, failed = History.of(domain), scan.transient_failures()
        undelegated = due_times.awaits_delegation(domain, scan.facts.get("dns"), now)
        for kind in scan.kinds:
            history.note(kind, scan.at.timestamp(), kind in failed, undelegated)
        schedules[scan.job_id] = Schedule(domain.pk, history, planner.plan(domain, now, history))
    return schedules


def _pages_of(job_id: int) -> list[Document]:
    return read_pages([job_id])[job_id]


def _save_labels(
    scans: list[MeasuredScan], results: ResultsByJob, domains: Mapping[int, Domain], schedules: Mapping[int, Schedule]
) -> list[Judged]:
    """Merges each scan into its domain's profile. Gives the scans that cases and the map are to hear of."""
    current = profiles.load(domains.keys())
    merged, judged, comparisons = {}, [], []
    for scan in scans:
        domain = domains[scan.domain.pk]
        before = current.get(domain.pk)
        if scan.goes_on and not scan.previous:
            comparisons.append((scan.job_id, bulk.to_json(scan.labels_before(before))))
        if not scan.kinds:
            continue
        after = merged[domain.pk] = profiles.merge(before, results[scan.job_id], scan.at, scan.kinds)
        after.unconfirmed = schedules[scan.job_id].awaits_retry
        if not scan.is_poison:
            judged.append(Judged(domain, scan.at, scan.facts, before, after, partial(_pages_of, scan.job_id)))
    profiles.save(merged)
    bulk.update(Job, ["previous"], comparisons)
    return judged


def _end_batch(lease: BatchLease, scans: list[MeasuredScan], results: ResultsByJob) -> None:
    """Sends jobs with an interim result back to the line, and counts and removes the others."""
    run = lease.batch.run
    GroupResult.objects.filter(job__in=lease.jobs).delete()
    going_on = lease.jobs.filter(pk__in=[scan.job_id for scan in scans if scan.goes_on])
    # The browser needs the pages, unless the web stage brings them again first.
    for_browser = [scan.job_id for scan in scans if scan.follow_up or (RENDER in scan.todo and "web" not in scan.todo)]
    going_on.filter(pages__isnull=False).exclude(pk__in=for_browser).update(pages=b"")
    going_on.update(batch=None, interim=False, wake_at=timezone.now())
    complete = set(lease.jobs.filter(todo="").values_list("pk", flat=True))  # the others were cut short by a cancel
    broke = {scan.job_id for scan in scans if _broke(scan, results[scan.job_id])}
    if run.kind == Run.Kind.HAND:  # its command prints their records, and then removes them
        JobPart.objects.filter(job__in=complete).delete()
        lease.jobs.filter(todo="").update(judged=True, batch=None, pages=None, previous="")
    lease.jobs.only("pk").delete()
    Batch.objects.filter(pk=lease.batch.pk).delete()
    Run.objects.filter(pk=run.pk).update(
        finished=F("finished") + len(complete), failed=F("failed") + len(complete & broke)
    )


def _broke(scan: MeasuredScan, results: Mapping[str, Result]) -> bool:
    return bool(scan.failures) or any(result.status == "failed" for result in results.values())
