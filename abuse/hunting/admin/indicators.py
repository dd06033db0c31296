"""Looking up an indicator, and the indicators on the pages of a domain and of a case."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import URLPattern

from abuse import case_urls, evidence
from abuse.admin import desk
from abuse.hunting import commonness, index, indicators, pivots
from abuse.hunting.admin import pages
from abuse.hunting.indicators import Indicator
from abuse.models import Case, PageIndicator, RuleMatch, StandingRule
from core.audit import audit
from core.csv_export import PARAMETER as CSV_PARAMETER
from core.csv_export import csv_download
from scans.admin.panels import domain_cards
from scans.limits import cutoffs
from scans.models import Domain

VIEW = "abuse.view_pageindicator"
_CSV_CHUNK = 1000
_MAX_LISTED = 40


def _domains(carriers: Sequence[index.Carrier]) -> dict[int, Domain]:
    return Domain.objects.only("name").in_bulk([each.domain_id for each in carriers])


def _csv_rows(wanted: Sequence[Indicator]) -> Iterator[list[Any]]:
    after: int | None = 0
    while after is not None:
        carriers, after = index.look_up(wanted, after, _CSV_CHUNK)
        domains = _domains(carriers)
        yield from ([domains[each.domain_id].name, *each.indicator, each.url, each.seen_at] for each in carriers)


@admin.register(PageIndicator)
class IndicatorAdmin(pages.HuntingAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.look_up_view, "changelist", "view")]

    def look_up_view(self, request: HttpRequest) -> HttpResponse:
        text = request.GET.get("q", "").strip()
        try:
            wanted = indicators.readings(text)
        except ValueError as error:
            return self.show(request, "look_up", "Indicators", text=text, error=text and str(error))
        after = pages.after_of(request)
        if not after:
            audit(str(request.user), index.LOOKED_UP, wanted[0].value)
        if CSV_PARAMETER in request.GET:
            return csv_download(request, self.opts, ["Domain", "Kind", "Value", "URL", "Seen"], _csv_rows(wanted))
        carriers, next_after = index.look_up(wanted, after, pages.PAGE_SIZE)
        domains = _domains(carriers)
        cases = pages.current_cases(request, list(domains))
        rows = [
            {
                "domain": domains[each.domain_id],
                "url": each.url,
                "at": each.seen_at,
                "indicator": each.indicator,
                "case": cases.get(each.domain_id),
            }
            for each in carriers
        ]
        found = {"rows": rows, "next_after": next_after}
        return self.show(request, "look_up", "Indicators", text=text, found=found)


def _listed(found: Iterable[Indicator]) -> list[dict[str, Any]]:
    rows = [{"indicator": each, "url": pages.look_up_url(each), "common": commonness.is_common(each)} for each in found]
    return sorted(rows, key=lambda row: bool(row["common"]))


@domain_cards.add(25)
def domain_card(request: HttpRequest, domain: Domain) -> str:
    context: dict[str, Any] = {}
    if request.user.has_perm(VIEW):
        context["listed"] = _listed(index.indicators_of(domain.pk, _MAX_LISTED))
    if request.user.has_perm("abuse.view_standingrule"):
        matches = RuleMatch.objects.filter(domain=domain, is_complete=True, collected_at__gte=cutoffs()["content"])
        met = StandingRule.objects.filter(pk__in=matches.values("rule"), enabled=True)
        context["rules"] = list(pages.visible(request, met))
    return render_to_string("admin/abuse/hunting/card.html", context, request) if any(context.values()) else ""


@desk.case_panels.add(60)
def case_panel(request: HttpRequest, case: Case) -> str:
    if not request.user.has_perm(VIEW):
        return ""
    labels = evidence.snapshot_of(case).labels if case_urls.is_about_main_page(case) else {}
    found = pivots.indicators_of(case) + index.favicon_in(labels)
    context = {"listed": _listed(found), "can_hunt": request.user.has_perm("abuse.add_hunt")}
    return render_to_string("admin/abuse/hunting/card.html", context, request)
