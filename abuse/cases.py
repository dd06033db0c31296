"""Decides which cases a scan, a report or a crawled page opens or updates, and which a new holder ends."""

from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from django.utils import timezone

from abuse import evidence, page_index
from abuse.domain_scans import DomainScan, latest_scans
from abuse.history import add_event
from abuse.lifecycle import current_cases, end_cases, open_case, update_from_scan
from abuse.models import Case, EvidencePage, Fault, Report
from abuse.models.cases import CaseState
from abuse.page_index import FINGERPRINT
from abuse.ranking import rank_of
from classification.judged import Judged
from classification.signals import RELATED, REPORTED, AbuseSignal, abuse_signals
from core import bulk
from core.clock import is_ahead, is_later
from scans.models import Domain
from scans.probes.contract import Document
from scans.probes.text import clean

_SAME_INCIDENT = timedelta(days=30)


def on_judged(judged: Sequence[Judged]) -> None:
    """Opens and updates cases from a batch of classified scans.

    Domains with no flag and no case cost one read together, and one write if any of their pages has changed.
    """
    page_index.update(judged)
    signals = abuse_signals().values()
    cases_by_domain = current_cases([each.domain.pk for each in judged])
    for each in judged:
        domain = each.domain
        cases = cases_by_domain.get(domain.pk, {})
        if not cases and not any(each.after.labels.get(signal.label) for signal in signals):
            continue
        if domain.redelegated_at and is_later(domain.redelegated_at, each.at):
            continue  # this scan saw the previous holder's site
        scan = DomainScan(domain, each.at, each.facts, each.after, each.pages)
        for case in cases.values():
            case.domain = domain
            _correct_future_dates(case, scan)
            _update_evidence(case, scan)
        for signal in signals:
            _apply_signal(signal, cases.get(signal.name), scan)


def _correct_future_dates(case: Case, scan: DomainScan) -> None:
    """Moves a case that was opened while the clock was ahead to the present, so that it can become overdue."""
    if is_ahead(case.opened_at) and not is_ahead(scan.at):
        clock_error = case.opened_at - scan.at
        case.deadline = max(scan.at, case.deadline - clock_error)
        case.opened_at = scan.at
        case.save(update_fields=["opened_at", "deadline"])
        add_event([case], "It was opened while the clock was ahead. Its dates have been corrected.")


def _update_evidence(case: Case, scan: DomainScan) -> None:
    if "web" not in scan.facts or is_later(case.opened_at, scan.at):
        return
    if not case.has_evidence:
        claimed = Case.objects.filter(pk=case.pk, has_evidence=False).update(has_evidence=True)
        if claimed:
            update_from_scan(case, scan)
            evidence.store(case, scan)
            add_event([case], "A scan added the evidence.")
        return
    if evidence.complete(case, scan):
        update_from_scan(case, scan)
    if case.problem == REPORTED:
        _update_reported_case(case, scan)


def _update_reported_case(case: Case, scan: DomainScan) -> None:
    is_reported_again = case.state == CaseState.DISMISSED and scan.domain.reported_at is not None
    if is_reported_again and evidence.is_new_page(case, scan.labels.get(FINGERPRINT)):
        reason = "Reported again, and the page has changed since the last case was dismissed."
        open_case(Case(domain=scan.domain, problem=REPORTED), reason, scan=scan, replaces=case)
    elif case.is_undecided and scan.snapshot.reported:
        final_urls = {chain.final_url for chain in scan.snapshot.reported}
        for document in scan.pages:
            if document.url in final_urls:
                page = evidence.new_page(case, EvidencePage.Source.REPORT, document, scan.at)
                evidence.add_page(case, page)


def _apply_signal(signal: AbuseSignal, case: Case | None, scan: DomainScan) -> None:
    """Opens a case if the signal fires for a new incident, and otherwise notes whether it still fires."""
    fired = scan.labels.get(signal.label)
    if fired is None or (case and is_later(case.opened_at, scan.at)):
        return
    why_new = _why_new_incident(case, scan.labels.get(FINGERPRINT)) if fired and case else ""
    if fired and (why_new or not case):
        score = scan.labels.get(signal.score_label)
        new_case = Case(domain=scan.domain, problem=signal.name, score=score, firing=True)
        open_case(new_case, f"Flagged by a scan. {why_new}".strip(), scan=scan, replaces=case)
    elif case and case.firing != fired:
        Case.objects.filter(pk=case.pk).update(firing=fired)
        if case.is_about_main_page or scan.snapshot.chain_from(case.page_url):
            add_event([case], "A scan flags it again." if fired else "A scan no longer flags it.")


