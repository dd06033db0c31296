"""Alarms and the audit trail, to be read only."""

from django.contrib import admin

from core.admin.badges import Badge
from core.admin.base import ReadOnlyAdmin
from core.models import Alarm, AuditEntry


@admin.register(Alarm)
class AlarmAdmin(ReadOnlyAdmin):
    list_display = ["raised_at", "state", "message", "cleared_at"]
    list_display_links = None
    search_fields = ["message"]
    csv_fields = {"state": ["state_text"]}

    def state(self, alarm: Alarm) -> str:
        return Badge(self.state_text(alarm), "" if alarm.cleared_at else "error").html()

    def state_text(self, alarm: Alarm) -> str:
        return "over" if alarm.cleared_at else "open"


@admin.register(AuditEntry)
class AuditEntryAdmin(ReadOnlyAdmin):
    list_display = ["at", "actor", "action", "detail"]
    list_display_links = None
    list_filter = ["at"]
    search_fields = ["actor", "action", "detail"]
