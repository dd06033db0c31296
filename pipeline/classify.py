"""Runs one group of classifiers over a batch, and leaves their results for `finalise`."""

from collections.abc import Sequence
from typing import Any

from abuse.hunting import page_reading, rule_scans
from abuse.still_up import ConfirmedPages
from classification import profiles, risk
from classification.classifiers.abuse_rules import MatchedRules
from classification.inputs import ConfirmedAbuse, PageNotes, Previous, Risk
from classification.policy import current_policy
from classification.runner import Result, Runner
from classification.scan_inputs import PAGES, group_members, page_notes, scan_inputs
from classification.signals import AbusePolicy
from core import bulk
from pipeline import early_verdicts
from pipeline.batch_lease import CLASSIFY, leased
from pipeline.early_verdicts import EarlyVerdict
from pipeline.job_parts import read_pages
from pipeline.measured import GAVE_UP, MeasuredScan, read_scans
from scans.probes.contract import Document
from scans.renderings import read_rendered
from schedules.models import GroupResult, Run
from schedules.planning import History

_PAGES_AT_ONCE = 10  # bounds the pages in memory


def _awaiting_retry(scan: MeasuredScan, run: Run) -> set[str]:
    """Gives the scan types whose failure is not believed yet.

    A domain's first result is believed at once, and so is one that a person is waiting for.
    """
    if not run.day or not (failed := scan.transient_failures()):
        return set()
    history = History.of(scan.domain)
    return {kind for kind in failed if kind in history.last and history.will_retry(kind, scan.at.timestamp())}


class _GroupRun:
    """One group's work on one batch. It reads what the scans are judged against at once, and gathers the results."""

    def __init__(self, group: str, scans: Sequence[MeasuredScan], run: Run) -> None:
        self.rows: list[tuple[int, str, str]] = []  # of GroupResult
        self.early_verdicts: dict[int, EarlyVerdict] = {}  # by job
        ids = [scan.domain.pk for scan in scans]
        self._group = group
        self._run = run
        self._runner = Runner()
        self._members = group_members(group)
        self._policy = current_policy()
        self._current = profiles.load(ids)
        self._risks = risk.load([scan.domain for scan in scans])
        self._confirmed = ConfirmedPages(ids if group == PAGES else [], self._policy)
        self._rule_labels = rule_scans.labels_of(ids)

    def give_up(self, scan: MeasuredScan) -> None:
        self._add(scan, {each.name: Result(each.version, "failed", GAVE_UP) for each in self._members})

    def judge_records(self, scan: MeasuredScan) -> None:
        self._add(scan, self._runner.run(self._inputs(scan), self._members))

    def judge_pages(
        self, scan: MeasuredScan, pages: Sequence[Document], early: EarlyVerdict | None, reader: page_reading.PageReader
    ) -> None:
        if scan.pages_judged:
            self._add(scan, {})
            return
        inputs = self._inputs(scan, pages, early.notes if early else None)
        if early and early.holds_for(inputs):
            results = early.results | self._runner.run(inputs, early.outdated(self._members))
            reading = early.reading
        else:
            results = self._runner.run(inputs, self._members)
            reading = reader.read(inputs, pages, scan.at)
        self._add(scan, results)
        self.rows.append((scan.job_id, page_reading.GROUP, bulk.to_json(reading)))
        awaited = scan.todo.difference(scan.kinds)
        has_fault = reading.failed or any(result.status == "failed" for result in results.values())
        if "content" in awaited and not has_fault:
            basis = early_verdicts.basis_of(inputs, awaited)
            self.early_verdicts[scan.job_id] = EarlyVerdict(awaited, basis, results, reading, page_notes(inputs))

    def _add(self, scan: MeasuredScan, results: dict[str, Result]) -> None:
        self.rows.append((scan.job_id, self._group, bulk.to_json(results)))

    def _inputs(
        self, scan: MeasuredScan, pages: Sequence[Document] = (), notes: PageNotes | None = None
    ) -> dict[type, Any]:
        domain, current = scan.domain, self._current.get(scan.domain.pk)
        web, render = scan.facts.get("web"), scan.facts.get("render")
        inputs = scan_inputs(
            domain,
            scan.at,
            scan.facts,
            scan.failures,
            pages,
            _awaiting_retry(scan, self._run),
            rendered=read_rendered(domain.pk, render) if pages else {},
            earlier=current,
            notes=notes,
        )
        inputs[AbusePolicy] = self._policy
        inputs[ConfirmedAbuse] = self._confirmed.after_scan(domain, scan.at, web, pages, render)
        inputs[Risk] = self._risks.get(domain.pk, risk.NOT_SCORED)
        inputs[MatchedRules] = self._rule_labels[domain.pk]
        if previous := scan.labels_before(current):
            inputs[Previous] = previous
        return inputs


def classify_group(batch_id: int, token: str, group: str) -> None:
    """Stores one GroupResult for each job of the batch. Raises LeaseNotHeld."""
    with leased(batch_id, token, CLASSIFY) as lease, page_reading.PageReader() as reader:
        scans = read_scans(lease)
        work = _GroupRun(group, scans, lease.batch.run)
        for chunk in bulk.chunks(scans, _PAGES_AT_ONCE):
            with_pages = [scan.job_id for scan in chunk if group == PAGES and not scan.is_poison]
            pages, early = read_pages(with_pages), early_verdicts.load(with_pages)
            for scan in chunk:
                lease.keep_alive()
                if scan.is_poison:
                    work.give_up(scan)
                elif group == PAGES:
                    work.judge_pages(scan, pages[scan.job_id], early.get(scan.job_id), reader)
                else:
                    work.judge_records(scan)
        with lease.writing() as alive:
            bulk.upsert(GroupResult, ["job", "group"], ["results"], [row for row in work.rows if row[0] in alive])
            early_verdicts.save({job_id: each for job_id, each in work.early_verdicts.items() if job_id in alive})
            lease.pass_on()
