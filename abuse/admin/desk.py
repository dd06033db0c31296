"""What the desk's admin pages share."""

from typing import Any, TypeVar

from django.contrib import admin
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from abuse import mail, notices
from abuse.models import Case
from core.admin.base import COUNT_LIMIT, CappedPaginator
from core.csv_export import CsvExportMixin
from scans.admin.panels import Slot
from scans.limits import cutoffs
from scans.models import Domain
from schedules.models import Operator
from schedules.operations.controls import everything_paused

M = TypeVar("M", bound=Model)

case_buttons = Slot()  # (request, case): an <a class="button">, or a small form, at the top of a case's page
case_panels = Slot()  # (request, case): a <section class="card"> under the verdict
evidence_panels = Slot()  # (request, case): a <section class="card"> under the stored page
related_panels = Slot()  # (request, case, snapshot): more under "Related domains" on that page
precision_rows = Slot()  # (request): more rows in the table of the signals' precision

VIEW = "abuse.view_case"
DECIDE = "abuse.change_case"
NOTIFY = "abuse.add_notice"
DISCLOSE = "abuse.add_disclosure"
MAX_AT_ONCE = 500
_BADGE_CLASSES = {
    "open": "warning",
    "confirmed": "error",
    "dismissed": "good",
    "mitigated": "good",
    "sent": "good",
    "uncertain": "warning",
    "failed": "error",
    "proposed": "warning",
    "done": "good",
}


def require(request: HttpRequest, *permissions: str) -> None:
    if not request.user.has_perms(permissions):
        raise PermissionDenied


def render(request: HttpRequest, name: str, model: type[Model], **context: Any) -> TemplateResponse:
    shared = admin.site.each_context(request) | {"opts": model._meta, "list_url": list_url(model)}
    return TemplateResponse(request, f"admin/abuse/desk/{name}.html", shared | context)


def list_url(model: type[Model]) -> str:
    return reverse(f"admin:abuse_{model._meta.model_name}_changelist")


def case_url(pk: int) -> str:
    return reverse("admin:abuse_case_change", args=[pk])


def domain_url(request: HttpRequest, pk: int) -> str:
    """Returns the URL of a domain's page, or "" if the user may not open it."""
    may_view = request.user.has_perm("scans.view_domain") and admin.site.is_registered(Domain)
    return reverse("admin:scans_domain_change", args=[pk]) if may_view else ""


def badge(state: str, text: str) -> SafeString:
    return format_html('<span class="badge {}">{}</span>', _BADGE_CLASSES.get(state, ""), text)


def format_mail(subject: str, body: str) -> SafeString:
    return format_html('<pre class="mail"><strong>{}</strong>\n\n{}</pre>', subject, body)


def is_id(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19


def parse_ids(values: list[str]) -> list[int]:
    """Reads ids from a form or a query, where each value may hold several."""
    parts = [part for value in values for part in value.split(",") if part]
    if len(parts) > MAX_AT_ONCE or not all(map(is_id, parts)):
        raise BadRequest(f"expected at most {MAX_AT_ONCE} ids")
    return [int(part) for part in parts]


def selected_cases(request: HttpRequest) -> list[Case]:
    """Loads the cases that the query names as `ids`, by rank."""
    ids = parse_ids(request.GET.getlist("ids"))
    cases = Case.objects.unexpired().filter(pk__in=ids)
    return list(cases.select_related("domain").order_by("-rank", "pk"))


def preview_selection(
    model_admin: admin.ModelAdmin[Any], request: HttpRequest, rows: QuerySet[Any], view: str
) -> HttpResponse | None:
    """Redirects a list's action to its own page, with the ids of the selected rows."""
    ids = list(rows.values_list("pk", flat=True)[: MAX_AT_ONCE + 1])
    if len(ids) > MAX_AT_ONCE:
        model_admin.message_user(request, f"Choose at most {MAX_AT_ONCE} at a time.", "error")
        return None
    url = reverse(f"admin:abuse_{view}")
    return redirect(f"{url}?ids={','.join(map(str, ids))}")


def why_sending_waits() -> str:
    if not Operator.objects.exists():
        return "Nothing is sent until the operator has been recorded. It waits in the queue."
    return "Everything is paused. It waits in the queue until that ends." if everything_paused() else ""


def why_no_mail() -> str:
    return why_sending_waits() if mail.is_set_up() else f"{notices.NO_MAIL} You can read what waits under Notices."


class ExpiringRowsAdmin(CsvExportMixin, admin.ModelAdmin[M]):
    """A list that may be long, of rows that expire, and that only the desk's own functions write."""

    collected = "collected_at"  # the field that a row's age counts from
    paginator = CappedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    change_list_template = "admin/abuse/desk/list.html"

    allowed_lookups = ["domain", "case"]

    class Media:
        css = {"all": ["zonewatch/desk.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[M]:
        return super().get_queryset(request).filter(**{f"{self.collected}__gte": cutoffs()["web"]})

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def list_context(self, request: HttpRequest) -> dict[str, Any]:
        return {}

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        title = str(self.opts.verbose_name_plural).capitalize()
        context = {"title": title, "cap": COUNT_LIMIT} | self.list_context(request)
        response: HttpResponse = super().changelist_view(request, context)
        return response
