"""Pasting a suspicious list, the reports that came of it, and abuse feeds."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from abuse.models import Feed, FeedEntry, Report, ReportList
from abuse.suspicious.background import store_list
from abuse.suspicious.reporting import PIECE, ReportingResult, match_text, report
from core.csv_export import PARAMETER, csv_download
from scans.admin.fetched import FetchedAdmin, FetchedForm
from scans.importers.rows import Unreadable
from scans.limits import cutoffs

_MAX_LISTED = 10_000
_DROPPED_PER_PAGE = 100


class PasteForm(forms.Form):
    text = forms.CharField(
        label="Names or URLs",
        strip=False,
        widget=forms.Textarea({"class": "vLargeTextField", "rows": 12, "spellcheck": "false", "autofocus": True}),
        help_text="One a line, or a whole mail, table or XARF report. Defanged ones (hxxp://shop[.]test) are fine.",
    )
    note = forms.CharField(
        max_length=500,
        required=False,
        widget=forms.TextInput({"class": "vLargeTextField"}),
        help_text="Who reported them, or why.",
    )


@admin.register(Report)
class ReportAdmin(admin.ModelAdmin[Report]):
    list_display = ["domain", "page", "source", "threat", "note", "reported_at", "state"]
    fields = ["domain", "page", "source", "threat", "note", "reported_at", "dispatched_at", "verified_at"]
    list_select_related = ["domain"]
    search_fields = ["domain__name__exact"]
    search_help_text = f"A domain's exact name. Without a search, the latest {_MAX_LISTED:,} reports are listed."
    ordering = ["-id"]
    sortable_by = ()
    show_full_result_count = False
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Report]:
        return super().get_queryset(request).filter(reported_at__gte=cutoffs()["web"])

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        if search_term:
            return queryset.filter(domain__name=search_term.strip().lower()), False
        latest = Report.objects.order_by("-id").values_list("id", flat=True).first() or 0
        return queryset.filter(id__gt=latest - _MAX_LISTED), False

    def page(self, report: Report) -> str:
        """Shows the URL defanged, so that nothing turns it into a link."""
        return report.url.replace("http", "hxxp", 1) or "the whole domain"

    def state(self, report: Report) -> str:
        if report.verified_at:
            return "verified"
        return "sent to be scanned" if report.dispatched_at else "waiting"

    def has_change_permission(self, request: HttpRequest, obj: Report | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Report | None = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        list_page = path("lists/<int:pk>/", self.admin_site.admin_view(self.list_view), name="abuse_report_list")
        return [list_page, *super().get_urls()]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if self.has_view_permission(request) and PARAMETER not in request.GET:
            for each in ReportList.objects.filter(is_stored=True, finished_at=None).order_by("pk")[:5]:
                url = reverse("admin:abuse_report_list", args=[each.pk])
                counts = f"{each.saved:,} of {each.total:,}"
                text = format_html('<a href="{}">A list from {}</a> is being reported: {}.', url, each.source, counts)
                self.message_user(request, text, messages.INFO)
        return super().changelist_view(request, extra_context)

    def list_view(self, request: HttpRequest, pk: int) -> HttpResponseBase:
        """Shows the progress of a long list, and all that was dropped from it."""
        lists = ReportList.objects.filter(is_stored=True, created_at__gte=cutoffs()["web"])
        if not self.has_view_permission(request):
            if not self.has_add_permission(request):
                raise PermissionDenied
            lists = lists.filter(source=str(request.user))
        stored = get_object_or_404(lists, pk=pk)
        dropped = stored.dropped_entries.filter(created_at__gte=cutoffs()["content"]).order_by("pk")
        if PARAMETER in request.GET:
            return csv_download(request, dropped.model._meta, ["Dropped"], dropped.values_list("text").iterator())
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": f"Reported list {pk}",
            "list": stored,
            "page": Paginator(dropped, _DROPPED_PER_PAGE).get_page(request.GET.get("page")),
        }
        return TemplateResponse(request, "admin/abuse/report/list_progress.html", context)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form: Any = PasteForm(request.POST) if request.method == "POST" else PasteForm()
        outcome: ReportingResult | None = None
        if form.is_valid():
            dropped: list[str] = []
            result = ReportingResult(on_drop=dropped.append)
            try:
                found = match_text(form.cleaned_data["text"], result)
            except Unreadable as error:
                form.add_error("text", str(error))
            else:
                by = str(request.user)
                note = form.cleaned_data["note"]
                if len(found) > PIECE or len(dropped) > len(result.examples):
                    stored = store_list(found, dropped, result, by, note)
                    _start(stored)
                    return redirect("admin:abuse_report_list", stored.pk)
                outcome = report(found, by, note, result)
                self.message_user(request, outcome.summary, messages.SUCCESS if outcome.reports else messages.WARNING)
                form = PasteForm() if outcome.reports else form
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": "Report suspicious domains",
            "adminform": AdminForm(form, [(None, {"fields": ["text", "note"]})], {}),
            "button": "Report",
            "outcome": outcome,
        }
        return TemplateResponse(request, "admin/abuse/report/paste.html", context)


def _start(stored: ReportList) -> None:
    from abuse.tasks.report_lists import start

    start(stored)


@admin.register(Feed)
class FeedAdmin(FetchedAdmin):
    form = FetchedForm
    list_display = ["name", "place", "health", "last_success", "summary"]
    settings_fields = ["name", "address", "header", "abuse", "every_minutes", "enabled"]
    state_fields = [*FetchedAdmin.state_fields, "summary"]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, str | list[str]]:
        return {"every_minutes": "60"}

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Counts the remembered entries, where the admin would list each of them."""
        counts = {"abuse feeds": len(objs), "remembered entries": FeedEntry.objects.filter(feed__in=objs).count()}
        return [str(feed) for feed in objs], counts, set(), []
