"""Domains, their current records, and their history."""

from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from classification.api.filters import DomainFilter, HolderFilter
from classification.records import Record, records
from classification.reported_urls import PublicView, hidden_from
from core.bulk import to_json
from scans.access.api import Needs, Page, Paging, cursor_at, domain_or_404, may
from scans.limits import cutoffs
from scans.models import Domain, Observation, Registration
from scans.models.domains import HOLDER_FIELDS
from scans.scan_types import scan_types

router = Router(tags=["domains"])
_DOMAINS = Needs("read", "scans.view_domain")
_RESULTS = Needs("read", "scans.view_domain", "scans.view_observation")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)


class DomainOut(Schema):
    domain: str
    unicode: str
    zone: str | None = Field(description="Null for a name that was only scanned by hand.")
    active: bool
    added_at: datetime
    registered_at: datetime | None
    cancelled_at: datetime | None
    registrar: str
    status: str
    contact: str | None = Field(None, description="Left out without the scope `contacts` and scans.view_contact.")
    holder_id: str | None = Field(None, description="From here on: as `contact`, and only if imported.")
    holder_name: str | None = None
    holder_organisation: str | None = None
    holder_country: str | None = None
    holder_phone: str | None = None
    verification: str | None = None
    tech_contact: str | None = None
    expires_at: datetime | None = None
    deleted_at: datetime | None = None


class FindingOut(Schema):
    code: str
    severity: str
    message: str


class RecordOut(Schema):
    """As `zonewatch show --json` prints it. Each scan type's measurements are beside these, under its name."""

    domain: str
    unicode: str
    scanned_at: datetime | None
    labels: dict[str, Any]
    findings: list[FindingOut]
    unconfirmed: bool
    scans: dict[str, dict[str, Any]]
    classifiers: dict[str, dict[str, Any]]


class PastScan(Schema):
    collected_at: datetime
    results: dict[str, Any] = Field(description="By kind. Null where the probe failed.")
    failures: dict[str, str]


def _as_json(value: Any) -> HttpResponse:
    """Encodes a response in which stored measurements go out as they are, without being parsed."""
    return HttpResponse(to_json(value), content_type="application/json")


def _may_see_holders(request: HttpRequest) -> bool:
    return may(request, "contacts", "scans.view_contact")


def _records(request: HttpRequest, domains: list[Domain]) -> list[Record]:
    return records(domains, hide_reported=hidden_from(request), with_restricted=_may_see_holders(request))


def _describe(request: HttpRequest, domains: list[Domain]) -> list[dict[str, Any]]:
    fields = ["active", "added_at", "registered_at", "cancelled_at", "registrar", "status"]
    holders = {}
    if _may_see_holders(request):
        fields.append("contact")
        rows = Registration.objects.filter(domain__in=domains).values("pk", *HOLDER_FIELDS)
        holders = {row.pop("pk"): row for row in rows}
    return [
        {"domain": each.name, "unicode": each.unicode_name, "zone": str(each.zone) if each.zone else None}
        | {field: getattr(each, field) for field in fields}
        | holders.get(each.pk, {})
        for each in domains
    ]


@router.get("/domains", response=Page[DomainOut], auth=_DOMAINS, exclude_unset=True)
def list_domains(
    request: HttpRequest, filters: Query[DomainFilter], holder: Query[HolderFilter], paging: Query[Paging]
) -> dict[str, Any]:
    """What the registry knows of its names, in the order in which they were added."""
    wanted = holder.narrow(filters.candidates(paging.position()), is_allowed=_may_see_holders(request))
    domains, cursor = paging.cut(wanted)
    return {"items": _describe(request, filters.confirmed(domains)), "next": cursor}


@router.get("/domains/{name}", response=DomainOut, auth=_DOMAINS, exclude_unset=True)
def read_domain(request: HttpRequest, name: str) -> dict[str, Any]:
    return _describe(request, [domain_or_404(name)])[0]


@router.get("/records", response=Page[RecordOut], auth=_RESULTS)
def list_records(
    request: HttpRequest, filters: Query[DomainFilter], holder: Query[HolderFilter], paging: Query[Paging]
) -> HttpResponse:
    """Current labels, findings and measurements."""
    wanted = holder.narrow(filters.candidates(paging.position()), is_allowed=_may_see_holders(request))
    domains, cursor = paging.cut(wanted)
    items = _records(request, filters.confirmed(domains))
    return _as_json({"items": items, "next": cursor})


@router.get("/domains/{name}/record", response=RecordOut, auth=_RESULTS)
def read_record(request: HttpRequest, name: str) -> HttpResponse:
    return _as_json(_records(request, [domain_or_404(name)])[0])


@router.get("/domains/{name}/history", response=Page[PastScan], auth=_RESULTS)
def read_history(request: HttpRequest, name: str, paging: Query[Paging], kind: str | None = None) -> HttpResponse:
    """Past scans that have not expired, newest first. `kind` keeps one scan type, or only `labels`."""
    kinds = [Observation.LABELS, *scan_types()]
    if kind is not None and kind not in kinds:
        raise HttpError(400, f"There is no such kind. Choose from: {', '.join(kinds)}.")
    domain = domain_or_404(name)
    public = PublicView([domain.pk]) if hidden_from(request) else None
    rows = Observation.objects.unexpired(cutoffs()).filter(domain=domain, kind__in=[kind] if kind else kinds)
    if (position := paging.position()) is not None:
        rows = rows.filter(collected_at__lt=_EPOCH + position * _TICK)
    times = list(rows.order_by("-collected_at").values_list("collected_at", flat=True).distinct()[: paging.limit + 1])
    scans: dict[datetime, dict[str, Any]] = {
        at: {"collected_at": at, "results": {}, "failures": {}} for at in times[: paging.limit]
    }
    on_page = rows.filter(collected_at__in=list(scans))
    for at, name, failure, data in on_page.with_json("collected_at", "kind", "failure"):
        scans[at]["results"][name] = msgspec.Raw(public.measurements(domain.pk, name, data) if public else data)
        if failure:
            scans[at]["failures"][name] = failure
    cursor = cursor_at((times[-2] - _EPOCH) // _TICK) if len(times) > paging.limit else None
    return _as_json({"items": list(scans.values()), "next": cursor})
