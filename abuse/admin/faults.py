"""The list of configuration faults."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST

from abuse import faults
from abuse.admin import desk, sending
from abuse.models import Fault
from abuse.notice_drafts import fault_title


class FaultFilter(admin.SimpleListFilter):
    title = "state"
    parameter_name = "show"
    csv_field = "mended_at"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("untold", "Present, with no notice"), ("all", "All, fixed ones too")]

    def choices(self, changelist: Any) -> Iterator[Any]:
        default, *others = super().choices(changelist)
        yield from (default | {"display": "Present"}, *others)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Fault]) -> QuerySet[Fault]:
        if self.value() == "all":
            return queryset
        present = queryset.filter(mended_at=None, ended_at=None)
        return present.filter(notice=None) if self.value() == "untold" else present


@require_POST
def look_for_faults(request: HttpRequest) -> HttpResponse:
    desk.require(request, "abuse.view_fault", desk.NOTIFY)
    faults.find_faults()
    messages.success(request, "The list has been updated from the latest findings.")
    return redirect(desk.list_url(Fault))


@admin.register(Fault)
class FaultAdmin(desk.ExpiringRowsAdmin[Fault]):
    collected = "seen_at"
    list_display = ["domain", "fault", "seen_at", "registrar", "notice_state"]
    csv_fields = {"notice_state": ["notice_text"]}
    list_filter = [FaultFilter, "code"]
    list_select_related = ["domain", "notice"]
    search_fields = ["domain__name", "domain__registrar"]
    sortable_by = ["seen_at"]
    fields = ["domain", "fault", "message", "seen_at", "mended_at", "notice_state"]
    actions = ["notify"]

    def get_urls(self) -> list[URLPattern]:
        wrap = self.admin_site.admin_view
        return [
            path("notify/", wrap(sending.notify_of_faults), name="abuse_fault_notify"),
            path("find/", wrap(look_for_faults), name="abuse_fault_find"),
            *super().get_urls(),
        ]

    def list_context(self, request: HttpRequest) -> dict[str, Any]:
        return {"warning": desk.why_no_mail(), "is_faults": True}

    def fault(self, fault: Fault) -> str:
        return fault_title(fault.code) + (" (fixed)" if fault.mended_at else "")

    def registrar(self, fault: Fault) -> str:
        return fault.domain.registrar

    @admin.display(description="Notice")
    def notice_state(self, fault: Fault) -> str:
        if notice := getattr(fault, "notice", None):
            return desk.badge(notice.state, notice.get_state_display())
        return self.notice_text(fault)

    def notice_text(self, fault: Fault) -> str:
        if notice := getattr(fault, "notice", None):
            return str(notice.get_state_display())
        return "none yet" if fault.domain.contact else "no contact"

    def has_notify_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(desk.NOTIFY)

    @admin.action(description="Notify the contacts…", permissions=["notify"])
    def notify(self, request: HttpRequest, queryset: QuerySet[Fault]) -> HttpResponse | None:
        return desk.preview_selection(self, request, queryset, "fault_notify")
