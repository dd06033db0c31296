"""The domain list, and the views of one domain."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import PAGE_VAR, SEARCH_VAR, ChangeList
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.html import format_html_join

from classification import downloads, label_values, reported_urls, search
from classification.admin import domain_page, holders
from classification.admin.badges import HEADLINES
from classification.admin.columns import (
    LabelColumn,
    VersionColumn,
    attach_results,
    problem_badges,
    results_of,
    state_badges,
)
from classification.admin.filters import ResultFilter, ZoneFilter, filtered_labels, filtered_ranges, registrars
from classification.admin.screenshots import picture_response
from classification.records import records
from classification.registry import label_specs
from core.admin.base import COUNT_LIMIT, CappedPaginator
from core.audit import audit
from core.bulk import to_json
from core.csv_export import CsvExportMixin
from scans.admin import panels
from scans.events import registry_data_changed
from scans.models import Domain

_COUNT_AHEAD = 1000  # rows of a large zone's list, from the page that is shown
_FILTERS = ("label", "label_value", "finding", "version", "version_range", "registrar", "zone")
_FILTER_COLUMNS = {"finding": "finding_codes", "registrar": "registrar", "zone": "zone"}
_ACTED_ON_AT_MOST = 10_000  # domains, since an action is done within its request


class DomainList(ChangeList):
    @cached_property
    def is_large(self) -> bool:
        return not search.is_small()

    @property
    def is_in_added_order(self) -> bool:
        """Is it ordered by id? No index has a filter's matches by name, so that order is slow in a large zone."""
        return self.is_large and not self.query and any(key in self.filter_params for key in _FILTERS)

    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Domain]) -> list[Any]:
        return ["pk" if self.is_in_added_order else "name"]

    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        self.result_list = list(self.result_list)
        attach_results(self.result_list)


def _apply(action: panels.DomainAction, _: Any, request: HttpRequest, chosen: QuerySet[Domain]) -> None:
    domains = list(chosen.order_by().select_related(None).only("name")[: _ACTED_ON_AT_MOST + 1])
    if len(domains) > _ACTED_ON_AT_MOST:
        messages.error(request, f"Nothing was done: choose at most {_ACTED_ON_AT_MOST:,} domains at a time.")
    elif domains:
        action.apply(request, domains)


