"""Uploads, the record of each import, and scheduled sources."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from core.admin.badges import Badge
from core.csv_export import PARAMETER, CsvExportMixin, csv_download
from scans.admin.fetched import FetchedAdmin, FetchedForm, WriteOnly
from scans.importers import uploads
from scans.importers.decoding import check_encoding
from scans.importers.reading import zone_name
from scans.importers.rows import Hints, Unreadable
from scans.importers.sources import DATABASE_SCHEMES
from scans.limits import cutoffs
from scans.list_services import czds_login_url
from scans.models import Import, Source

MAX_UPLOAD = 2**30
_BAD_ROWS_PER_PAGE = 100
_OPTIONS = ["column", "date_order", "encoding"]
_CZDS_LOGIN = ["czds_user", "czds_password"]
_BADGES = {"done": "good", "refused": "warning", "failed": "error"}


def _checked(check: Callable[[str], str], value: str) -> str:
    try:
        return value and check(value)
    except Unreadable as error:
        raise forms.ValidationError(str(error)) from None


class _OptionsForm(forms.ModelForm[Any]):
    def clean_zone(self) -> str:
        return _checked(lambda text: zone_name(text) or ".", self.cleaned_data["zone"])

    def clean_encoding(self) -> str:
        return _checked(check_encoding, self.cleaned_data["encoding"])


class UploadForm(_OptionsForm):
    file = forms.FileField(help_text="A list, CSV, TSV, workbook, zone file or JSON; also as gzip or zip. Up to 1 GiB.")

    class Meta:
        model = Import
        fields = ["zone", *_OPTIONS]

    def clean_file(self) -> Any:
        if self.cleaned_data["file"].size > MAX_UPLOAD:
            raise forms.ValidationError("It is larger than 1 GiB. Compress it, or use `zonewatch import`.")
        return self.cleaned_data["file"]


@admin.register(Import)
class ImportAdmin(CsvExportMixin):
    list_display = ["title", "zone", "badge", "result", "started_by", "started_at"]
    csv_fields = {"badge": ["state"], "result": ["result_text"]}
    ordering = ["-started_at"]
    sortable_by = ["started_at"]
    show_full_result_count = False
    actions = None

    @admin.display(description="State")
    def badge(self, record: Import) -> str:
        return Badge(record.get_state_display(), _BADGES.get(record.state, "")).html()

    def result(self, record: Import) -> str:
        return format_html('<div style="min-width: 16em">{}</div>', self.result_text(record))

    def result_text(self, record: Import) -> str:
        return record.summary if record.state == Import.State.DONE else record.message

    def has_delete_permission(self, request: HttpRequest, obj: Import | None = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        decide = self.admin_site.admin_view(require_POST(self.decide))
        return [path("<int:pk>/decide/", decide, name="scans_import_decide"), *super().get_urls()]

    def _page(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        context |= {**self.admin_site.each_context(request), "opts": self.opts, "has_view_permission": True}
        return TemplateResponse(request, template, context)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        """Takes an upload. It replaces Django's view, which would hold a transaction open while the file is stored."""
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
        if form.is_valid():
            given = form.cleaned_data
            hints = Hints(given["encoding"], given["date_order"], given["column"])
            try:
                record = uploads.submit(
                    given["file"], given["file"].name, str(request.user), zone=given["zone"], hints=hints
                )
            except OSError as error:
                form.add_error("file", f"The content store cannot take it: {error.strerror}.")
            else:
                _start(record)
                return redirect("admin:scans_import_change", record.pk)
        fieldsets: Any = [(None, {"fields": ["file", "zone"]}), ("If the file is ambiguous", {"fields": _OPTIONS})]
        return self._page(
            request,
            "admin/submit_form.html",
            title="Upload domains",
            adminform=AdminForm(form, fieldsets, {}),
            button="Import",
        )

    def change_view(self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None) -> Any:
        if not self.has_view_permission(request):
            raise PermissionDenied
        record = get_object_or_404(Import, pk=int(object_id) if object_id.isdecimal() else 0)
        bad_rows = record.all_bad_rows.filter(found_at__gte=cutoffs()["content"]).order_by("pk")
        lines_and_causes = bad_rows.values_list("line", "cause")
        if PARAMETER in request.GET:
            return csv_download(request, lines_and_causes.model._meta, ["Line", "Cause"], lines_and_causes.iterator())
        return self._page(
            request,
            "admin/scans/import/record.html",
            title=str(record),
            original=record,
            page=Paginator(lines_and_causes, _BAD_ROWS_PER_PAGE).get_page(request.GET.get("page")),
            badge=self.badge(record),
            may_decide=self.has_change_permission(request),
        )

    def decide(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied
        record = get_object_or_404(Import, pk=pk)
        if "confirm" in request.POST and uploads.confirm(record, str(request.user)):
            _start(record)
        elif not ("discard" in request.POST and uploads.discard(record, str(request.user))):
            self.message_user(request, "This import no longer waits for a decision.", messages.WARNING)
        return redirect("admin:scans_import_change", pk)


def _start(record: Import) -> None:
    from scans.tasks.imports import start

    start(record)


class QueryForm(FetchedForm):
    """The form of a source that may be a database."""

    schemes = (*FetchedForm.schemes, *DATABASE_SCHEMES)

    def clean_query(self) -> str:
        from scans.importers.queries import one_statement

        query: str = self.cleaned_data["query"]
        if "address" not in self.cleaned_data:
            return query
        if self.cleaned_data["address"].startswith(DATABASE_SCHEMES):
            return _checked(one_statement, query or ";")
        if query:
            raise forms.ValidationError("A query needs a postgresql:// address.")
        return query


class SourceForm(QueryForm, _OptionsForm):
    czds_password = forms.CharField(
        label="CZDS password",
        max_length=200,
        required=False,
        strip=False,
        widget=WriteOnly({"type": "password", "autocomplete": "new-password", "class": "vTextField"}),
        help_text="It is sent only to ICANN, and kept until the user name changes.",
    )

    def clean_czds_password(self) -> str:
        same_user = self.cleaned_data.get("czds_user") == self.instance.czds_user
        return str(self.cleaned_data["czds_password"] or (self.instance.czds_password if same_user else ""))

    def clean(self) -> dict[str, Any]:
        super().clean()
        given = self.cleaned_data
        if "address" not in given:
            return given
        if not czds_login_url(given["address"]):
            if given.get("czds_user"):
                self.add_error("czds_user", "It is only for an address at https://czds-download-api.icann.org.")
            given["czds_password"] = ""
        elif given.get("enabled"):
            for field in ("czds_user", "czds_password"):
                if not given.get(field):
                    self.add_error(field, "CZDS needs the login, because its tokens last only a day.")
        return given


@admin.register(Source)
class SourceAdmin(FetchedAdmin):
    form = SourceForm
    list_display = ["name", "place", "zone", "health", "last_success", "due_at"]
    secret_fields = [*FetchedAdmin.secret_fields, "czds_password"]
    settings_fields = [
        "name",
        "address",
        "header",
        *_CZDS_LOGIN,
        "query",
        "zone",
        "every_minutes",
        "enabled",
        *_OPTIONS,
    ]
    state_fields = [*FetchedAdmin.state_fields, "last_import"]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, str | list[str]]:
        return {"every_minutes": "1440"}

    def last_import(self, source: Source) -> str:
        if not (record := source.imports.order_by("id").last()):
            return "none"
        url = reverse("admin:scans_import_change", args=[record.pk])
        return format_html('<a href="{}">{}: {}</a>', url, record.get_state_display(), record.summary)
