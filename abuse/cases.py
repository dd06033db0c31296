"""The ways into a case: a scan, a report, a crawled page, a rule, and another case. A new holder ends it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from abuse import case_reports, domain_cases, evidence, page_index, sightings
from abuse.case_scans import ScanUpdate
from abuse.domain_cases import MAIN_PAGE, DomainCases
from abuse.domain_scans import DomainScan, latest_scans
from abuse.lifecycle import end_cases, lock_domains
from abuse.models import Case, CaseUrl, Fault, Report
from abuse.models.case_items import UrlState
from abuse.models.cases import Origin, Outcome, Source, Verdict, signal_title
from abuse.sightings import Hit, Sighting
from classification.judged import Judged
from classification.policy import current_policy
from classification.signals import RELATED, abuse_signals
from core import bulk
from core.clock import is_later
from scans.models import Domain
from scans.probes.contract import Document
from scans.probes.text import clean

MAX_CRAWLED = 50  # URLs that wait for a verdict in one case


def on_judged(judged: Sequence[Judged]) -> None:
    """Opens and updates cases from a batch of classified scans. Their domains are locked.

    Domains with no flag and no case cost one read together, and one write if any of their pages has changed.
    """
    page_index.update(judged)
    signals = abuse_signals().values()
    loaded = domain_cases.load(each.domain for each in judged)
    policy = None
    for each in judged:
        domain = each.domain
        cases = loaded[domain.pk]
        if not cases.case and not any(each.after.labels.get(signal.label) for signal in signals):
            continue
        if domain.redelegated_at and is_later(domain.redelegated_at, each.at):
            continue  # this scan may have seen the previous holder's site
        policy = policy or current_policy()
        ScanUpdate(cases, DomainScan(domain, each.at, each.facts, each.after, each.pages), policy).apply()


def add_reports(reports: Sequence[Report], source: str = Source.PERSON) -> None:
    """Adds each saved report to its domain's case, which it opens if needed. The domains are locked."""
    for chunk in bulk.chunks(reports, 500):
        loaded = domain_cases.load(Domain.objects.filter(pk__in={report.domain_id for report in chunk}))
        earlier = Report.objects.filter(domain__in=loaded).exclude(verified_at=None)
        verified = set(earlier.values_list("domain", "url", "source"))
        for report in chunk:
            is_repeated = (report.domain_id, report.url, report.source) in verified
            case_reports.add_report(loaded[report.domain_id], report, source, is_repeated)
        for cases in loaded.values():
            cases.save()


def _lock_and_load(domain: Domain) -> DomainCases:
    return domain_cases.load(lock_domains([domain.pk]) or [domain])[domain.pk]


def _save_with_latest_scan(cases: DomainCases, scan: DomainScan | None = None) -> None:
    """Saves a case that no scan opened. A new one shows the domain's last scan as background."""
    case = cases.live_case
    if case and cases.is_new and (scan := scan or latest_scans([cases.domain]).get(case.domain_id)):
        evidence.store(case, scan)
        if scan.labels.get("abuse.origin") in Origin.values:
            case.origin = scan.labels["abuse.origin"]
    cases.save()


def _add_found_page(cases: DomainCases, found: Sighting, reason: str, quotes: Sequence[str] = ()) -> bool:
    """Adds a page that we came upon ourselves. Returns False if a dismissal covers it."""
    key = case_reports.url_key(cases.domain, found.url)
    is_front_page = key.partition("://")[2] in (f"{cases.domain.name}/", f"www.{cases.domain.name}/")
    key = MAIN_PAGE if is_front_page else key
    known = cases.urls.get(key)
    if known and known.verdict != Verdict.DISMISSED and cases.is_in_live_case(known):
        if found.differs_from(known) or known.state == UrlState.UNCHECKED:
            cases.take_page(known, found, quotes)
        return True
    is_dismissed = known and known.verdict == Verdict.DISMISSED and not found.differs_from(known)
    if not quotes and (is_dismissed or cases.is_dismissed_elsewhere(found)):
        return False
    waiting = [url for url in cases.urls.values() if not url.verdict and url.source == CaseUrl.Source.CRAWL]
    if len(waiting) < MAX_CRAWLED or not cases.live_case:
        if not waiting or not cases.live_case:
            cases.open(reason, found.at)
        source = CaseUrl.Source.SCAN if key == MAIN_PAGE else CaseUrl.Source.CRAWL
        cases.take_page(cases.add_url(key or found.url, known.source if known else source), found, quotes)
    return True


