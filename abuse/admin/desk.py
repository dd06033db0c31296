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
from core.admin.base import COUNT_LIMIT, CappedPaginator
from scans.admin.panels import Slot
from scans.limits import cutoffs
from scans.models import Domain
from schedules.models import Operator
from schedules.operations.controls import everything_paused

M = TypeVar("M", bound=Model)

case_buttons = Slot()  # (request, case): an <a class="button">, or a small form, at the top of a case's page
related_panels = Slot()  # (request, case, snapshot): more under "Related domains" on that page

VIEW, DECIDE = "abuse.view_case", "abuse.change_case"
NOTIFY, DISCLOSE = "abuse.add_notice", "abuse.add_disclosure"
MAX_AT_ONCE = 500
COUNT_UP_TO = COUNT_LIMIT
TONES = {
    "open": "warning",
    "confirmed": "error",
    "dismissed": "good",
    "sent": "good",
    "uncertain": "warning",
    "failed": "error",
}


def require(request: HttpRequest, *permissions: str) -> None:
    if not request.user.has_perms(permissions):
        raise PermissionDenied


def page(request: HttpRequest, name: str, model: type[Model], **context: Any) -> TemplateResponse:
    shared = admin.site.each_context(request) | {"opts": model._meta, "list_url": list_url(model)}
    return TemplateResponse(request, f"admin/abuse/desk/{name}.html", shared | context)


def list_url(model: type[Model]) -> str:
    return reverse(f"admin:abuse_{model._meta.model_name}_changelist")


def case_url(pk: int) -> str:
    return reverse("admin:abuse_case_change", args=[pk])


def domain_url(request: HttpRequest, pk: int) -> str:
    """Empty for a user who may not open that page."""
    may = request.user.has_perm("scans.view_domain") and admin.site.is_registered(Domain)
    return reverse("admin:scans_domain_change", args=[pk]) if may else ""


def badge(state: str, text: str) -> SafeString:
    return format_html('<span class="badge {}">{}</span>', TONES.get(state, ""), text)


def numbers(values: list[str]) -> list[int]:
    """Ids from a form or a query, where each value may hold several."""
    parts = [part for value in values for part in value.split(",") if part]
    if len(parts) > MAX_AT_ONCE or not all(part.isascii() and part.isdigit() and len(part) < 19 for part in parts):
        raise BadRequest(f"expected at most {MAX_AT_ONCE} ids")
    return [int(part) for part in parts]


def preview_selection(
    model_admin: admin.ModelAdmin[Any], request: HttpRequest, rows: QuerySet[Any], view: str
) -> HttpResponse | None:
    """For a list's action that has a page of its own."""
    ids = list(rows.values_list("pk", flat=True)[: MAX_AT_ONCE + 1])
    if len(ids) > MAX_AT_ONCE:
        model_admin.message_user(request, f"Choose at most {MAX_AT_ONCE} at a time.", "error")
        return None
    return redirect(f"{reverse(f'admin:abuse_{view}')}?ids={','.join(map(str, ids))}")


def why_nothing_leaves() -> str:
    if not Operator.objects.exists():
        return "Nothing leaves until the operator has been recorded. It waits in the queue."
    return "Everything is paused. It waits in the queue until that ends." if everything_paused() else ""


def why_no_mail() -> str:
    return why_nothing_leaves() if mail.is_set_up() else notices.NO_MAIL


class CollectedAdmin(admin.ModelAdmin[M]):
    """A list that may be long, of rows that expire, and that only the desk's own functions write."""

    collected = "collected_at"
    paginator = CappedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    change_list_template = "admin/abuse/desk/list.html"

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

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Django allows a filter on any column, with which a hidden address could be guessed letter by letter."""
        name = lookup.removesuffix("__exact")
        return name in ("domain", "case") or any(
            name == getattr(each, "parameter_name", each) for each in self.list_filter
        )

    def list_context(self, request: HttpRequest) -> dict[str, Any]:
        return {}

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        title = str(self.opts.verbose_name_plural).capitalize()
        return super().changelist_view(request, {"title": title, "cap": COUNT_UP_TO} | self.list_context(request))
