"""Runs one group of classifiers over a batch, and leaves their results for `finalise`."""

from abuse.hunting import page_reading, rule_scans
from abuse.still_up import ConfirmedPages
from classification import profiles, risk
from classification.classifiers.abuse_rules import MatchedRules
from classification.inputs import ConfirmedAbuse, Previous, Risk
from classification.policy import current_policy
from classification.runner import Result, Runner
from classification.scan_inputs import PAGES, group_members, scan_inputs
from classification.signals import AbusePolicy
from core import bulk
from pipeline.batch_lease import CLASSIFY, leased
from pipeline.job_parts import read_pages
from pipeline.measured import GAVE_UP, MeasuredScan, read_scans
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


def classify_group(batch_id: int, token: str, group: str) -> None:
    """Stores one GroupResult for each job of the batch. Raises LeaseNotHeld."""
    with leased(batch_id, token, CLASSIFY) as lease, page_reading.PageReader() as reader:
        scans = read_scans(lease)
        current = profiles.load([scan.domain.pk for scan in scans])
        risks = risk.load([scan.domain for scan in scans])
        runner, members, policy = Runner(), group_members(group), current_policy()
        confirmed = ConfirmedPages([scan.domain.pk for scan in scans] if group == PAGES else [], policy)
        rule_labels = rule_scans.labels_of([scan.domain.pk for scan in scans])
        readings = []
        gave_up = {each.name: Result(each.version, "failed", GAVE_UP) for each in members}
        encoded = {scan.job_id: bulk.to_json(gave_up) for scan in scans if scan.is_poison}
        for chunk in bulk.chunks([scan for scan in scans if not scan.is_poison], _PAGES_AT_ONCE):
            pages = read_pages([scan.job_id for scan in chunk] if group == PAGES else [])
            for scan in chunk:
                lease.keep_alive()
                doubtful = _awaiting_retry(scan, lease.batch.run)
                own_pages = pages[scan.job_id]
                inputs = scan_inputs(
                    scan.domain,
                    scan.at,
                    scan.facts,
                    scan.failures,
                    own_pages,
                    doubtful,
                    rendered=read_rendered(scan.domain.pk, scan.facts.get("render")) if own_pages else {},
                    earlier=current.get(scan.domain.pk),
                )
                inputs[AbusePolicy] = policy
                web, render = scan.facts.get("web"), scan.facts.get("render")
                inputs[ConfirmedAbuse] = confirmed.after_scan(scan.domain, scan.at, web, own_pages, render)
                inputs[Risk] = risks.get(scan.domain.pk, risk.NOT_SCORED)
                inputs[MatchedRules] = rule_labels[scan.domain.pk]
                if previous := scan.labels_before(current.get(scan.domain.pk)):
                    inputs[Previous] = previous
                wanted = [] if group == PAGES and scan.pages_judged else members
                encoded[scan.job_id] = bulk.to_json(runner.run(inputs, wanted))
                if group == PAGES and wanted:
                    reading = reader.read(inputs, pages[scan.job_id], scan.at)
                    readings.append((scan.job_id, page_reading.GROUP, bulk.to_json(reading)))
        with lease.writing() as alive:
            rows = [(job_id, group, text) for job_id, text in encoded.items() if job_id in alive]
            rows += [row for row in readings if row[0] in alive]
            bulk.upsert(GroupResult, ["job", "group"], ["results"], rows)
            lease.pass_on()
