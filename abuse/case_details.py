"""Loads everything that an analyst needs to decide one case."""

from dataclasses import dataclass
from datetime import datetime

from abuse import differences, evidence, related, snapshots
from abuse.differences import Difference
from abuse.domain_scans import DomainScan, latest_scans
from abuse.models import Case, Evidence, EvidencePage
from abuse.snapshots import ScanSnapshot
from classification.policy import current_thresholds
from classification.signals import REPORTED, abuse_signals

_COUNT_LIMIT = 200


@dataclass(frozen=True, slots=True)
class SignalScore:
    title: str
    then: float | None  # None: not scanned, or it could not tell
    now: float | None
    threshold: float


@dataclass(frozen=True, slots=True)
class RelatedCount:
    pivot: related.Pivot
    count: int
    has_more: bool


@dataclass(frozen=True, slots=True)
class CaseDetails:
    scanned_at: datetime | None  # None while a report waits for its scan
    snapshot: ScanSnapshot
    reasons: list[str]
    origin_reasons: list[str]
    pages: list[EvidencePage]  # the one that the case is about comes first
    content_gone: bool
    rescanned_at: datetime | None  # the latest scan, if it is later than the evidence
    page_skipped: bool  # that scan did not fetch the page that the case is about
    changes: list[Difference]
    scores: list[SignalScore]
    related_counts: list[RelatedCount]


def load(case: Case) -> CaseDetails:
    stored = case.unexpired_evidence()
    then = snapshots.decode(stored.snapshot) if stored else ScanSnapshot()
    rescan = _rescan(case, stored) if stored else None
    now = snapshots.take(case.domain.name, rescan.facts, rescan.current.labels) if rescan else ScanSnapshot()
    pages = _sorted_pages(case)
    page_reasons = pages[0].reasons if pages else []
    has_scanned_page = any(page.source != EvidencePage.Source.CRAWL for page in pages)
    return CaseDetails(
        scanned_at=stored.scanned_at if stored else None,
        snapshot=then,
        reasons=page_reasons or (stored.reasons if stored else []),
        origin_reasons=then.labels.get("abuse.origin_reasons", []),
        pages=[page for page in pages if page.url],
        content_gone=bool(stored and stored.had_content and not has_scanned_page),
        rescanned_at=rescan.current.scanned_at if rescan else None,
        page_skipped=bool(rescan and not case.is_about_main_page and not now.chain_from(case.page_url)),
        changes=differences.between(then, now),
        scores=_scores(then, now),
        related_counts=_related_counts(case, then),
    )


def _rescan(case: Case, stored: Evidence) -> DomainScan | None:
    """Returns the domain's latest scan, if it is later than the evidence."""
    latest = latest_scans([case.domain]).get(case.domain_id)
    if latest and latest.current.scanned_at > stored.scanned_at:
        return latest
    return None


def _sorted_pages(case: Case) -> list[EvidencePage]:
    """Sorts the pages: those with reasons first, then a reported case's reported ones, then by score."""
    preferred = EvidencePage.Source.REPORT if case.problem == REPORTED else None
    pages = evidence.pages_of(case)
    return sorted(pages, key=lambda page: (not page.reasons, page.source != preferred, -(page.score or 0)))


def _scores(then: ScanSnapshot, now: ScanSnapshot) -> list[SignalScore]:
    thresholds = current_thresholds()
    return [
        SignalScore(
            title=signal.title,
            then=then.labels.get(signal.score_label),
            now=now.labels.get(signal.score_label),
            threshold=thresholds[signal.name],
        )
        for signal in abuse_signals().values()
    ]


def _related_counts(case: Case, snapshot: ScanSnapshot) -> list[RelatedCount]:
    counts = []
    for pivot in related.pivots_of(case, snapshot):
        found = related.find(case, pivot, limit=_COUNT_LIMIT)
        if found.domain_ids:
            counts.append(RelatedCount(pivot, len(found.domain_ids), has_more=found.next_after is not None))
    return counts
