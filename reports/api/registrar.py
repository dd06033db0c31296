"""What a registrar's token reads: the same as the registrars' site shows."""

from datetime import date, datetime
from typing import Any, Literal

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from abuse.models.cases import LIVE
from classification.results import Severity
from core.models import Membership
from reports.registrars import cases, domains
from reports.registrars.faults import FaultList
from reports.registrars.scorecard import Scorecard, scorecard
from reports.registrars.shown import Results
from scans.access.api import NeedsRegistrar, Page, Paging, cursor_at

router = Router(tags=["for registrars"])
_READ = NeedsRegistrar("read")
_CASES = NeedsRegistrar("cases")


class ScorecardFigure(Schema):
    label: str
    title: str
    is_percentage: bool = Field(description="True for a share of domains, and false for an average score.")
    domains: int = Field(description="Your domains for which it is known.")
    own: float | None
    zone: float | None
    change: float | None = Field(description="Of `own`, since the first day of the trend.")


class ScoreOnDay(Schema):
    day: date
    own: float | None
    zone: float | None


class FaultKindCount(Schema):
    code: str
    severity: Severity
    title: str
    advice: str
    domains: int


class ScorecardOut(Schema):
    registrar: str
    counted_at: datetime
    domains: int
    figures: list[ScorecardFigure]
    trend: list[ScoreOnDay]
    faults: list[FaultKindCount]


class RegistrarFault(Schema):
    domain: str
    code: str
    severity: Severity
    title: str
    problem: str
    advice: str
    seen_at: datetime
    unconfirmed: bool = Field(description="The scan met a failure that may be temporary, and will be repeated.")


class RegistrarDomain(Schema):
    domain: str
    unicode: str
    active: bool
    scanned_at: datetime | None
    score: int | None
    labels: dict[str, Any]
    faults: list[RegistrarFault]


class RegistrarCaseUrl(Schema):
    url: str
    state: str = Field(description="unchecked, up, gone or unknown")
    checked_at: datetime | None


class RegistrarCase(Schema):
    id: int
    domain: str
    abuse: str
    state: Literal["confirmed", "closed"]
    outcome: str
    confirmed_at: datetime | None
    closed_at: datetime | None
    urls: list[RegistrarCaseUrl]


def _registrar(request: HttpRequest) -> str:
    return Membership.objects.get(pk=request.user.pk or 0).registrar


@router.get("/registrar/scorecard", response=ScorecardOut, auth=_READ)
def read_scorecard(request: HttpRequest) -> Scorecard:
    """Your figures beside the zone's, as of the last count."""
    if not (card := scorecard(_registrar(request))):
        raise HttpError(404, "The zone has not been counted yet.")
    return card


@router.get("/registrar/faults", response=Page[RegistrarFault], auth=_READ)
def list_faults(
    request: HttpRequest, paging: Query[Paging], severity: Severity | None = None, code: str = ""
) -> dict[str, Any]:
    """The faults to fix, worst first. A page may be short, or empty, and still have a next."""
    if code and code not in (kinds := Results().kinds):
        raise HttpError(400, f"There is no such fault. Choose from: {', '.join(sorted(kinds))}.")
    found = FaultList(_registrar(request), severity or "", code).page(paging.position() or 0, paging.limit)
    return {"items": found.faults, "next": None if found.next is None else cursor_at(found.next)}


@router.get("/registrar/domains", response=Page[RegistrarDomain], auth=_READ)
def list_own_domains(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Your domains that are in the zone, in the order in which they were added."""
    found, cursor = paging.cut(domains.portfolio(_registrar(request)))
    return {"items": domains.with_results(found), "next": cursor}


@router.get("/registrar/domains/{name}", response=RegistrarDomain, auth=_READ)
def read_own_domain(request: HttpRequest, name: str) -> domains.DomainResults:
    if not (domain := domains.find_domain(_registrar(request), name)):
        raise HttpError(404, "You have no domain of that name.")
    return domains.with_results([domain])[0]


@router.get("/registrar/cases", response=Page[RegistrarCase], auth=_CASES)
def list_own_cases(
    request: HttpRequest, paging: Query[Paging], state: Literal["confirmed", "closed"] | None = None
) -> dict[str, Any]:
    """Abuse that the registry has confirmed on your domains, the newest case first."""
    wanted = cases.confirmed_cases(_registrar(request))
    if state:
        wanted = wanted.filter(state__in=LIVE) if state == "confirmed" else wanted.exclude(state__in=LIVE)
    found, cursor = paging.cut(wanted, newest_first=True)
    return {"items": cases.describe(found), "next": cursor}
