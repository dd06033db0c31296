"""The monthly report, as a page and as CSV."""

from datetime import date

from django.contrib import admin
from django.core.exceptions import BadRequest
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path

from abuse.admin import desk
from abuse.models import Case, PastCase
from abuse.monthly import entries, report
from core.admin.base import NoFormsAdmin
from core.csv_export import PARAMETER, csv_download


def _chosen_month(request: HttpRequest, default: date) -> date:
    if not (text := request.GET.get("month")):
        return default
    try:
        month = date.fromisoformat(f"{text}-01")
    except ValueError:
        raise BadRequest("expected a month such as 2030-01") from None
    if month > default:
        raise BadRequest("that month has not begun")
    return month


@admin.register(PastCase)
class MonthlyReportAdmin(NoFormsAdmin):
    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return request.user.has_perm(desk.VIEW)

    def get_urls(self) -> list[URLPattern]:
        return [
            path("", self.admin_site.admin_view(self.month_page), name="abuse_pastcase_changelist"),
            path("all.csv", self.admin_site.admin_view(self.all_months), name="abuse_pastcase_all"),
        ]

    def month_page(self, request: HttpRequest) -> HttpResponse:
        desk.require(request, desk.VIEW)
        months = entries.months()
        month = _chosen_month(request, months[0])
        if PARAMETER in request.GET:
            return self._download(request, [month], f"{month:%Y-%m}")
        title = f"Monthly report: {month:%B %Y}"
        shown = sorted({month, *months}, reverse=True)
        return desk.render(request, "monthly", Case, title=title, report=report.monthly_report(month), months=shown)

    def all_months(self, request: HttpRequest) -> HttpResponse:
        desk.require(request, desk.VIEW)
        return self._download(request, entries.months()[::-1], "all-months")

    def _download(self, request: HttpRequest, months: list[date], period: str) -> HttpResponse:
        response = csv_download(request, self.opts, report.CSV_HEADINGS, report.csv_rows(months))
        response["Content-Disposition"] = f'attachment; filename="abuse-report-{period}.csv"'
        return response