@transaction.atomic
def add_page_evidence(domain: Domain, document: Document, labels: Mapping[str, Any]) -> list[Case]:
    """Adds a crawled page on which a signal fires to the domain's case, opening it if needed.

    Returns that case, or nothing if no signal fires or the page has been dismissed.
    """
    if not (hits := sightings.page_hits(labels)):
        return []
    cases = _lock_and_load(domain)
    found = sightings.of_document(document, timezone.now(), hits)
    if not _add_found_page(cases, found, "Flagged by a whole-site crawl."):
        return []
    _save_with_latest_scan(cases)
    return [cases.case] if cases.case else []


@transaction.atomic
def raise_signal(
    domain: Domain,
    name: str,
    *,
    detail: str = "",
    reasons: Sequence[str] = (),
    score: float | None = None,
    abuse: str = "",
    page: Document | None = None,
    quotes: Sequence[str] = (),
    actor: str = "",
) -> Case | None:
    """Raises a signal on the domain's case, opening one if needed. Returns None if a verdict covers the signal.

    It needs no scan, and is safe to repeat. `detail` tells apart signals of one name, such as rules. `reasons` must
    not quote a page. `page` is kept as evidence, with `quotes` as its reasons, and its URL joins the case.
    """
    cases = _lock_and_load(domain)
    detail = clean(detail, 200)
    known = cases.signals.get((name, detail))
    found = sightings.of_document(page, timezone.now(), {}) if page else None
    is_known_page = not found or not found.fingerprint or any(map(found.shows, cases.urls.values()))
    if known and is_known_page:
        return cases.live_case if cases.is_in_live_case(known) and known.verdict != Verdict.DISMISSED else None
    reason = f"{signal_title(name)}: {detail}." if detail else f"{signal_title(name)}."
    cases.open(reason, timezone.now(), actor=actor)
    cases.add_signal(name, Hit(score, reasons), detail, abuse)
    if found:
        _add_found_page(cases, found, "Its page was added.", quotes or [reason])
    _save_with_latest_scan(cases)
    return cases.case


def cases_to_decide(domain_ids: Collection[int], related_to: Case, actor: str) -> list[Case]:
    """Returns the undecided cases of these domains. A domain with no case at all gets one, from its latest scan."""
    loaded = domain_cases.load(lock_domains(domain_ids))
    without_case = [cases for cases in loaded.values() if not cases.case]
    scans = latest_scans([cases.domain for cases in without_case])
    for cases in without_case:
        cases.open(f"Opened as related to case {related_to.pk}.", timezone.now(), Source.PERSON, actor)
        cases.add_signal(RELATED, Hit(None, ()))
        scan = scans.get(cases.domain.pk)
        main = scan.snapshot.main if scan else None
        url = cases.add_url(main.start_url if main else f"http://{cases.domain.name}/", CaseUrl.Source.SCAN)
        if scan and scan.pages:
            cases.take_page(url, sightings.of_document(scan.pages[0], scan.at, {}))
        _save_with_latest_scan(cases, scan)
    return [cases.case for cases in loaded.values() if cases.case and cases.case.needs_verdict]


def on_registered_again(domain_ids: Sequence[int], **_: Any) -> None:
    """Ends the cases and faults of names that have a new holder."""
    for chunk in bulk.chunks(domain_ids, 5000):
        cases = Case.objects.filter(domain_id__in=chunk)
        end_cases(cases.current(), Outcome.NEW_HOLDER, "The name has a new holder.")
        cases.update(former_holder=True)
        CaseUrl.objects.filter(case__in=cases).update(check_at=None)
        Fault.objects.filter(domain_id__in=chunk, ended_at=None).update(ended_at=timezone.now())
        page_index.remove(chunk)
