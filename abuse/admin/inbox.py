"""The inbox, its panel on a case's page, and the settings of the public form."""

from typing import Any

from django.conf import settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.utils.html import format_html, format_html_join

from abuse.admin import desk
from abuse.inbox.receiving import BOUNCE_ALARM
from abuse.models import Case, InboxLink, InboxMessage, ReportForm
from core.alarms import clear_alarm
from core.audit import audit
from scans.limits import cutoffs

_ON_A_CASE = 10


@admin.register(InboxMessage)
class InboxAdmin(desk.ExpiringRowsAdmin[InboxMessage]):
    collected = "received_at"
    list_display = ["title", "attention", "kind", "about", "received_at"]
    csv_fields = {"title": ["subject"], "attention": ["needs_attention"]}
    list_display_links = ["title"]
    list_filter = ["needs_attention", "kind"]
    allowed_lookups = ["links__case"]
    search_fields = ["subject", "links__domain__name__exact"]
    search_help_text = "Words of the subject, a receipt, or a domain's exact name."
    ordering = ["-id"]
    sortable_by = ()
    actions = ["mark_as_handled"]
    change_form_template = "admin/abuse/desk/inbox_message.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[InboxMessage]:
        first_domain = InboxLink.objects.filter(message=OuterRef("pk")).order_by("pk").values("domain__name")[:1]
        unexpired = super().get_queryset(request).filter(received_at__gte=cutoffs()["content"])
        return unexpired.annotate(first_domain=Subquery(first_domain))

    def list_context(self, request: HttpRequest) -> dict[str, Any]:
        return {"warning": "" if settings.ZONEWATCH_IMAP else "No mailbox is read. An admin sets ZONEWATCH_IMAP_URL."}

    def get_fields(self, request: HttpRequest, obj: InboxMessage | None = None) -> Any:
        sender = ["sender"] if request.user.has_perm("scans.view_contact") else []
        left_out = ["left_out"] if obj and obj.dropped else []
        return ["kind", "received_at", *sender, "result", "attention", "cases", "message", *left_out]

    def has_handle_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("abuse.change_inboxmessage")

    @admin.display(description="Subject")
    def title(self, message: InboxMessage) -> str:
        return message.subject or "(no subject)"

    @admin.display(description="State")
    def attention(self, message: InboxMessage) -> str:
        return desk.badge("open", "needs attention") if message.needs_attention else desk.badge("", "handled")

    @admin.display(description="First domain")
    def about(self, message: Any) -> str:
        return message.first_domain or "–"

    def cases(self, message: InboxMessage) -> str:
        links = message.links.exclude(case=None).values_list("case", "domain__name")
        rows = [(desk.case_url(pk), pk, name) for pk, name in links]
        return format_html_join(", ", '<a href="{}">Case {} ({})</a>', rows) or "none"

    def message(self, message: InboxMessage) -> str:
        return desk.format_mail(message.subject, message.text)

    @admin.display(description="Not reported")
    def left_out(self, message: InboxMessage) -> str:
        return format_html('<pre class="mail">{}</pre>', message.dropped)

    @admin.action(description="Mark as handled", permissions=["handle"])
    def mark_as_handled(self, request: HttpRequest, messages: QuerySet[InboxMessage]) -> None:
        waiting = InboxMessage.objects.filter(needs_attention=True)
        count = waiting.filter(pk__in=messages.values("pk")).update(needs_attention=False)
        if not waiting.filter(kind=InboxMessage.Kind.BOUNCE).exists():
            clear_alarm(BOUNCE_ALARM)
        audit(str(request.user), "inbox messages handled", f"{count:,}")
        self.message_user(request, f"Marked {count:,} as handled.")


@desk.case_panels.add(60)
def messages_panel(request: HttpRequest, case: Case) -> str:
    if not request.user.has_perm("abuse.view_inboxmessage"):
        return ""
    messages = InboxMessage.objects.filter(links__case=case, received_at__gte=cutoffs()["content"])
    latest = list(messages.order_by("-pk")[:_ON_A_CASE])
    context = {"case": case, "latest": latest, "has_more": len(latest) == _ON_A_CASE}
    return render_to_string("admin/abuse/desk/case_inbox.html", context, request) if latest else ""


@admin.register(ReportForm)
class ReportFormAdmin(admin.ModelAdmin[ReportForm]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: ReportForm | None = None) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        return redirect("admin:abuse_reportform_change", ReportForm.objects.get_or_create(pk=1)[0].pk)

    def save_model(self, request: HttpRequest, obj: ReportForm, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        changes = "; ".join(f"{name}: {form.cleaned_data[name]}" for name in form.changed_data)
        audit(str(request.user), "public report form changed", changes)