@admin.register(Domain)
class DomainAdmin(CsvExportMixin):
    csv_fields = {"domain": ["full_name", "active", "opted_out"], "problems": ["problems_text"]}
    list_filter = [ResultFilter, ZoneFilter, ("active", admin.BooleanFieldListFilter)]
    list_per_page = 50
    ordering = ["name"]
    search_fields = ["name"]
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    sortable_by = ()
    fields = ["name", "registered_at", "registrar", "status", "contact"]
    readonly_fields = ["name"]

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        """Gives the usual columns, and one for each other thing that the list is filtered by."""
        labels = [LabelColumn(name) for name in filtered_labels(request) if name not in HEADLINES]
        versions = map(VersionColumn, filtered_ranges(request))
        filtered_by = [column for key, column in _FILTER_COLUMNS.items() if key in request.GET]
        if holders.may_see(request) and search.finds_holders(request.GET.get(SEARCH_VAR, "")):
            filtered_by += holders.columns()
        return ["domain", *labels, *versions, *filtered_by, "problems", *map(LabelColumn, HEADLINES), "scanned"]

    def csv_fields_of(self, column: Any) -> Sequence[Any]:
        if column == "contact":  # the CSV has room for all of the holder's data
            return [column, *holders.csv_columns()]
        return [column.value] if isinstance(column, LabelColumn) else super().csv_fields_of(column)

    def prepare_rows(self, rows: Sequence[Domain]) -> None:
        attach_results(rows)

    @admin.display(description="Domain")
    def domain(self, domain: Domain) -> str:
        states = [each.html() for each in state_badges(domain, results_of(domain).opted_out)]
        return format_html_join(" ", "{}", ([part] for part in (self.full_name(domain), *states)))

    @admin.display(description="Domain")
    def full_name(self, domain: Domain) -> str:
        return domain.name + ("" if domain.unicode_name == domain.name else f" ({domain.unicode_name})")

    @admin.display(description="Opted out of")
    def opted_out(self, domain: Domain) -> str:
        return ", ".join(results_of(domain).opted_out)

    @admin.display(description="Findings")
    def problems(self, domain: Domain) -> str:
        results = results_of(domain)
        badges = format_html_join(" ", "{}", ([each.html()] for each in problem_badges(results)))
        return badges or ("none" if results.current else "–")

    def problems_text(self, domain: Domain) -> str:
        results = results_of(domain)
        return ", ".join(each.text for each in problem_badges(results)) or ("none" if results.current else "")

    @admin.display(description="Finding codes")
    def finding_codes(self, domain: Domain) -> str:
        current = results_of(domain).current
        return ", ".join(sorted({finding.code for finding in current.findings})) if current else ""

    @admin.display(description="Scanned")
    def scanned(self, domain: Domain) -> str:
        current = results_of(domain).current
        return f"{current.scanned_at:%Y-%m-%d}" if current else "not yet"

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        offered = [action for provider in panels.domain_actions for action in provider(request)]
        # Django fills a title in with the % operator.
        return {each.name: (partial(_apply, each), each.name, each.title.replace("%", "%%")) for each in offered}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Domain | None = None) -> bool:
        return False

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return DomainList

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Domain], search_term: str) -> Any:
        if not search_term:
            return queryset, False
        if not holders.may_see(request):
            return search.by_name(queryset, search_term), False
        try:
            return search.by_holder_or_name(queryset.select_related("registration"), search_term), False
        except ValueError as error:
            messages.error(request, f"Nothing was searched: {error}.")
            return queryset.none(), False

    def get_paginator(self, request: HttpRequest, queryset: Any, per_page: int, *_: Any, **__: Any) -> CappedPaginator:
        """Counts a fixed number of rows past the page that is shown, so that every row can be reached."""
        asked = request.GET.get(PAGE_VAR, "")
        page = int(asked) if asked.isdecimal() and len(asked) < 8 else 1
        rows_before = per_page * max(0, page - 1)
        paginator = CappedPaginator(queryset, per_page)
        paginator.limit = rows_before + (COUNT_LIMIT if search.is_small() else _COUNT_AHEAD)
        return paginator

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        context = {"title": "Domains", "links": panels.domain_list_links.render(request)}
        return super().changelist_view(request, context | (extra_context or {}))

    def save_model(self, request: HttpRequest, obj: Domain, form: Any, change: bool) -> None:
        obj.save(update_fields=form.changed_data)
        if form.changed_data:  # the fields' names only: the trail is read by people who may not see contacts
            action = "contact edited" if "contact" in form.changed_data else "registry data edited"
            audit(str(request.user), action, f"{obj.name}: {', '.join(form.changed_data)}")
        registry_data_changed.send(Domain, domain_ids=[obj.pk])

    def get_urls(self) -> list[URLPattern]:
        wrap = self.admin_site.admin_view
        picture = wrap(self.picture_view)
        return [
            path("values.json", wrap(self.values_view), name="scans_domain_values"),
            path("<int:domain_id>/edit/", wrap(self.edit_view), name="scans_domain_edit"),
            path("<int:domain_id>/record.json", wrap(self.record_view), name="scans_domain_record"),
            path("<int:domain_id>/content/<int:capture_id>/", wrap(self.content_view), name="scans_domain_content"),
            path("<int:domain_id>/screenshot/<int:pk>.jpg", picture, {"part": "screenshot"}, "scans_domain_screenshot"),
            path("<int:domain_id>/thumbnail/<int:pk>.jpg", picture, {"part": "thumbnail"}, "scans_domain_thumbnail"),
            *super().get_urls(),
        ]

    def _viewed(self, request: HttpRequest, domain_id: int | str) -> Domain:
        if not self.has_view_permission(request):
            raise PermissionDenied
        domain: Domain | None = self.get_object(request, str(domain_id))
        domain = domain or Domain.objects.filter(name=domain_id).first()
        if not domain:
            raise Http404
        return domain

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        domain = self._viewed(request, object_id)
        context = self.admin_site.each_context(request)
        hidden = reported_urls.hidden_from(request)
        context |= domain_page.context(domain, hide_reported=hidden, with_restricted=holders.may_see(request))
        context |= {
            "title": self.full_name(domain),
            "opts": self.opts,
            "holder": holders.facts(domain) if holders.may_see(request) else [],
            "buttons": panels.domain_buttons.render(request, domain),
            "cards": panels.domain_cards.render(request, domain),
        }
        return TemplateResponse(request, "admin/scans/domain/page.html", context)

    def edit_view(self, request: HttpRequest, domain_id: int) -> HttpResponse:
        if not request.user.has_perms(["scans.change_domain", "scans.view_contact"]):
            raise PermissionDenied
        return self.changeform_view(request, str(domain_id), extra_context={"show_save_and_continue": False})

    def response_post_save_change(self, request: HttpRequest, obj: Domain) -> Any:
        return redirect("admin:scans_domain_change", obj.pk)

    def values_view(self, request: HttpRequest) -> HttpResponse:
        """Lists the values that a filter offers: the registrars, or those of one label."""
        if not self.has_view_permission(request):
            raise PermissionDenied
        name = request.GET.get("of", "")
        if name == "registrar":
            return JsonResponse({"values": registrars()})
        spec = label_specs().get(name)
        if not spec or not (spec.facet or spec.many):
            raise Http404
        return JsonResponse({"values": label_values.values_in_use(name)})

    def record_view(self, request: HttpRequest, domain_id: int) -> HttpResponse:
        domain = self._viewed(request, domain_id)
        hidden = reported_urls.hidden_from(request)
        [record] = records([domain], hide_reported=hidden, with_restricted=holders.may_see(request))
        return HttpResponse(to_json(record), content_type="application/json")

    def picture_view(self, request: HttpRequest, domain_id: int, pk: int, part: str) -> HttpResponse:
        return picture_response(request, self._viewed(request, domain_id), pk, part)

    def content_view(self, request: HttpRequest, domain_id: int, capture_id: int) -> HttpResponse:
        """Serves a stored body as a download that no browser will render. A program or archive is only described."""
        domain = self._viewed(request, domain_id)
        hidden = reported_urls.hidden_from(request)
        stored = reported_urls.stored_content(domain.pk, hide_reported=hidden, capture_id=capture_id, latest=1)
        if not stored:
            raise Http404
        try:
            document = stored[0].read()
        except FileNotFoundError:
            raise Http404 from None
        if download := downloads.describe(document):
            return HttpResponse(download.in_words(), content_type="text/plain; charset=utf-8")
        headers = {"Content-Disposition": f'attachment; filename="content-{capture_id}.txt"'}
        headers["Content-Security-Policy"] = "sandbox; default-src 'none'"
        return HttpResponse(document.body, content_type="application/octet-stream", headers=headers)
