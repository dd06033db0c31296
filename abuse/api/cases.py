from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any, Literal

from django.http import Http404, HttpRequest
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from abuse import case_details, case_records, verdicts
from abuse.decision import Seen
from abuse.lifecycle import find_case
from abuse.models import Case
from abuse.models.cases import Abuse, Origin, Verdict
from scans.access.api import Needs, Page, Paging, actor, domain_or_404, inline
from scans.probes.text import clean

router = Router(tags=["cases"])
READ = Needs("cases", "abuse.view_case")

State = Literal["open", "confirmed", "closed"]


class CaseOut(Schema):
    id: int
    domain: str
    state: State
    verdict: Literal["confirmed", "dismissed"] | None
    urls: list[str]
    mitigated_at: datetime | None
    needs_verdict: bool = Field(description="It is open, or has got a new URL since it was confirmed.")
    signals: list[str]
    abuse: str | None
    origin: str
    source: str
    outcome: str | None
    opened_at: datetime
    decided_at: datetime | None


class CaseUrlOut(Schema):
    id: int
    url: str
    verdict: str = Field(description="`confirmed`, `dismissed`, or empty.")
    state: str = Field(description="`unchecked`, `up`, `gone`, or `unknown` if the last check could not tell.")
    obstacle: str = Field(description="Why the last check did not show what a visitor gets, or empty.")
    signals: list[str]
    score: float | None
    checked_at: datetime | None
    gone_at: datetime | None


class DownloadOut(Schema):
    url: str
    type: str = Field(description="What its first bytes show, such as `Windows program`.")
    size: int | None = Field(description="In bytes.")
    sha256: str | None = Field(description="Null if the scan reached its limit before the file ended.")


class CaseReportOut(Schema):
    source: str
    url: str
    note: str
    reported_at: datetime
    verified_at: datetime | None


class CaseEventOut(Schema):
    at: datetime
    actor: str
    what: str
    note: str


class SeenOfCase(Schema):
    revision: int
    last_url: int
    last_report: int


class CaseInFull(CaseOut):
    pages: list[CaseUrlOut] = Field(description="Up to 200 URLs that need a verdict, and 200 others.")
    downloads: list[DownloadOut] = Field(description="The files that its URLs gave, which are never handed out.")
    reasons: list[str]
    reports: list[CaseReportOut] = Field(description="The domain's latest 200.")
    history: list[CaseEventOut] = Field(description="The latest 200 lines.")
    seen: SeenOfCase = Field(description="Send this back with a verdict.")


class VerdictIn(Schema):
    verdict: Annotated[Verdict, inline(Verdict)]
    seen: SeenOfCase = Field(description="From reading the case. What has arrived or changed since gets no verdict.")
    pages: list[int] | None = Field(None, min_length=1, description="The ids to confirm. By default, the flagged ones.")
    abuse: Annotated[Abuse, inline(Abuse)] | None = None
    origin: Annotated[Origin, inline(Origin)] | None = None
    note: str = Field("", max_length=10_000)


class CaseFilters(Paging):
    domain: str | None = None
    state: State | None = None
    needs_verdict: bool | None = None


def _case_or_404(number: int) -> Case:
    if not (case := find_case(number)):
        raise Http404
    return case


def _in_full(case: Case) -> dict[str, Any]:
    details = case_details.load(case)
    return case_records.record(case) | {
        "pages": [each.row for each in details.urls],
        "downloads": [{"url": page.url, **page.download} for page in details.pages if page.download],
        "reasons": details.reasons,
        "reports": details.reports,
        "history": list(case.events.order_by("-at", "-pk")[: case_details.MAX_LISTED]),
        "seen": asdict(details.seen),
    }


@router.get("/cases", response=Page[CaseOut], auth=READ)
def list_cases(request: HttpRequest, filters: Query[CaseFilters]) -> dict[str, Any]:
    """All cases, closed ones too, the oldest first."""
    cases = case_records.all_cases()
    if filters.domain is not None:
        cases = cases.filter(domain=domain_or_404(filters.domain))
    if filters.state:
        cases = cases.filter(state__in=case_records.STATES[filters.state])
    if filters.needs_verdict is not None:
        cases = cases.filter(needs_verdict=filters.needs_verdict)
    page, cursor = filters.cut(cases)
    return {"items": [case_records.record(case) for case in page], "next": cursor}


@router.get("/cases/{int:id}", response=CaseInFull, auth=READ)
def read_case(request: HttpRequest, id: int) -> dict[str, Any]:
    return _in_full(_case_or_404(id))


@router.post(
    "/cases/{int:id}/verdict", response=CaseInFull, auth=Needs("verdicts", "abuse.view_case", "abuse.change_case")
)
def give_verdict(request: HttpRequest, id: int, given: VerdictIn) -> dict[str, Any]:
    """Confirms or dismisses what you have read of a case. Pages that were shown and not confirmed are dismissed."""
    case = _case_or_404(id)
    if given.pages and not set(given.pages) <= set(case.urls.values_list("pk", flat=True)):
        raise HttpError(400, "`pages` holds an id that is not one of this case's pages.")
    seen = Seen(given.seen.revision, given.seen.last_url, given.seen.last_report, given.pages)
    note = clean(given.note, 10_000)
    abuse, origin = given.abuse or "", given.origin or ""
    if not verdicts.decide([case.pk], given.verdict, actor(request), note, abuse, origin, {case.pk: seen}):
        raise HttpError(409, "The case has been decided, or has changed since it was read. Read it again.")
    return _in_full(_case_or_404(id))
