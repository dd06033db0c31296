from datetime import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status
from ninja.errors import HttpError
from pydantic import ConfigDict

from abuse.hunting import hunts, index, indicators, rules
from abuse.hunting.conditions import CONTACT_PERMISSION, REGISTRY_FIELDS, BadCondition, Conditions
from abuse.hunting.matching import Excerpt
from abuse.hunting.precision import precision_of
from abuse.models import Hunt, HuntMatch, RuleMatch, StandingRule
from abuse.tasks.hunts import start
from core.audit import audit
from scans.access.api import Needs, Page, Paging, actor, cursor_at, domain_or_404, inline, may
from scans.models import Domain

router = Router(tags=["hunting"])

_READS_HUNTS = Needs("hunt", "abuse.view_hunt")
_READS_INDICATORS = Needs("hunt", "abuse.view_pageindicator")
_READS_RULES = Needs("hunt", "abuse.view_standingrule")


class HuntConditions(Schema):
    model_config = ConfigDict(extra="forbid")

    text: str = Field("", description="In a page's text or source, in any case.")
    yara: str = Field("", description="YARA rules, in place of a text.")
    assets: bool = Field(False, description="Search scripts, style sheets and images too.")
    indicators: list[str] = Field([], description="The domain must carry one of them.")
    labels: list[str] = Field([], description="NAME:VALUE. Values of one label are alternatives.")
    registry: dict[str, str] = Field({}, description=f"Values by field: {', '.join(REGISTRY_FIELDS)}.")


class WithConditions(Schema):
    id: int
    conditions: HuntConditions

    @staticmethod
    def resolve_conditions(row: Hunt | StandingRule) -> Conditions:
        return Conditions.decode(row.conditions)


class HuntOut(WithConditions):
    state: Annotated[str, inline(Hunt.State)]
    error: str
    started_by: str
    created_at: datetime
    finished_at: datetime | None
    percent: int
    searched: int = Field(description="Pages.")
    unreadable: int = Field(description="Pages whose file is missing or damaged.")


class ExcerptOut(Schema):
    place: str = Field(description="`text`, `source`, or `rule` and the name of a YARA rule.")
    before: str
    matched: str
    after: str


class MatchOut(Schema):
    domain: str = Field(alias="domain.name")
    url: str
    collected_at: datetime
    excerpt: ExcerptOut | None

    @staticmethod
    def resolve_excerpt(match: HuntMatch | RuleMatch) -> Excerpt | None:
        return Excerpt(*match.excerpt) if match.excerpt else None


class IndicatorOut(Schema):
    kind: str
    value: str


class CarrierOut(IndicatorOut):
    domain: str
    url: str
    seen_at: datetime


class RulePrecision(Schema):
    confirmed: int
    dismissed: int
    undecided: int
    percent: float | None


class StandingRuleOut(WithConditions):
    name: str
    enabled: bool
    error: str = Field(description="Why zonewatch turned it off.")
    label: str
    watches: bool
    opens_case: bool
    precision: RulePrecision

    @staticmethod
    def resolve_precision(rule: StandingRule) -> Any:
        return precision_of(rule)


def _may_see_contacts(request: HttpRequest) -> bool:
    return may(request, "contacts", CONTACT_PERMISSION)


def _visible(request: HttpRequest, rows: QuerySet[Any]) -> QuerySet[Any]:
    return rows if _may_see_contacts(request) else rows.filter(uses_contacts=False)


def _hunt(request: HttpRequest, pk: int) -> Hunt:
    hunt: Hunt = get_object_or_404(_visible(request, hunts.unexpired()), pk=pk)
    return hunt


def _page(paging: Paging, rows: QuerySet[Any], newest_first: bool = False) -> dict[str, Any]:
    items, cursor = paging.cut(rows, newest_first=newest_first)
    return {"items": items, "next": cursor}


@router.post("/hunts", response={202: HuntOut}, auth=Needs("hunt", "abuse.add_hunt"))
def start_hunt(request: HttpRequest, wanted: HuntConditions) -> Status[Hunt]:
    """Starts a search on the workers. A domain has to meet every condition that is given."""
    conditions = Conditions(
        wanted.text, wanted.yara, wanted.assets, tuple(wanted.indicators), tuple(wanted.labels), wanted.registry
    )
    if conditions.uses_contacts and not _may_see_contacts(request):
        raise HttpError(403, "Conditions on a holder's data need the scope `contacts`, and the right to see contacts.")
    try:
        conditions.check()
    except BadCondition as error:
        raise HttpError(400, f"{error.field}: {error}".removeprefix(": ")) from None
    hunt = hunts.create(conditions, actor(request))
    start(hunt)
    return Status(202, hunt)


@router.get("/hunts", response=Page[HuntOut], auth=_READS_HUNTS)
def list_hunts(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return _page(paging, _visible(request, hunts.unexpired()), newest_first=True)


@router.get("/hunts/{int:id}", response=HuntOut, auth=_READS_HUNTS)
def read_hunt(request: HttpRequest, id: int) -> Hunt:
    return _hunt(request, id)


@router.get("/hunts/{int:id}/matches", response=Page[MatchOut], auth=_READS_HUNTS)
def list_hunt_matches(request: HttpRequest, id: int, paging: Query[Paging]) -> dict[str, Any]:
    """The matches so far. Excerpts come from strangers' pages: show them as text."""
    return _page(paging, hunts.matches_of(_hunt(request, id)).select_related("domain"))


@router.post("/hunts/{int:id}/cancel", response=HuntOut, auth=Needs("hunt", "abuse.change_hunt"))
def cancel_hunt(request: HttpRequest, id: int) -> Hunt:
    if not hunts.cancel(_hunt(request, id).pk, actor(request)):
        raise HttpError(409, "The hunt has ended already.")
    return _hunt(request, id)


@router.get("/indicators", response=Page[CarrierOut], auth=_READS_INDICATORS)
def look_up_indicator(request: HttpRequest, value: str, paging: Query[Paging]) -> dict[str, Any]:
    """The domains that carry an indicator. The value may start with its kind, as in `script_host:cdn.example`."""
    try:
        wanted = indicators.readings(value)
    except ValueError as error:
        raise HttpError(400, str(error)) from None
    carriers, after = index.look_up(wanted, paging.position() or 0, paging.limit)
    if not paging.cursor:
        audit(actor(request), index.LOOKED_UP, wanted[0].value)
    names = dict(Domain.objects.filter(pk__in=[each.domain_id for each in carriers]).values_list("pk", "name"))
    items = [{"domain": names[each.domain_id], **each._asdict(), **each.indicator._asdict()} for each in carriers]
    return {"items": items, "next": after and cursor_at(after)}


@router.get("/domains/{name}/indicators", response=list[IndicatorOut], auth=_READS_INDICATORS)
def list_domain_indicators(request: HttpRequest, name: str) -> list[indicators.Indicator]:
    return index.indicators_of(domain_or_404(name).pk, limit=1000)


@router.get("/standing-rules", response=Page[StandingRuleOut], auth=_READS_RULES)
def list_standing_rules(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    return _page(paging, _visible(request, StandingRule.objects.all()))


@router.get("/standing-rules/{int:id}/matches", response=Page[MatchOut], auth=_READS_RULES)
def list_rule_matches(request: HttpRequest, id: int, paging: Query[Paging]) -> dict[str, Any]:
    """The domains that met the rule in their latest scan."""
    rule = get_object_or_404(_visible(request, StandingRule.objects.all()), pk=id)
    return _page(paging, rules.matches_of(rule).select_related("domain"))
