"""Alarms and the audit trail, to be read only."""

from django.contrib import admin
from django.utils.html import format_html

from core.admin.base import ReadOnlyAdmin
from core.models import Alarm, AuditEntry


@admin.register(Alarm)
class AlarmAdmin(ReadOnlyAdmin):
    list_display = ["raised_at", "state", "message", "cleared_at"]
    list_display_links = None
    search_fields = ["message"]

    def state(self, alarm: Alarm) -> str:
        return format_html(
            '<span class="badge {}">{}</span>', *(("", "over") if alarm.cleared_at else ("error", "open"))
        )


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    list_display = ["at", "actor", "action", "detail"]
    list_display_links = None
    list_filter = ["at"]
    search_fields = ["actor", "action", "detail"]
