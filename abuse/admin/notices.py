"""The list of notices, sent and waiting."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from abuse import digests
from abuse.admin import desk
from abuse.campaigns import mails as campaign_mails
from abuse.models import Notice, Registrar
from abuse.notice_templates import Kind
from scans.limits import cutoffs


@admin.register(Notice)
class NoticeAdmin(desk.ExpiringRowsAdmin[Notice]):
    list_display = ["queued_at", "subject", "what", "status", "queued_by", "trouble"]
    csv_fields = {"status": ["state"]}
    list_display_links = ["subject"]
    list_filter = ["state", "kind"]
    allowed_lookups = ["domain", "case", "campaign"]
    search_fields = ["domain__name"]
    sortable_by = ()

    def list_context(self, request: HttpRequest) -> dict[str, Any]:
        return {"warning": desk.why_no_mail()}

    def get_fields(self, request: HttpRequest, obj: Notice | None = None) -> Any:
        address = ["to"] if request.user.has_perm("scans.view_contact") else []
        return ["what", *address, "status", "trouble", "case", "fault", "queued_at", "queued_by", "sent_at", "text"]

    def what(self, notice: Notice) -> str:
        return notice.title.capitalize()

    @admin.display(description="State")
    def status(self, notice: Notice) -> str:
        return desk.badge(notice.state, notice.get_state_display())

    def text(self, notice: Notice) -> str:
        if notice.campaign_id:
            return desk.format_mail(notice.subject, campaign_mails.stored_text(notice).body)
        if notice.kind != Kind.DIGEST:
            return desk.format_mail(notice.subject, notice.body)
        lines = notice.lines.filter(collected_at__gte=cutoffs()["web"], state__in=("queued", notice.state))
        # A digest stores only its lines, so that each can be erased.
        registrar = notice.registrar or Registrar(name="the registrar")
        return desk.format_mail(notice.subject, digests.draft(registrar, list(lines.order_by("pk"))).body)
