from typing import Any

from django.http import HttpRequest
from ninja import Field, Router, Schema
from ninja.errors import HttpError

from abuse.suspicious.reporting import UNREADABLE, report_text
from scans.access.api import Needs, actor
from scans.importers.rows import Unreadable

router = Router(tags=["reports"])


class Suspects(Schema):
    entries: list[str] = Field(min_length=1, max_length=10_000, description="Names or URLs, defanged ones too.")
    note: str = Field("", max_length=500)


class Reported(Schema):
    domain: str
    url: str


class ReportOutcome(Schema):
    reports: list[Reported]
    dropped: dict[str, int] = Field(description="How many, by reason.")
    examples: list[str] = Field(description="The first of those that were dropped.")


@router.post("/reports", response=ReportOutcome, auth=Needs("report", "abuse.add_report"))
def report_domains(request: HttpRequest, suspects: Suspects) -> dict[str, Any]:
    """Marks domains as suspicious, and puts them on the urgent queue. Entries outside our zones are dropped."""
    try:
        outcome = report_text("\n".join(suspects.entries), actor(request), suspects.note)
    except Unreadable as error:
        raise HttpError(400, str(error)) from None
    if not outcome.reports and set(outcome.dropped) <= {UNREADABLE}:
        raise HttpError(400, " ".join(["Found no name or URL to report.", *outcome.examples[:5]]))
    reports = [{"domain": each.domain.name, "url": each.url} for each in outcome.reports]
    return {"reports": reports, "dropped": outcome.dropped, "examples": outcome.examples}
