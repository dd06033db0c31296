"""Opens cases from flags, reports and crawls, and ends them when a name changes hands."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from abuse import evidence, page_index
from abuse.evidence import PAGE_TRAIT, Sighting
from abuse.models import Case, CaseEvent, CaseTrait, EvidencePage, Fault, Report
from abuse.models.cases import RELATED, REPORTED, Origin, State
from classification.events import Judged
from classification.signals import abuse_signals
from core import bulk
from core.clock import is_ahead, is_later
from scans.limits import cutoffs
from scans.models import Domain
from scans.probes.contract import Document
from scans.probes.text import clean

# By problem: its share of the rank at a score of 1, and the days that the desk has to decide it.
_URGENCY = {
    "phishing": (70, 1),
    REPORTED: (60, 1),
    "fake_shop": (55, 3),
    "fast_flux": (50, 3),
    "lookalike": (35, 7),
}
_OTHER_URGENCY = (25, 7)
_YOUNG = timedelta(days=30)
_SAME_INCIDENT = timedelta(days=30)
_FLAGS = {f"abuse.{signal}": signal for signal in abuse_signals()}


def rank_of(case: Case, domain: Domain) -> int:
    """From 0 to 100: the harm and our certainty, and more for a reported, young or malicious name."""
    weight, _ = _URGENCY.get(case.problem, _OTHER_URGENCY)
    born = domain.redelegated_at or domain.registered_at or domain.new_at
    bonuses = (
        case.problem != REPORTED and domain.reported_at is not None,
        born is not None and timezone.now() - born < _YOUNG,
        case.origin == Origin.MALICIOUS,
    )
    return round(weight * (1 if case.score is None else case.score)) + 10 * sum(bonuses)


def _end(cases: QuerySet[Case], why: str) -> None:
    ids = list(cases.filter(ended_at=None).values_list("pk", flat=True))
    ended = Case.objects.filter(pk__in=ids)
    ended.undecided().update(state=State.LAPSED)
    ended.update(ended_at=timezone.now())
    CaseEvent.objects.bulk_create(CaseEvent(case_id=pk, what=why) for pk in ids)


def _describe(case: Case, sighting: Sighting) -> None:
    labels = sighting.labels
    if case.is_undecided and labels.get("abuse.origin") in Origin.values:
        case.origin = labels["abuse.origin"]
    if not case.url and (trail := evidence.trail_of(case, sighting)):
        case.url = trail.hops[0].url
    case.has_evidence = True


def _open(
    case: Case, why: str, sighting: Sighting | None, earlier: Case | None = None, actor: str = "", crawled: bool = False
) -> bool:
    """False when another process has just opened the same case."""
    if sighting:
        if not crawled:  # then the scan is only the background, and saw no abuse
            case.opened_at = min(case.opened_at, sighting.at)
        _describe(case, sighting)
    case.deadline = timezone.now() + timedelta(days=_URGENCY.get(case.problem, _OTHER_URGENCY)[1])
    case.rank = rank_of(case, case.domain)
    try:
        with transaction.atomic():
            if earlier:
                _end(Case.objects.filter(pk=earlier.pk), "A new case has taken its place.")
            case.save()
    except IntegrityError:
        return False
    CaseEvent.objects.create(case=case, actor=actor, what=why)
    if sighting:
        evidence.keep(case, sighting)
    return True


def _current_cases(domain_ids: Collection[int]) -> dict[int, dict[str, Case]]:
    """By domain id and problem. One that has expired, and waits for the purge, is ended here."""
    found: dict[int, dict[str, Case]] = defaultdict(dict)
    if cases := list(Case.objects.current().filter(domain_id__in=domain_ids)):
        cutoff = cutoffs()["web"]
        for case in cases:
            if case.opened_at < cutoff:
                _end(Case.objects.filter(pk=case.pk), "It has expired.")
            else:
                found[case.domain_id][case.problem] = case
    return found


def _is_new_page(case: Case, fingerprint: str | None) -> bool:
    """A page that could not be read is not a change."""
    known = case.traits.filter(kind=PAGE_TRAIT).values_list("value", flat=True)
    return fingerprint is not None and not any(page_index.same_page(fingerprint, each) for each in known)


def _why_again(case: Case, fingerprint: str | None) -> str:
    """Why a firing signal opens a new case despite this one. Empty when it does not."""
    if case.state == State.DISMISSED and _is_new_page(case, fingerprint):
        return "The page has changed since the last case was dismissed."
    if case.state == State.CONFIRMED and not case.firing and case.decided_at:
        long_ago = timezone.now() - case.decided_at > _SAME_INCIDENT
        return "It had stopped, and is back." if long_ago or _is_new_page(case, fingerprint) else ""
    return ""


def _follow_signal(signal: str, case: Case | None, sighting: Sighting) -> None:
    fired, score = sighting.labels.get(f"abuse.{signal}"), sighting.labels.get(f"abuse.{signal}_score")
    if fired is None or (case and is_later(case.opened_at, sighting.at)):
        return
    again = _why_again(case, sighting.labels.get(page_index.FINGERPRINT)) if fired and case else ""
    if fired and (again or not case):
        new = Case(domain=sighting.domain, problem=signal, score=score, firing=True)
        _open(new, f"Flagged by a scan. {again}".strip(), sighting, case)
    elif case and case.firing != fired:
        Case.objects.filter(pk=case.pk).update(firing=fired)
        if case.is_about_main_page or sighting.snapshot.trail_from(case.page_url):
            CaseEvent.objects.create(case=case, what=f"A scan {'flags it again' if fired else 'no longer flags it'}.")


def _follow_report(case: Case, sighting: Sighting) -> None:
    reported_again = case.state == State.DISMISSED and sighting.domain.reported_at is not None
    if reported_again and _is_new_page(case, sighting.labels.get(page_index.FINGERPRINT)):
        why = "Reported again, and the page has changed since the last case was dismissed."
        _open(Case(domain=sighting.domain, problem=REPORTED), why, sighting, case)
    elif case.is_undecided and (ends := {trail.hops[-1].url for trail in sighting.snapshot.reported}):
        for document in sighting.pages:
            if document.url in ends:
                _add_page(case, evidence.page_row(case, EvidencePage.Source.REPORT, document, sighting.at))


def _describe_again(case: Case, sighting: Sighting) -> None:
    _describe(case, sighting)
    case.rank = rank_of(case, sighting.domain)
    case.save(update_fields=["origin", "url", "rank"])


def _follow_case(case: Case, sighting: Sighting) -> None:
    if "web" not in sighting.facts or is_later(case.opened_at, sighting.at):
        return
    if not case.has_evidence:
        if Case.objects.filter(pk=case.pk, has_evidence=False).update(has_evidence=True):
            _describe_again(case, sighting)
            evidence.keep(case, sighting)
            CaseEvent.objects.create(case=case, what="A scan brought the evidence.")
        return
    if evidence.complete(case, sighting):
        _describe_again(case, sighting)
    if case.problem == REPORTED:
        _follow_report(case, sighting)


def _bring_to_present(case: Case, sighting: Sighting) -> None:
    """A case that was opened while the clock was ahead would never become overdue."""
    if is_ahead(case.opened_at) and not is_ahead(sighting.at):
        case.deadline = max(sighting.at, case.deadline - (case.opened_at - sighting.at))
        case.opened_at = sighting.at
        case.save(update_fields=["opened_at", "deadline"])
        CaseEvent.objects.create(case=case, what="It was opened while the clock was ahead, and now counts from here.")


def on_judged(judged: Sequence[Judged]) -> None:
    """For domains with no flag and no case this is one read, and one write if any page has changed."""
    page_index.note_pages(judged)
    cases = _current_cases([each.domain.pk for each in judged])
    for each in judged:
        own = cases.get(each.domain.pk, {})
        if not own and not any(map(each.after.labels.get, _FLAGS)):
            continue
        if each.domain.redelegated_at and is_later(each.domain.redelegated_at, each.at):
            continue  # this scan saw the previous holder's site
        sighting = Sighting(each.domain, each.at, each.facts, each.after, each.pages)
        for case in own.values():
            case.domain = each.domain
            _bring_to_present(case, sighting)
            _follow_case(case, sighting)
        for signal in abuse_signals():
            _follow_signal(signal, own.get(signal), sighting)


def on_reported(reports: Sequence[Report], **_: Any) -> None:
    for chunk in bulk.chunks(reports, 500):
        domains = Domain.objects.in_bulk({report.domain_id for report in chunk})
        cases = _current_cases(domains.keys())
        verified = set(Report.objects.filter(domain__in=domains).exclude(verified_at=None).values_list("domain", "url"))
        for report in chunk:
            own, what = cases[report.domain_id], f"Reported by {clean(report.source)}."
            case = own.get(REPORTED)
            if case and (case.is_undecided or (report.domain_id, report.url) in verified):
                stands = "" if case.is_undecided else " The verdict covers this page, and stands."
                CaseEvent.objects.create(case=case, what=what + stands)
                continue
            new = Case(domain=domains[report.domain_id], problem=REPORTED, url=report.url, opened_at=report.reported_at)
            if _open(new, what, None, case):
                own[REPORTED] = new
            for other in own.values():
                if other is not new and other.is_undecided:
                    Case.objects.filter(pk=other.pk).update(rank=max(other.rank, rank_of(other, new.domain)))


def on_registered_again(domain_ids: Sequence[int], **_: Any) -> None:
    for chunk in bulk.chunks(domain_ids, 5000):
        _end(Case.objects.filter(domain_id__in=chunk), "The name has a new holder.")
        Fault.objects.filter(domain_id__in=chunk, ended_at=None).update(ended_at=timezone.now())
        page_index.forget(chunk)


def _add_page(case: Case, page: EvidencePage) -> bool:
    held = [each.url for each in evidence.pages_of(case)]
    if page.url in held or len(held) >= evidence.MAX_PAGES:
        return False
    page.save()
    return True


def _crawled_case(domain: Domain, signal: str, score: float | None, url: str) -> Case:
    case = Case(domain=domain, problem=signal, score=score, url=clean(url))
    parts, is_deep = urlsplit(case.url), not case.is_about_main_page
    case.url, case.url_in_evidence = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/", is_deep
    return case


@transaction.atomic
def add_page_evidence(domain: Domain, document: Document, labels: Mapping[str, Any]) -> list[Case]:
    """A crawled page joins the case of each signal that its labels fire, and opens it if need be. Gives those cases."""
    fired = [signal for label, signal in _FLAGS.items() if labels.get(label)]
    own = _current_cases([domain.pk])[domain.pk] if fired else {}
    fingerprint, joined = labels.get(page_index.FINGERPRINT), []
    for signal in fired:
        case, score = own.get(signal), labels.get(f"abuse.{signal}_score")
        if case and case.state == State.DISMISSED and not _is_new_page(case, fingerprint):
            continue
        if not case or case.state == State.DISMISSED:
            earlier, case = case, _crawled_case(domain, signal, score, document.url)
            last_scan = evidence.present([domain]).get(domain.pk)
            if not _open(case, "Flagged by a whole-site crawl.", last_scan, earlier, crawled=True):
                case = Case.objects.current().get(domain=domain, problem=signal)
        page = evidence.page_row(case, EvidencePage.Source.CRAWL, document, timezone.now())
        page.score, page.reasons = score, evidence.sentences(labels.get(f"abuse.{signal}_reasons"))
        if case.page_url or not case.url_in_evidence:
            _add_page(case, page)
        else:  # the case takes its URL from this row, even if the scan saw the page too
            page.save()
        if fingerprint and _is_new_page(case, fingerprint):
            CaseTrait.objects.create(case=case, domain=domain, kind=PAGE_TRAIT, value=fingerprint)
        if case.is_undecided and (score or 0) > (case.score or 0):
            case.score = score
            case.rank = rank_of(case, domain)
            case.save(update_fields=["score", "rank"])
        joined.append(case)
    return joined


def cases_to_decide(domain_ids: Collection[int], like: Case, actor: str) -> list[Case]:
    """The undecided cases of these domains. A domain that has no case at all gets one, from its latest scan."""
    own = _current_cases(domain_ids)
    found = [case for cases in own.values() for case in cases.values() if case.is_undecided]
    domains = list(Domain.objects.filter(pk__in=set(domain_ids) - set(own)))
    sightings = evidence.present(domains)
    for domain in domains:
        case = Case(domain=domain, problem=RELATED)
        if _open(case, f"Opened as related to case {like.pk}.", sightings.get(domain.pk), actor=actor):
            found.append(case)
    return found
