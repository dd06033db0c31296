"""The domain list, and the views of one domain."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import PAGE_VAR, ChangeList
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.html import format_html, format_html_join

from classification import profiles, reported_urls, search
from classification.admin import domain_page
from classification.admin.badges import HEADLINES, badge
from classification.records import records
from classification.registry import finding_kinds, label_specs
from core.admin.badges import Badge
from core.admin.base import COUNT_LIMIT, CappedPaginator
from core.audit import audit
from core.bulk import to_json
from core.csv_export import CsvExportMixin
from scans.admin import panels
from scans.events import registry_data_changed
from scans.models import Domain, Zone
from scans.warc import read_capture

_COUNT_AHEAD = 1000  # rows of a large zone's list, from the page that is shown
_FILTERS = ("label", "label_value", "finding", "registrar", "zone")


class ResultFilter(admin.ListFilter):
    """Filters by any number of labels and findings, and by registrar."""

    title = "result"
    template = "admin/scans/domain/result_filter.html"

    def __init__(self, request: HttpRequest, params: dict[str, list[str]], model: Any, model_admin: Any) -> None:
        super().__init__(request, params, model, model_admin)
        self.chosen = {key: params.pop(key, []) for key in self.expected_parameters()}
        # The filter's form sends a label's name and its value apart.
        names = self.chosen.pop("label_name")
        values = self.chosen.pop("label_value")
        if names and values:
            self.chosen["label"].append(f"{names[0]}:{values[0].strip()}")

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
            same_label = value.partition(":")[0] + ":"
            other_labels = [chosen for chosen in self.chosen[key] if not chosen.startswith(same_label)]
            return {"text": text, "link": link(key, [*other_labels, value])}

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
        if not value.isdecimal() or len(value) >= 18:
            return queryset.none()
        return queryset.filter(zone=int(value) or None)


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
        _attach_profiles(self.result_list)


def _attach_profiles(domains: Sequence[Any]) -> None:
    current = profiles.load([domain.pk for domain in domains])
    for domain in domains:
        domain.current = current.get(domain.pk)


def _current(domain: Domain) -> profiles.Current | None:
    return getattr(domain, "current", None)


class HeadlineColumn:
    """Shows one label in the list, with its date if it was kept from an earlier scan."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.short_description = HEADLINES[label].title
        self.__name__ = label.replace(".", "_")

    def __call__(self, domain: Domain) -> str:
        current = _current(domain)
        if not current or self.label not in current.labels:
            return "–"
        shown = badge(self.label, current.labels[self.label])
        if day := self._kept_since(current):
            return format_html('{} <span class="quiet nowrap">{}</span>', shown, day)
        return shown

    def value(self, domain: Domain) -> str:
        current = _current(domain)
        if not current or self.label not in current.labels:
            return ""
        return f"{current.labels[self.label]} {self._kept_since(current)}".strip()

    def _kept_since(self, current: profiles.Current) -> str:
        classifier = profiles.label_owners()[self.label].classifier
        if not profiles.is_kept(current, classifier):
            return ""
        seen_at = current.sources.results[classifier].at
        return f"{datetime.fromtimestamp(seen_at, UTC):%Y-%m-%d}"


_HEADLINE_COLUMNS = [HeadlineColumn(label) for label in HEADLINES]


def _problem_badges(current: profiles.Current) -> list[Badge]:
    badges = [Badge("abuse", "error")] if current.labels.get("abuse.flagged") else []
    severities = [finding.severity for finding in current.findings]
    for severity in ("error", "warning"):
        if count := severities.count(severity):
            badges.append(Badge(f"{count} {severity}{pluralize(count)}", severity))
    return badges


@admin.register(Domain)
class DomainAdmin(CsvExportMixin):
    list_display = ["domain", "problems", *_HEADLINE_COLUMNS, "scanned"]
    csv_fields = {"problems": ["problems_text"], **{column: [column.value] for column in _HEADLINE_COLUMNS}}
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
        return format_html_join(" ", "{}", ([each.html()] for each in _problem_badges(current))) or "none"

    def problems_text(self, domain: Domain) -> str:
        if not (current := _current(domain)):
            return ""
        return ", ".join(each.text for each in _problem_badges(current)) or "none"

    def prepare_rows(self, rows: Sequence[Domain]) -> None:
        _attach_profiles(rows)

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
        """Counts a fixed number of rows past the page that is shown, so that every row can be reached."""
        asked = request.GET.get(PAGE_VAR, "")
        page = int(asked) if asked.isdecimal() and len(asked) < 8 else 1
        rows_before = per_page * max(0, page - 1)
        paginator = CappedPaginator(queryset, per_page)
        paginator.limit = rows_before + (COUNT_LIMIT if search.is_small() else _COUNT_AHEAD)
        return paginator

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Domains"} | (extra_context or {}))

    def save_model(self, request: HttpRequest, obj: Domain, form: Any, change: bool) -> None:
        obj.save(update_fields=form.changed_data)
        if form.changed_data:  # the fields' names only: the trail is read by people who may not see contacts
            action = "contact edited" if "contact" in form.changed_data else "registry data edited"
            audit(str(request.user), action, f"{obj.name}: {', '.join(form.changed_data)}")
        registry_data_changed.send(Domain, domain_ids=[obj.pk])

    def get_urls(self) -> list[URLPattern]:
        wrap = self.admin_site.admin_view
        return [
            path("<int:domain_id>/edit/", wrap(self.edit_view), name="scans_domain_edit"),
            path("<int:domain_id>/record.json", wrap(self.record_view), name="scans_domain_record"),
            path("<int:domain_id>/content/<int:capture_id>/", wrap(self.content_view), name="scans_domain_content"),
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
        context |= domain_page.context(domain, hide_reported=reported_urls.hidden_from(request))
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
        [record] = records([self._viewed(request, domain_id)], hide_reported=reported_urls.hidden_from(request))
        return HttpResponse(to_json(record), content_type="application/json")

    def content_view(self, request: HttpRequest, domain_id: int, capture_id: int) -> HttpResponse:
        """Serves a stored body as a download that no browser will render."""
        domain = self._viewed(request, domain_id)
        stored = reported_urls.stored_content(domain.pk, hide_reported=reported_urls.hidden_from(request))
        try:
            body = read_capture(get_object_or_404(stored, pk=capture_id)).body
        except FileNotFoundError:
            raise Http404 from None
        headers = {"Content-Disposition": f'attachment; filename="content-{capture_id}.txt"'}
        headers["Content-Security-Policy"] = "sandbox; default-src 'none'"
        return HttpResponse(body, content_type="application/octet-stream", headers=headers)
