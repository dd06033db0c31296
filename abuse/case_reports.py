"""Adds a report to its domain's case, and verifies the reports that a verdict covers."""

from collections.abc import Collection, Iterable

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from abuse.case_urls import as_fetched
from abuse.domain_cases import MAIN_PAGE, DomainCases, key_of
from abuse.history import add_event
from abuse.models import CaseUrl, Report
from abuse.models.cases import Verdict
from abuse.sightings import Hit
from abuse.suspicious.threats import abuse_of
from classification.signals import REPORTED
from scans.models import Domain
from scans.probes.text import clean
from schedules.due_times import reschedule


def url_key(domain: Domain, reported_url: str) -> str:
    """Returns the key of a report's URL among the domain's URLs. A bare name stands for the main page."""
    url = as_fetched(reported_url) if reported_url else MAIN_PAGE
    return MAIN_PAGE if url == f"http://{domain.name}/" else url


def is_about(report: Report, url: CaseUrl, domain: Domain) -> bool:
    return url_key(domain, report.url) == key_of(url)


def add_report(cases: DomainCases, report: Report, source: str, is_repeated: bool) -> None:
    """Puts a report before an analyst, or has its page compared with the one that has a verdict.

    `is_repeated` says that the same source reported this URL before its verdict.
    """
    key = url_key(cases.domain, report.url)
    known = cases.urls.get(key)
    event = f"Reported by {clean(report.source)}."
    is_judged = known and (known.verdict == Verdict.CONFIRMED or (known.verdict and is_repeated))
    if known and is_judged:
        assert cases.case
        add_event([cases.case], f"{event} The page has a verdict, and is checked for changes.")
        CaseUrl.objects.filter(pk=known.pk).update(check_at=timezone.now())
        return
    cases.open(event, report.reported_at, source)
    add_reported_signal(cases, report)
    if known and not known.verdict:
        CaseUrl.objects.filter(pk=known.pk).update(check_at=timezone.now())
    elif key == MAIN_PAGE:
        cases.add_url(f"http://{cases.domain.name}/", CaseUrl.Source.SCAN)
    else:
        cases.add_url(key, CaseUrl.Source.REPORT, check_at=timezone.now())


def add_reported_signal(cases: DomainCases, report: Report) -> None:
    cases.add_signal(REPORTED, Hit(None, ()), detail=clean(report.source, 200), abuse=abuse_of(report.threat))


def verify(reports: Iterable[Report]) -> None:
    """Marks reports as dealt with. A domain is watched daily until its last one is."""
    if verified := list(reports):
        Report.objects.filter(pk__in=[report.pk for report in verified]).update(verified_at=timezone.now())
        update_watching({report.domain_id for report in verified})


def update_watching(domain_ids: Collection[int]) -> None:
    unverified = Report.objects.filter(domain=OuterRef("pk"), verified_at=None).order_by("-reported_at")
    Domain.objects.filter(pk__in=domain_ids).update(reported_at=Subquery(unverified.values("reported_at")[:1]))
    reschedule(domain_ids)
