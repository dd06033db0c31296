"""Carries what a page showed of each case through its form to the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.core.exceptions import BadRequest
from django.db.models import Max
from django.http import HttpRequest

from abuse.admin import desk
from abuse.case_urls import without_expired_paths
from abuse.decision import Seen, usual_picks
from abuse.models import Case, CaseUrl, Report

_URLS_IN_A_LIST = 10  # of each case


def encode(case: Case, seen: Seen) -> str:
    return f"{case.pk},{seen.revision},{seen.last_url},{seen.last_report}"


def from_form(request: HttpRequest) -> dict[int, Seen]:
    """Reads the fields `seen`, by case id, and `urls` if the form has tick boxes for them."""
    found = {}
    for value in " ".join(request.POST.getlist("seen")).split():
        numbers = desk.parse_ids([value])
        if len(numbers) != 4:
            raise BadRequest("expected four numbers in `seen`")
        case_id, revision, last_url, last_report = numbers
        found[case_id] = Seen(revision, last_url, last_report)
    if "has_ticks" in request.POST:
        picked = desk.parse_ids(request.POST.getlist("urls"))
        return {case_id: replace(seen, picked=picked) for case_id, seen in found.items()}
    return found


@dataclass(frozen=True, slots=True)
class ListedCase:
    """A case in a list of those to decide together."""

    case: Case
    urls: list[CaseUrl]
    picks: list[CaseUrl]
    seen: str


def list_cases(cases: Sequence[Case]) -> dict[int, ListedCase]:
    """Loads the first URLs that wait for a verdict in each case, by case id."""
    reports = Report.objects.filter(domain__in=[case.domain_id for case in cases])
    last_reports = dict(reports.values_list("domain").annotate(Max("pk")).order_by())
    waiting: dict[int, list[CaseUrl]] = {case.pk: [] for case in cases}
    for url in without_expired_paths(CaseUrl.objects.filter(case__in=cases, verdict="").order_by("pk")):
        waiting[url.case_id].append(url)
    listed = {}
    for case in cases:
        urls = waiting[case.pk][:_URLS_IN_A_LIST]
        seen = Seen(case.revision, urls[-1].pk if urls else 0, last_reports.get(case.domain_id, 0))
        listed[case.pk] = ListedCase(case, urls, usual_picks(urls), encode(case, seen))
    return listed
