from typing import Any

from django.http import HttpRequest
from ninja import Field, Router, Schema
from ninja.errors import HttpError

from abuse.risk.screening import screen
from scans.access.api import Needs, may
from scans.importers.json_lines import read_json_values
from scans.importers.rows import Unreadable
from scans.importers.www_rows import WwwRows

router = Router(tags=["screening"])


class Applications(Schema):
    domains: list[str | dict[str, Any]] = Field(
        min_length=1,
        max_length=1000,
        description="Names, or objects with the keys that an import reads: domain, registrar, contact, holder_id, ...",
    )


class Screened(Schema):
    domain: str
    labels: dict[str, Any]


class Screening(Schema):
    items: list[Screened] = Field(description="In the order of the request, without the entries that hold no name.")
    problems: list[tuple[int, str]] = Field(description="An entry's number, from 1, and what could not be read in it.")


# The score alone tells whether an address that the caller supplies is an abuser's, so all of it needs the permission.
@router.post("/screen", response=Screening, auth=Needs("screen", "scans.view_contact"))
def screen_names(request: HttpRequest, applications: Applications) -> dict[str, Any]:
    """Scores names before they are delegated, and stores nothing. Some reasons need the scope `contacts`."""
    problems: list[tuple[int, str]] = []
    try:
        rows = list(read_json_values(applications.domains, lambda *problem: problems.append(problem)))
    except Unreadable:
        raise HttpError(400, "The dates could be day first or month first. Write them as 2027-03-25.") from None
    if not rows:
        raise HttpError(400, f"There is no name to screen. Entry 1: {problems[0][1]}.")
    items = screen(map(WwwRows(None).domain_row, rows), with_restricted=may(request, "contacts"))
    return {"items": list(items), "problems": problems}
