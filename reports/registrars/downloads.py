"""A registrar's lists as CSV."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from abuse import models as abuse
from core.bulk import chunks
from core.csv_export import CHUNK, csv_download
from reports.registrars.cases import describe
from reports.registrars.domains import DomainResults, Fault
from reports.registrars.indicators import INDICATORS
from scans.models import Domain

_FAULT_COLUMNS = {
    "Domain": "domain",
    "Severity": "severity",
    "Code": "code",
    "Fault": "title",
    "What is wrong": "problem",
    "What to do": "advice",
    "Seen": "seen_at",
    "Being checked again": "unconfirmed",
}


def faults_csv(request: HttpRequest, faults: Iterable[Fault]) -> HttpResponse:
    rows = ([getattr(fault, name) for name in _FAULT_COLUMNS.values()] for fault in faults)
    return csv_download(request, abuse.Fault._meta, list(_FAULT_COLUMNS), rows)


def _domain_row(results: DomainResults) -> list[Any]:
    counts = [results.errors, results.warnings] if results.scanned_at else [None, None]
    values = [results.labels.get(each.label) for each in INDICATORS]
    return [results.domain, results.scanned_at, *counts, *values, [test.name for test in results.failed_tests]]


def domains_csv(request: HttpRequest, domains: Iterable[DomainResults]) -> HttpResponse:
    headings = ["Domain", "Scanned", "Errors", "Warnings", *(each.title for each in INDICATORS), "Tests failed"]
    return csv_download(request, Domain._meta, headings, map(_domain_row, domains))


def _case_rows(cases: QuerySet[abuse.Case]) -> Iterator[list[Any]]:
    for chunk in chunks(cases.iterator(CHUNK), CHUNK):
        for case in describe(chunk):
            shared = [case.id, case.domain, case.abuse, case.state, case.outcome, case.confirmed_at, case.closed_at]
            for url in [[each.defanged, each.state] for each in case.urls] or [["", ""]]:
                yield [*shared, *url]


def cases_csv(request: HttpRequest, cases: QuerySet[abuse.Case]) -> HttpResponse:
    headings = ["Case", "Domain", "Abuse", "State", "Outcome", "Confirmed", "Closed", "URL", "State of the URL"]
    return csv_download(request, abuse.Case._meta, headings, _case_rows(cases))
