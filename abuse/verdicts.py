"""Confirms and dismisses cases, and reverses those verdicts. A verdict covers only what the analyst was shown."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import prefetch_related_objects
from django.template.defaultfilters import pluralize
from django.utils import timezone

from abuse import case_reports, follow_ups, mitigation, ranking
from abuse.case_urls import without_expired_paths
from abuse.domain_cases import key_of, summarise
from abuse.history import add_event
from abuse.lifecycle import close, lock_cases
from abuse.models import Case, CaseSignal, CaseUrl, Disclosure, Notice, Report
from abuse.models.case_items import KEPT_OUT, UrlState
from abuse.models.cases import Abuse, CaseState, Origin, Outcome, Verdict
from abuse.models.notices import Delivery
from classification.signals import page_signals
from core.audit import audit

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


def _audit(actor: str, action: str, cases: Collection[Case]) -> None:
    if cases:
        audit(actor, action, "case " + ", ".join(str(case.pk) for case in cases))


class _Decision:
    """One verdict on one locked case."""

    def __init__(self, case: Case, verdict: str, seen: Seen, reports: list[Report], now: datetime) -> None:
        self.case = case
        self.verdict = verdict
        self.seen = seen
        self.now = now
        self.urls = without_expired_paths(case.urls.all())
        self.signals = list(case.signals.all())
        case.refresh_from_db(fields=["urls", "signals"])  # drops the prefetched rows, which callers must not see
        self.reports = reports  # the domain's unverified ones
        self.waiting = [url for url in self.urls if not url.verdict]
        shown = [url for url in self.waiting if seen.covers(url)]
        self.confirmed = self._picks(shown) if verdict == Verdict.CONFIRMED else []
        self.dismissed = [url for url in shown if url not in self.confirmed and self._may_dismiss(url)]

    def _picks(self, shown: list[CaseUrl]) -> list[CaseUrl]:
        picked = self.seen.picked
        return usual_picks(shown) if picked is None else [url for url in shown if url.pk in picked]

    def _may_dismiss(self, url: CaseUrl) -> bool:
        if self.verdict == Verdict.CONFIRMED and url.state == UrlState.UNCHECKED and not url.is_main_page:
            return False  # it was left unticked because there was nothing to see yet
        late = (report for report in self.reports if report.pk > self.seen.last_report)
        return not any(case_reports.is_about(report, url, self.case.domain) for report in late)

    @property
    def is_outdated(self) -> bool:
        """Tells whether every URL that the verdict is about has changed since it was shown."""
        decided = self.confirmed if self.verdict == Verdict.CONFIRMED else self.dismissed
        return bool(self.waiting) and not decided

    def apply(self, actor: str, note: str, abuse: str, origin: str, together: str) -> None:
        case = self.case
        was_confirmed = case.verdict == Verdict.CONFIRMED
        self._decide_urls(self.confirmed, Verdict.CONFIRMED)
        self._decide_urls(self.dismissed, Verdict.DISMISSED)
        is_confirmed = was_confirmed or self.verdict == Verdict.CONFIRMED
        has_new_signal = any(each.revision > self.seen.revision for each in self.signals)
        case.needs_verdict = any(not url.verdict for url in self.urls) or (has_new_signal and not is_confirmed)
        if is_confirmed or not case.needs_verdict:
            self._decide_signals()
            if not was_confirmed:
                case.verdict = self.verdict
                case.decided_at = self.now
                case.decided_by = actor
        is_news = self.verdict == Verdict.CONFIRMED and (
            not was_confirmed or any(url.state != UrlState.GONE for url in self.confirmed)
        )
        if self.verdict == Verdict.CONFIRMED:
            case.state = CaseState.CONFIRMED
            case.abuse = abuse or case.abuse or ranking.usual_abuse(self.signals)
            case.origin = origin or case.origin
        if is_news:
            case.confirmation += 1
            case.confirmed_at = self.now
        summarise(case, self.signals, self.urls)
        case.save()
        add_event([case], self._describe(was_confirmed, together), actor=actor, note=note)
        if is_news:
            follow_ups.case_confirmed(case)
        elif was_confirmed:
            mitigation.close_if_gone(case)
        elif case.verdict == Verdict.DISMISSED:
            close(case, CaseState.DISMISSED, Outcome.DISMISSED)

    def _decide_urls(self, urls: list[CaseUrl], verdict: Verdict) -> None:
        if not urls:
            return
        check_at = self.now if verdict == Verdict.CONFIRMED else None
        for url in urls:
            url.verdict = verdict
        rows = CaseUrl.objects.filter(pk__in=[url.pk for url in urls])
        rows.update(verdict=verdict, decided_at=self.now, check_at=check_at)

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
        for signal in self.signals:
            signal.save(update_fields=["verdict"])

    def _describe(self, was_confirmed: bool, together: str) -> str:
        is_confirmation = self.verdict == Verdict.CONFIRMED
        count = len(self.confirmed if is_confirmation else self.dismissed)
        if was_confirmed:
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


@transaction.atomic
def decide(
    case_ids: Collection[int],
    verdict: str,
    actor: str,
    note: str = "",
    abuse: str = "",
    origin: str = "",
    seen: Mapping[int, Seen] | None = None,
) -> list[Case]:
    """Confirms or dismisses what waits for a verdict in these cases, and returns the cases that changed.

    `seen` limits that, by case id, to what the analyst was shown. Each case keeps its origin unless one is given.
    """
    if verdict not in Verdict.values or abuse not in ("", *Abuse.values) or origin not in ("", *Origin.values):
        raise ValueError("a verdict is confirmed or dismissed, with a known kind of abuse and origin")
    locked = lock_cases(Case.objects.undecided(), case_ids)
    now = timezone.now()  # one for all, so that none of them counts as known before another
    prefetch_related_objects(locked, "urls", "signals")
    reports = defaultdict(list)
    for report in Report.objects.filter(domain__in=[case.domain_id for case in locked], verified_at=None):
        reports[report.domain_id].append(report)
    shown = seen or {}
    decisions = [_Decision(case, verdict, shown.get(case.pk, Seen()), reports[case.domain_id], now) for case in locked]
    decisions = [each for each in decisions if not each.is_outdated]
    together = f", one of {len(decisions)} decided together" if len(decisions) > 1 else ""
    for each in decisions:
        each.apply(actor, note, abuse, origin, together)
    case_reports.verify(report for each in decisions for report in each.covered_reports())
    cases = [each.case for each in decisions]
    _audit(actor, f"cases {verdict}", cases)
    return cases


def decide_domains(names: Collection[str], verdict: str, actor: str, note: str = "") -> list[Case]:
    """Decides the undecided cases of these domains."""
    case_ids = list(Case.objects.filter(domain__name__in=names).values_list("pk", flat=True))
    return decide(case_ids, verdict, actor, note)


def _reopen(case: Case) -> None:
    """Puts a current case before the analysts again, with the reports that its verdicts verified."""
    keys = {key_of(url) for url in case.urls.all()}
    verified = case.domain.reports.filter(verified_at__gte=case.opened_at)
    reports = [report.pk for report in verified if case_reports.url_key(case.domain, report.url) in keys]
    Report.objects.filter(pk__in=reports).update(verified_at=None)
    case.state = CaseState.OPEN
    case.needs_verdict = True
    case.closed_at = None


@transaction.atomic
def reverse(case_ids: Collection[int], actor: str, note: str = "") -> list[Case]:
    """Takes back all verdicts of these cases, and cancels whatever still waits to be sent about them."""
    cases = lock_cases(Case.objects.exclude(verdict=""), case_ids)
    CaseUrl.objects.filter(case__in=cases).update(verdict="", decided_at=None, check_at=None)
    CaseSignal.objects.filter(case__in=cases).update(verdict="")
    for case in cases:
        if case.ended_at:
            case.state = CaseState.LAPSED
        else:
            _reopen(case)
        case.verdict = case.abuse = case.decided_by = case.outcome = ""
        case.decided_at = case.confirmed_at = case.mitigated_at = None
        summarise(case, list(case.signals.all()), case.urls.all())
        case.save()
    case_reports.update_watching({case.domain_id for case in cases if not case.ended_at})
    for model in (Notice, Disclosure):
        waiting = model.objects.filter(case__in=cases, state=Delivery.QUEUED)
        waiting.update(state=Delivery.CANCELLED, trouble="The verdict was reversed.")
    add_event(cases, "Reversed the verdict.", actor=actor, note=note)
    for case in cases:
        follow_ups.verdict_reversed(case)
    _audit(actor, "verdicts reversed", cases)
    return cases
