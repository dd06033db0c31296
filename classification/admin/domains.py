"""The domain list, and the views of one domain."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import PAGE_VAR, ChangeList
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.html import format_html, format_html_join

from classification import profiles, search
from classification.admin import domain_page
from classification.admin.badges import HEADLINES, badge
from classification.records import records
from classification.registry import finding_kinds, label_specs
from core.admin.base import COUNT_LIMIT, CappedPaginator
from core.bulk import to_json
from scans.admin import panels
from scans.events import registry_data_changed
from scans.limits import cutoffs
from scans.models import Capture, Domain, Zone
from scans.warc import read_capture

_COUNT_AHEAD = 1000  # rows of a large zone's list, from the page that is shown
_FILTERS = ("label", "label_value", "finding", "registrar", "zone")


class ResultFilter(admin.ListFilter):
    """By any number of labels and findings, and by registrar."""

    title = "result"
    template = "admin/scans/domain/result_filter.html"

    def __init__(self, request: HttpRequest, params: dict[str, list[str]], model: Any, model_admin: Any) -> None:
        super().__init__(request, params, model, model_admin)
        self.chosen = {key: params.pop(key, []) for key in self.expected_parameters()}
        if (name := self.chosen.pop("label_name")) and (value := self.chosen["label_value"]):
            self.chosen["label"].append(f"{name[0]}:{value[0].strip()}")
        del self.chosen["label_value"]

    def has_output(self) -> bool:
        return True

    def expected_parameters(self) -> list[Any]:
        return ["label", "finding", "registrar", "label_name", "label_value"]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Domain]) -> QuerySet[Domain]:
        for registrar in self.chosen["registrar"]:
            queryset = queryset.filter(registrar=registrar.replace("\0", ""))
        try:
            return search.with_results(queryset, self.chosen["label"], self.chosen["finding"])
        except ValueError as error:
            messages.error(request, f"{error}.")
            return queryset.none()

    def choices(self, changelist: ChangeList) -> Iterator[Any]:
        def link(key: str, values: list[str]) -> str:
            wanted: dict[str, Any] = {name: each or None for name, each in (self.chosen | {key: values}).items()}
            return changelist.get_query_string(wanted, ["label_"])

        def option(key: str, value: str, text: str) -> dict[str, str]:
            rivals = value.partition(":")[0] + ":"
            return {
                "text": text,
                "link": link(key, [*(v for v in self.chosen[key] if not v.startswith(rivals)), value]),
            }

        groups = {
            headline.title: [option("label", f"{name}:{value}", value.replace("_", " ")) for value in headline.tones]
            for name, headline in HEADLINES.items()
        }
        groups["Abuse"] = [option("label", "abuse.flagged:true", "flagged")]
        groups["Finding"] = [option("finding", code, kind.title) for code, kind in finding_kinds().items()]
        others = {key: values for key, values in changelist.filter_params.items() if not key.startswith("label_")}
        yield {
            "active": [
                {"text": value, "link": link(key, [other for other in values if other != value])}
                for key, values in self.chosen.items()
                for value in values
            ],
            "groups": groups,
            "labels": [spec for spec in label_specs().values() if spec.facet],
            "kept": [(key, value) for key, values in (others | self.chosen).items() for value in values],
        }


class ZoneFilter(admin.SimpleListFilter):
    title = parameter_name = "zone"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [*((str(zone.pk), str(zone)) for zone in Zone.objects.order_by("pk")[:30]), ("0", "scanned by hand")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Domain]) -> QuerySet[Domain]:
        if (value := self.value()) is None:
            return queryset
        return queryset.filter(zone=int(value) or None) if value.isdecimal() and len(value) < 18 else queryset.none()


class DomainList(ChangeList):
    @cached_property
    def is_large(self) -> bool:
        return not search.is_small()

    @property
    def is_in_added_order(self) -> bool:
        """No index has a filter's matches by name, so that order would walk through the zone until a page is full."""
        return self.is_large and not self.query and any(key in self.filter_params for key in _FILTERS)

    def get_ordering(self, request: HttpRequest, queryset: QuerySet[Domain]) -> list[Any]:
        return ["pk" if self.is_in_added_order else "name"]

    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        self.result_list = list(self.result_list)
        current = profiles.load([domain.pk for domain in self.result_list])
        for domain in self.result_list:
            domain.current = current.get(domain.pk)


def _current(domain: Domain) -> profiles.Current | None:
    return getattr(domain, "current", None)


