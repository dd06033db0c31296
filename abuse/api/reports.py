import json
from datetime import datetime
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Body, Field, Query, Router, Schema, Status
from ninja.errors import HttpError
from pydantic import BaseModel

from abuse.models import ReportList
from abuse.suspicious.background import store_list
from abuse.suspicious.reporting import UNREADABLE, ReportingResult, match_text, report_text
from abuse.suspicious.xarf import is_xarf
from abuse.tasks.report_lists import start
from scans.access.api import Needs, Page, Paging, actor
from scans.importers.rows import Unreadable
from scans.limits import cutoffs

router = Router(tags=["reports"])


class Suspects(Schema):
    entries: list[str] = Field(min_length=1, max_length=10_000, description="Names or URLs, defanged ones too.")
    note: str = Field("", max_length=500)


class XarfReport(BaseModel, extra="allow"):
    """A report as xarf.org defines it."""


class Reported(Schema):
    domain: str
    url: str


class ReportOutcome(Schema):
    reports: list[Reported]
    dropped: dict[str, int] = Field(description="How many, by reason.")
    examples: list[str] = Field(description="The first of those that were dropped.")


class SuspectList(Suspects):
    entries: list[str] = Field(min_length=1, description="Names or URLs, defanged ones too.")


class ReportListOut(Schema):
    id: int
    created_at: datetime
    finished_at: datetime | None
    total: int = Field(description="The reports to make.")
    saved: int = Field(description="Those made so far.")
    dropped: dict[str, int] = Field(description="How many, by reason.")


class DroppedEntryOut(Schema):
    text: str = Field(description="The entry, and why it was dropped.")


@router.post("/reports", response=ReportOutcome, auth=Needs("report", "abuse.add_report"))
def report_domains(request: HttpRequest, suspects: Suspects) -> dict[str, Any]:
    """Marks domains as suspicious, and puts them on the urgent queue. Entries outside our zones are dropped."""
    return _report("\n".join(suspects.entries), actor(request), suspects.note)


@router.post("/xarf-reports", response=ReportOutcome, auth=Needs("report", "abuse.add_report"))
def report_in_xarf(request: HttpRequest, report: Body[XarfReport]) -> dict[str, Any]:
    """Takes one XARF report, of version 1 to 4. Its evidence is not kept."""
    fields = report.model_dump()
    if not is_xarf(fields):
        raise HttpError(400, "That is not XARF: it has neither xarf_version nor ReporterInfo and Report.")
    return _report(json.dumps(fields), actor(request), "")


def _report(text: str, by: str, note: str) -> dict[str, Any]:
    try:
        outcome = report_text(text, by, note)
    except Unreadable as error:
        raise HttpError(400, str(error)) from None
    if not outcome.reports and set(outcome.dropped) <= {UNREADABLE}:
        raise HttpError(400, " ".join(["Found no name or URL to report.", *outcome.examples[:5]]))
    reports = [{"domain": each.domain.name, "url": each.url} for each in outcome.reports]
    return {"reports": reports, "dropped": outcome.dropped, "examples": outcome.examples}


@router.post("/report-lists", response={202: ReportListOut}, auth=Needs("report", "abuse.add_report"))
def report_a_list(request: HttpRequest, suspects: SuspectList) -> Status[ReportList]:
    """Takes a list of any length that fits in a request. A worker makes its reports."""
    dropped: list[str] = []
    outcome = ReportingResult(on_drop=dropped.append)
    try:
        found = match_text("\n".join(suspects.entries), outcome)
    except Unreadable as error:
        raise HttpError(400, str(error)) from None
    stored = store_list(found, dropped, outcome, actor(request), suspects.note)
    start(stored)
    return Status(202, stored)


def _own_list(request: HttpRequest, pk: int) -> ReportList:
    own = ReportList.objects.filter(source=actor(request)[:200], is_stored=True, created_at__gte=cutoffs()["web"])
    return get_object_or_404(own, pk=pk)


@router.get("/report-lists/{int:id}", response=ReportListOut, auth=Needs("report", "abuse.add_report"))
def read_report_list(request: HttpRequest, id: int) -> ReportList:
    """The progress of a list that you reported."""
    return _own_list(request, id)


@router.get("/report-lists/{int:id}/dropped", response=Page[DroppedEntryOut], auth=Needs("report", "abuse.add_report"))
def list_dropped_entries(request: HttpRequest, id: int, paging: Query[Paging]) -> dict[str, Any]:
    entries, cursor = paging.cut(_own_list(request, id).dropped_entries.filter(created_at__gte=cutoffs()["content"]))
    return {"items": entries, "next": cursor}