def _why_new_incident(case: Case, fingerprint: str | None) -> str:
    """Says why a firing signal needs a new case in place of this one. Returns "" if it does not."""
    if case.state == CaseState.DISMISSED and evidence.is_new_page(case, fingerprint):
        return "The page has changed since the last case was dismissed."
    if case.state == CaseState.CONFIRMED and not case.firing and case.decided_at:
        is_long_ago = timezone.now() - case.decided_at > _SAME_INCIDENT
        if is_long_ago or evidence.is_new_page(case, fingerprint):
            return "The abuse had stopped, and has returned."
    return ""


def add_reports(reports: Sequence[Report]) -> None:
    """Adds each saved report to its domain's "reported" case, which it opens if needed."""
    for chunk in bulk.chunks(reports, 500):
        domains = Domain.objects.in_bulk({report.domain_id for report in chunk})
        cases_by_domain = current_cases(domains.keys())
        verified_reports = Report.objects.filter(domain__in=domains).exclude(verified_at=None)
        verified = set(verified_reports.values_list("domain", "url"))
        for report in chunk:
            is_verified = (report.domain_id, report.url) in verified
            _add_report(report, domains[report.domain_id], cases_by_domain[report.domain_id], is_verified)


def _add_report(report: Report, domain: Domain, cases: dict[str, Case], is_verified: bool) -> None:
    event = f"Reported by {clean(report.source)}."
    case = cases.get(REPORTED)
    if case and case.is_undecided:
        add_event([case], event)
        return
    if case and is_verified:
        add_event([case], f"{event} The verdict covers this page, and stands.")
        return
    new_case = Case(domain=domain, problem=REPORTED, url=report.url, opened_at=report.reported_at)
    if open_case(new_case, event, replaces=case):
        cases[REPORTED] = new_case
    for other in cases.values():
        if other is not new_case and other.is_undecided:
            rank = max(other.rank, rank_of(other, domain))
            Case.objects.filter(pk=other.pk).update(rank=rank)


@transaction.atomic
def add_page_evidence(domain: Domain, document: Document, labels: Mapping[str, Any]) -> list[Case]:
    """Adds a crawled page to the case of each signal that its labels fire, opening it if needed. Returns the cases."""
    fired = [signal for signal in abuse_signals().values() if labels.get(signal.label)]
    if not fired:
        return []
    cases = current_cases([domain.pk])[domain.pk]
    fingerprint = labels.get(FINGERPRINT)
    joined = []
    for signal in fired:
        case = cases.get(signal.name)
        score = labels.get(signal.score_label)
        if case and case.state == CaseState.DISMISSED and not evidence.is_new_page(case, fingerprint):
            continue
        if not case or case.state == CaseState.DISMISSED:
            case = _open_crawled_case(Case(domain=domain, problem=signal.name, score=score), document.url, case)
        evidence.add_crawled_page(case, document, score, labels.get(signal.reasons_label), fingerprint)
        if case.is_undecided and (score or 0) > (case.score or 0):
            case.score = score
            case.rank = rank_of(case, domain)
            case.save(update_fields=["score", "rank"])
        joined.append(case)
    return joined


def _open_crawled_case(case: Case, url: str, replaces: Case | None) -> Case:
    """Opens the case for a crawled URL. Returns it, or the same one that another process has just opened."""
    case.url = clean(url)
    case.url_in_evidence = not case.is_about_main_page
    # The path of a crawled page is content, which expires sooner than the case.
    parts = urlsplit(case.url)
    host = parts.netloc.rpartition("@")[2]
    case.url = f"{parts.scheme}://{host}/"
    scan = latest_scans([case.domain]).get(case.domain_id)
    if open_case(case, "Flagged by a whole-site crawl.", scan=scan, replaces=replaces, found_by_crawl=True):
        return case
    return Case.objects.current().get(domain=case.domain, problem=case.problem)


def cases_to_decide(domain_ids: Collection[int], related_to: Case, actor: str) -> list[Case]:
    """Returns the undecided cases of these domains. A domain with no case at all gets one, from its latest scan."""
    cases_by_domain = current_cases(domain_ids)
    undecided = [case for cases in cases_by_domain.values() for case in cases.values() if case.is_undecided]
    without_case = list(Domain.objects.filter(pk__in=set(domain_ids) - set(cases_by_domain)))
    scans = latest_scans(without_case)
    for domain in without_case:
        case = Case(domain=domain, problem=RELATED)
        if open_case(case, f"Opened as related to case {related_to.pk}.", scan=scans.get(domain.pk), actor=actor):
            undecided.append(case)
    return undecided


def on_registered_again(domain_ids: Sequence[int], **_: Any) -> None:
    """Ends the cases and faults of names that have a new holder."""
    for chunk in bulk.chunks(domain_ids, 5000):
        end_cases(Case.objects.filter(domain_id__in=chunk), "The name has a new holder.")
        Fault.objects.filter(domain_id__in=chunk, ended_at=None).update(ended_at=timezone.now())
        page_index.remove(chunk)
