"""Pasting a suspicious list, the reports that came of it, and abuse feeds."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from abuse.models import Feed, FeedEntry, Report
from abuse.suspicious.reporting import ReportingResult, report_text
from scans.admin.fetched import FetchedAdmin, FetchedForm
from scans.importers.rows import Unreadable
from scans.limits import cutoffs

_MAX_LISTED = 10_000


class PasteForm(forms.Form):
    text = forms.CharField(
        label="Names or URLs",
        max_length=500_000,
        strip=False,
        widget=forms.Textarea({"class": "vLargeTextField", "rows": 12, "spellcheck": "false", "autofocus": True}),
        help_text="One a line. Defanged ones, such as hxxp://shop[.]test, are fine.",
    )
    note = forms.CharField(
        max_length=500,
        required=False,
        widget=forms.TextInput({"class": "vLargeTextField"}),
        help_text="Who reported them, or why.",
    )


@admin.register(Report)
class ReportAdmin(admin.ModelAdmin[Report]):
    list_display = ["domain", "page", "source", "note", "reported_at", "state"]
    fields = ["domain", "page", "source", "note", "reported_at", "dispatched_at", "verified_at"]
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

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form: Any = PasteForm(request.POST) if request.method == "POST" else PasteForm()
        outcome: ReportingResult | None = None
        if form.is_valid():
            try:
                outcome = report_text(form.cleaned_data["text"], str(request.user), form.cleaned_data["note"])
            except Unreadable as error:
                form.add_error("text", str(error))
            else:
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


@admin.register(Feed)
class FeedAdmin(FetchedAdmin):
    form = FetchedForm
    list_display = ["name", "place", "health", "last_success", "summary"]
    settings_fields = ["name", "address", "header", "every_minutes", "enabled"]
    state_fields = [*FetchedAdmin.state_fields, "summary"]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, str | list[str]]:
        return {"every_minutes": "60"}

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Counts the remembered entries, where the admin would list each of them."""
        counts = {"abuse feeds": len(objs), "remembered entries": FeedEntry.objects.filter(feed__in=objs).count()}
        return [str(feed) for feed in objs], counts, set(), []
