"""django-celery-beat's pages, cut down to what makes sense here: when each periodic task runs, and whether it does."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django_celery_beat import admin as _registers_its_pages  # noqa: F401
from django_celery_beat.models import ClockedSchedule, CrontabSchedule, IntervalSchedule, PeriodicTask, SolarSchedule

from core.admin.base import AuditedAdmin

admin.site.unregister([ClockedSchedule, CrontabSchedule, IntervalSchedule, PeriodicTask, SolarSchedule])


@admin.register(PeriodicTask)
class PeriodicTaskAdmin(AuditedAdmin):
    """Edits when a task runs. Entries cannot be added or deleted, because beat creates them itself."""

    list_display = ["name", "enabled", "runs", "last_run_at"]
    fields = ["name", "task", "enabled", "interval", "crontab", "last_run_at"]
    readonly_fields = ["name", "task", "last_run_at"]
    ordering = ["name"]
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).exclude(task__startswith="celery.").select_related("interval", "crontab")

    def runs(self, entry: Any) -> str:
        return str(entry.interval or entry.crontab)

    def describe(self, obj: Any) -> str:
        return f"{obj.name}: {self.runs(obj) if obj.enabled else 'switched off'}"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(CrontabSchedule, IntervalSchedule)
class TimingAdmin(admin.ModelAdmin[Any]):
    """Adds a schedule from the plus sign on a periodic task. Tasks share these rows, so none can be changed."""

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        return {}

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
