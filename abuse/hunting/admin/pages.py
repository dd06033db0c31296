"""What the pages of hunts, indicators and standing rules share."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from django.contrib.admin.helpers import AdminForm
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.http import urlencode

from abuse.admin import desk
from abuse.hunting.conditions import CONTACT_PERMISSION
from abuse.hunting.indicators import Indicator
from abuse.hunting.matching import Excerpt
from abuse.models import Case
from core.admin.base import COUNT_LIMIT, ReadOnlyAdmin
from core.csv_export import csv_download

M = TypeVar("M", bound=Model)

PAGE_SIZE = 50


def visible(request: HttpRequest, rows: QuerySet[M]) -> QuerySet[M]:
    """Hides the hunts or rules with conditions on a holder's data from those who may not see contacts."""
    return rows if request.user.has_perm(CONTACT_PERMISSION) else rows.filter(uses_contacts=False)


def look_up_url(indicator: Indicator) -> str:
    return f"{reverse('admin:abuse_pageindicator_changelist')}?{urlencode({'q': str(indicator)})}"


def after_of(request: HttpRequest) -> int:
    return next(iter(desk.parse_ids(request.GET.getlist("after"))), 0)


def capped_count(rows: QuerySet[Any]) -> str:
    count = rows.order_by()[: COUNT_LIMIT + 1].count()
    return f"over {COUNT_LIMIT:,}" if count > COUNT_LIMIT else f"{count:,}"


def current_cases(request: HttpRequest, domain_ids: Sequence[int]) -> dict[int, Case]:
    if not request.user.has_perm(desk.VIEW):
        return {}
    return {case.domain_id: case for case in Case.objects.unexpired().current().filter(domain__in=domain_ids)}


def match_table(request: HttpRequest, matches: QuerySet[Any], after: int) -> dict[str, Any]:
    """Gives the context of matches.html: one page of a hunt's or a rule's matches."""
    found = list(matches.filter(pk__gt=after).select_related("domain").order_by("pk")[: PAGE_SIZE + 1])
    shown = found[:PAGE_SIZE]
    cases = current_cases(request, [match.domain_id for match in shown])
    rows = [
        {
            "domain": match.domain,
            "url": match.url,
            "at": match.collected_at,
            "excerpt": Excerpt(*match.excerpt) if match.excerpt else None,
            "case": cases.get(match.domain_id),
        }
        for match in shown
    ]
    return {
        "rows": rows,
        "domains": capped_count(matches.values("domain_id").distinct()),
        "next_after": shown[-1].pk if len(found) > PAGE_SIZE else None,
    }


def _csv_rows(matches: QuerySet[Any]) -> Iterator[list[Any]]:
    rows = matches.order_by("pk").values_list("domain__name", "url", "collected_at", "excerpt")
    for *page, stored in rows.iterator():
        excerpt = Excerpt(*stored) if stored else Excerpt("")
        yield [*page, excerpt.place, str(excerpt)]


def matches_as_csv(request: HttpRequest, matches: QuerySet[Any]) -> HttpResponse:
    return csv_download(request, matches.model._meta, ["Domain", "URL", "Seen", "In", "Match"], _csv_rows(matches))


class HuntingAdmin(ReadOnlyAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(f"abuse.add_{self.opts.model_name}")

    def show(self, request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
        list_url = desk.list_url(self.model)
        return self.page(request, f"admin/abuse/hunting/{template}.html", title, list_url=list_url, **context)

    def show_form(self, request: HttpRequest, form: Any, title: str, button: str) -> HttpResponse:
        return self.show(request, "form", title, adminform=AdminForm(form, form.fieldsets(), {}), button=button)