def _headline_column(name: str) -> Any:
    @admin.display(description=HEADLINES[name].title)
    def column(domain: Domain) -> str:
        current = _current(domain)
        if not current or name not in current.labels:
            return "–"
        shown, (classifier, _) = badge(name, current.labels[name]), profiles.label_owners()[name]
        if not profiles.is_kept(current, classifier):
            return shown
        seen_at = datetime.fromtimestamp(current.sources.results[classifier][1], UTC)
        return format_html('{} <span class="quiet nowrap">{}</span>', shown, f"{seen_at:%Y-%m-%d}")

    column.__name__ = name.replace(".", "_")
    return column


@admin.register(Domain)
class DomainAdmin(admin.ModelAdmin[Domain]):
    list_display = ["domain", "problems", *map(_headline_column, HEADLINES), "scanned"]
    list_filter = [ResultFilter, ZoneFilter, ("active", admin.BooleanFieldListFilter)]
    list_per_page = 50
    ordering = ["name"]
    search_fields = ["name"]
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    sortable_by = ()
    fields = ["name", "registered_at", "registrar", "status", "contact"]
    readonly_fields = ["name"]

    @admin.display(description="Domain")
    def domain(self, domain: Domain) -> str:
        return domain.name + ("" if domain.unicode_name == domain.name else f" ({domain.unicode_name})")

    @admin.display(description="Findings")
    def problems(self, domain: Domain) -> str:
        if not (current := _current(domain)):
            return "–"
        severities = [finding.severity for finding in current.findings]
        marks = [("error", "abuse")] if current.labels.get("abuse.flagged") else []
        marks += [
            (tone, f"{n} {tone}{'s' * (n > 1)}") for tone in ("error", "warning") if (n := severities.count(tone))
        ]
        return format_html_join(" ", '<span class="badge {}">{}</span>', marks) or "none"

    @admin.display(description="Scanned")
    def scanned(self, domain: Domain) -> str:
        return f"{current.scanned_at:%Y-%m-%d}" if (current := _current(domain)) else "not yet"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Domain | None = None) -> bool:
        return False

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return DomainList

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Domain], search_term: str) -> Any:
        return (search.by_name(queryset, search_term) if search_term else queryset), False

    def get_paginator(self, request: HttpRequest, queryset: Any, per_page: int, *_: Any, **__: Any) -> CappedPaginator:
        """The count goes on as the pages are turned, so that every row can be reached."""
        paginator, page = CappedPaginator(queryset, per_page), request.GET.get(PAGE_VAR, "")
        passed = per_page * max(0, int(page) - 1) if page.isdecimal() and len(page) < 8 else 0
        paginator.limit = passed + (COUNT_LIMIT if search.is_small() else _COUNT_AHEAD)
        return paginator

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Domains"} | (extra_context or {}))

    def save_model(self, request: HttpRequest, obj: Domain, form: Any, change: bool) -> None:
        obj.save(update_fields=form.changed_data)
        registry_data_changed.send(Domain, domain_ids=[obj.pk])

    def get_urls(self) -> list[URLPattern]:
        views: dict[str, tuple[str, Any]] = {
            "edit/": ("edit", self.edit_view),
            "record.json": ("record", self.record_view),
            "content/<int:capture_id>/": ("content", self.content_view),
        }
        return [
            path(f"<int:domain_id>/{route}", self.admin_site.admin_view(view), name=f"scans_domain_{name}")
            for route, (name, view) in views.items()
        ] + super().get_urls()

    def _viewed(self, request: HttpRequest, domain_id: int | str) -> Domain:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if not (domain := self.get_object(request, str(domain_id)) or Domain.objects.filter(name=domain_id).first()):
            raise Http404
        return domain

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        domain = self._viewed(request, object_id)
        context = self.admin_site.each_context(request) | domain_page.context(domain)
        context |= {
            "title": self.domain(domain),
            "opts": self.opts,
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

    def record_view(self, request: HttpRequest, domain_id: int) -> HttpResponse:
        return HttpResponse(to_json(records([self._viewed(request, domain_id)])[0]), content_type="application/json")

    def content_view(self, request: HttpRequest, domain_id: int, capture_id: int) -> HttpResponse:
        """A stored body, as a download that no browser will render."""
        stored = Capture.objects.filter(domain=self._viewed(request, domain_id), collected_at__gte=cutoffs()["content"])
        try:
            body = read_capture(get_object_or_404(stored, pk=capture_id)).body
        except FileNotFoundError:
            raise Http404 from None
        headers = {"Content-Disposition": f'attachment; filename="content-{capture_id}.txt"'}
        headers["Content-Security-Policy"] = "sandbox; default-src 'none'"
        return HttpResponse(body, content_type="application/octet-stream", headers=headers)
