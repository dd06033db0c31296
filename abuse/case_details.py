"""Loads everything that an analyst needs to decide one case."""

from dataclasses import dataclass
from datetime import datetime

from abuse import case_urls, differences, evidence, ranking, related, snapshots
from abuse.decision import Seen, usual_picks
from abuse.differences import Difference
from abuse.domain_scans import DomainScan, latest_scans
from abuse.models import Case, CaseSignal, CaseUrl, Evidence, EvidencePage, Report
from abuse.models.case_items import KEPT_OUT
from abuse.models.cases import Verdict
from abuse.snapshots import ScanSnapshot
from classification import risk
from classification.classifiers.abuse_registration_risk import WITHHELD
from classification.policy import current_thresholds
from classification.signals import abuse_signals
from scans.limits import cutoffs

_COUNT_LIMIT = 200
MAX_LISTED = 200  # URLs that wait for a verdict, other URLs, and reports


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
class ListedUrl:
    row: CaseUrl
    page: EvidencePage | None  # the latest that was kept
    is_picked: bool  # confirming the case confirms it, unless the analyst unticks it


@dataclass(frozen=True, slots=True)
class CaseDetails:
    urls: list[ListedUrl]
    urls_left_out: int
    signals: list[CaseSignal]
    reports: list[Report]
    seen: Seen
    kept_out: list[CaseUrl]
    scanned_at: datetime | None  # None while a report waits for its scan
    snapshot: ScanSnapshot
    origin_reasons: list[str]
    pages: list[EvidencePage]  # the one that the case is about comes first
    content_gone: bool
    rescanned_at: datetime | None  # the latest scan, if it is later than the evidence
    page_skipped: bool  # that scan did not fetch the page that the case is about
    changes: list[Difference]
    scores: list[SignalScore]
    related_counts: list[RelatedCount]

    @property
    def reasons(self) -> list[str]:
        """Lists the reasons of the leading page, and then those that quote no page."""
        quotes: list[str] = next((page.reasons for page in self.pages if not page.is_attached), [])
        return list(dict.fromkeys([*quotes, *(reason for signal in self.signals for reason in signal.reasons)]))

    @property
    def waiting_urls(self) -> list[ListedUrl]:
        return [each for each in self.urls if not each.row.verdict]


def load(case: Case, *, with_holder: bool = False) -> CaseDetails:
    """Loads a case that was read before this call, so that its revision claims no more than is shown."""
    reports = list(case.domain.reports.filter(reported_at__gte=cutoffs()["web"]).order_by("-pk")[:MAX_LISTED])
    all_urls = case_urls.urls_of(case)
    waiting = sorted((url for url in all_urls if not url.verdict), key=lambda url: url.pk)[:MAX_LISTED]
    urls = case_urls.worst_first(waiting) + [url for url in all_urls if url.verdict][:MAX_LISTED]
    picks = usual_picks(waiting)
    pages = _sorted_pages(case, urls)
    latest_pages = {page.case_url_id: page for page in reversed(pages) if page.url}
    stored = evidence.unexpired(case)
    then = snapshots.decode(stored.snapshot) if stored else ScanSnapshot()
    rescan = _rescan(case, stored) if stored else None
    now = snapshots.take(case.domain.name, rescan.facts, rescan.current.labels) if rescan else ScanSnapshot()
    kept_out = [url for url in urls if url.obstacle in KEPT_OUT and url.verdict != Verdict.DISMISSED]
    return CaseDetails(
        urls=[ListedUrl(url, latest_pages.get(url.pk), url in picks) for url in urls],
        urls_left_out=len(all_urls) - len(urls),
        signals=_signals(case, with_holder),
        reports=reports,
        seen=Seen(case.revision, waiting[-1].pk if waiting else 0, reports[0].pk if reports else 0),
        kept_out=kept_out,
        scanned_at=stored.scanned_at if stored else None,
        snapshot=then,
        origin_reasons=then.labels.get("abuse.origin_reasons", []),
        pages=[page for page in pages if page.url],
        content_gone=bool(stored and stored.had_content and not pages),
        rescanned_at=rescan.current.scanned_at if rescan else None,
        page_skipped=bool(rescan and urls and not urls[0].is_main_page and not now.chain_from(urls[0].url)),
        changes=differences.between(then, now),
        scores=_scores(then, now, is_kept_out=bool(kept_out)),
        related_counts=_related_counts(case, then, with_holder),
    )


def _rescan(case: Case, stored: Evidence) -> DomainScan | None:
    """Returns the domain's latest scan, if it is later than the evidence."""
    latest = latest_scans([case.domain]).get(case.domain_id)
    if latest and latest.current.scanned_at > stored.scanned_at:
        return latest
    return None


def _sorted_pages(case: Case, urls: list[CaseUrl]) -> list[EvidencePage]:
    """Sorts the pages as their URLs are, with the latest of each URL first, and the background last."""
    places: dict[int | None, int] = {url.pk: place for place, url in enumerate(urls)}
    flagged = {url.pk for url in urls if url.signals}

    def order(page: EvidencePage) -> tuple[int, bool, int]:
        only_adds = page.is_attached and page.case_url_id in flagged  # our own copy already shows the abuse
        return places.get(page.case_url_id, len(urls)), only_adds, -page.pk

    return sorted(evidence.pages_of(case), key=order)


def _scores(then: ScanSnapshot, now: ScanSnapshot, is_kept_out: bool) -> list[SignalScore]:
    thresholds = current_thresholds()
    scores = []
    for signal in abuse_signals().values():
        threshold = thresholds[signal.name]
        values = [snapshot.labels.get(signal.score_label) for snapshot in (then, now)]
        if is_kept_out and signal.judges_page:  # a low score is that of the other pages
            values = [value if value and value >= threshold else None for value in values]
        scores.append(SignalScore(signal.title, values[0], values[1], threshold))
    return scores


def _signals(case: Case, with_holder: bool) -> list[CaseSignal]:
    """Lists the case's signals. A case stores no reason that tells of the holder, so those are filled in here."""
    signals = ranking.leading_first(list(case.signals.all()))
    for signal in signals:
        if with_holder and WITHHELD in signal.reasons and not case.former_holder:
            found = risk.load([case.domain]).get(case.domain_id)
            if found and found.score:
                signal.reasons = [reason.text for reason in found.reasons] or ["Its reasons no longer apply."]
    return signals


def _related_counts(case: Case, snapshot: ScanSnapshot, with_holder: bool) -> list[RelatedCount]:
    counts = []
    for pivot in related.registry_pivots(case, with_holder=with_holder) + related.pivots_of(case, snapshot):
        found = related.find(case, pivot, limit=_COUNT_LIMIT)
        if found.domain_ids:
            counts.append(RelatedCount(pivot, len(found.domain_ids), has_more=found.next_after is not None))
    return counts
