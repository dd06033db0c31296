"""Works out what one verdict does to one case. It covers only what the analyst was shown."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.template.defaultfilters import pluralize

from abuse import case_reports, ranking
from abuse.case_urls import without_expired_paths
from abuse.domain_cases import key_of
from abuse.models import Case, CaseUrl, Report
from abuse.models.case_items import KEPT_OUT, UrlState
from abuse.models.cases import CaseState, Verdict
from classification.signals import page_signals

_ALL = 2**62


@dataclass(frozen=True, slots=True)
class Seen:
    """How much of a case the analyst was shown. By default that is all of it."""

    revision: int = _ALL
    last_url: int = _ALL  # ids
    last_report: int = _ALL
    picked: Collection[int] | None = None  # the URLs to confirm; by default `usual_picks`

    def covers(self, url: CaseUrl) -> bool:
        return url.revision <= self.revision and url.pk <= self.last_url


def usual_picks(urls: Sequence[CaseUrl]) -> list[CaseUrl]:
    """Chooses the URLs that confirming a case confirms, unless the analyst ticks others."""
    flagged = [url for url in urls if url.signals]
    if flagged:
        return flagged + [url for url in urls if not url.signals and url.has_path and url.obstacle in KEPT_OUT]
    existing = [url for url in urls if url.seen_up_at or url.state != UrlState.GONE]
    return [url for url in existing if url.has_path] or existing or list(urls)


class Decision:
    """One verdict on one locked case."""

    def __init__(self, case: Case, verdict: str, seen: Seen, reports: list[Report], now: datetime) -> None:
        self.case = case
        self.verdict = verdict
        self.seen = seen
        self.now = now
        self.urls = without_expired_paths(case.urls.all())
        self.signals = list(case.signals.all())
        case.refresh_from_db(fields=["urls", "signals"])  # drops the prefetched rows, which callers must not see
        self.was_confirmed = case.verdict == Verdict.CONFIRMED
        self.reports = reports  # the domain's unverified ones
        self.waiting = [url for url in self.urls if not url.verdict]
        shown = [url for url in self.waiting if seen.covers(url)]
        self.confirmed = self._picks(shown) if verdict == Verdict.CONFIRMED else []
        self.dismissed = [url for url in shown if url not in self.confirmed and self._may_dismiss(url)]

    def _picks(self, shown: list[CaseUrl]) -> list[CaseUrl]:
        picked = self.seen.picked
        return usual_picks(shown) if picked is None else [url for url in shown if url.pk in picked]

    def _may_dismiss(self, url: CaseUrl) -> bool:
        is_unseen = not url.seen_up_at and url.state != UrlState.GONE and url.obstacle not in KEPT_OUT
        if self.verdict == Verdict.CONFIRMED and is_unseen and not url.is_main_page:
            return False  # it was left unticked because there was nothing to see yet
        late = (report for report in self.reports if report.pk > self.seen.last_report)
        return not any(case_reports.is_about(report, url, self.case.domain) for report in late)

    @property
    def is_outdated(self) -> bool:
        """Tells whether every URL that the verdict is about has changed since it was shown."""
        decided = self.confirmed if self.verdict == Verdict.CONFIRMED else self.dismissed
        return bool(self.waiting) and not decided

    @property
    def is_news(self) -> bool:
        """Tells whether it confirms something that is worth a notice."""
        is_up = any(url.state != UrlState.GONE for url in self.confirmed)
        return self.verdict == Verdict.CONFIRMED and (is_up or not self.was_confirmed)

    def apply(self, actor: str, abuse: str, origin: str) -> None:
        """Changes the case, its URLs and its signals, without saving them."""
        case = self.case
        self._decide_urls(self.confirmed, Verdict.CONFIRMED)
        self._decide_urls(self.dismissed, Verdict.DISMISSED)
        is_confirmed = self.was_confirmed or self.verdict == Verdict.CONFIRMED
        has_new_signal = any(each.revision > self.seen.revision for each in self.signals)
        case.needs_verdict = any(not url.verdict for url in self.urls) or (has_new_signal and not is_confirmed)
        if is_confirmed or not case.needs_verdict:
            self._decide_signals()
            if not self.was_confirmed:
                case.verdict = self.verdict
                case.decided_at = self.now
                case.decided_by = actor
        if self.verdict == Verdict.CONFIRMED:
            case.state = CaseState.CONFIRMED
            case.abuse = abuse or case.abuse or ranking.usual_abuse(self.signals)
            case.origin = origin or case.origin
        if self.is_news:
            case.confirmation += 1
            case.confirmed_at = self.now

    def _decide_urls(self, urls: list[CaseUrl], verdict: Verdict) -> None:
        for url in urls:
            url.verdict = verdict
            url.decided_at = self.now
            url.check_at = self.now if verdict == Verdict.CONFIRMED else None

    def _decide_signals(self) -> None:
        """Gives each signal that was shown its verdict. That of a page signal follows the pages that it fires on."""
        of_pages = {signal.name for signal in page_signals()}
        for signal in self.signals:
            verdicts = {url.verdict for url in self.urls if signal.name in url.signals}
            if signal.name in of_pages and Verdict.CONFIRMED in verdicts:
                signal.verdict = Verdict.CONFIRMED
            elif signal.name in of_pages and verdicts:
                signal.verdict = "" if "" in verdicts else Verdict.DISMISSED
            elif not signal.verdict and signal.revision <= self.seen.revision:
                signal.verdict = self.verdict

    def describe(self, together: str) -> str:
        is_confirmation = self.verdict == Verdict.CONFIRMED
        count = len(self.confirmed if is_confirmation else self.dismissed)
        if self.was_confirmed:
            text = f"{self.verdict.capitalize()} {count} more URL{pluralize(count)}{together}."
        elif is_confirmation:
            text = f"Confirmed as {self.case.get_abuse_display()}{together}."
        else:
            text = f"Dismissed{together}."
        if is_confirmation and (left_out := len(self.dismissed)):
            text += f" {left_out} URL{pluralize(left_out, ' is,s are')} no part of it."
        return f"{text} What was not shown still needs a verdict." if self.case.needs_verdict else text

    def covered_reports(self) -> list[Report]:
        domain = self.case.domain
        decided = {key_of(url) for url in (*self.confirmed, *self.dismissed)}
        shown = (report for report in self.reports if report.pk <= self.seen.last_report)
        return [report for report in shown if case_reports.url_key(domain, report.url) in decided]
