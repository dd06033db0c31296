"""Where exports go, and how often."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest

from core.admin.badges import Badge
from core.alarms import clear_alarm
from core.audit import audit
from core.csv_export import CsvExportMixin
from reports.export import targets
from reports.export.locations import ExportError, normalised, require_pyarrow
from reports.models import ExportTarget
from schedules.operations.controls import may_send

_STATE_FIELDS = ("health", "finished_at", "error")


class TargetForm(forms.ModelForm[ExportTarget]):
    class Meta:
        model = ExportTarget
        fields = ["location", "every_hours", "with_cases"]
        help_texts = {
            "location": "The full path of a folder that hosts share, s3://BUCKET/PREFIX or hdfs://HOST:PORT/FOLDER. "
            "For S3, add ?endpoint=https://HOST:PORT&amp;region=REGION if needed; the keys come from each host's "
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        }

    def clean_location(self) -> str:
        text: str = self.cleaned_data["location"]
        if not text.startswith("/") and "://" not in text:
            raise forms.ValidationError("Give a folder's full path, or a URL.")
        try:
            require_pyarrow()
            return normalised(text)
        except (ValueError, ExportError) as error:
            raise forms.ValidationError(f"This cannot be used: {error}.") from error


def _health(target: ExportTarget) -> Badge:
    if target.error:
        return Badge("failing", "error")
    if not target.every_hours:
        return Badge("by hand")
    if targets.is_due(target):
        if "://" in target.location and not may_send():
            return Badge("sending is paused or not approved", "warning")
        return Badge("due")
    return Badge("up to date", "good") if targets.is_complete(target) else Badge("running")


@admin.register(ExportTarget)
class TargetAdmin(CsvExportMixin):
    form = TargetForm
    list_display = ["location", "every_hours", "with_cases", "health", "finished_at", "error"]
    csv_fields = {"health": ["health_text"]}
    ordering = ["location"]
    actions = ["export_now"]
    delete_confirmation_template = "admin/reports/exporttarget/delete.html"

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        """Leaves out bulk deletion, so that the warning about each target's files is seen."""
        return {name: action for name, action in super().get_actions(request).items() if name != "delete_selected"}

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"every_hours": 24}

    def get_readonly_fields(self, request: HttpRequest, obj: ExportTarget | None = None) -> list[str]:
        if not obj:
            return []
        # Another location would leave the files in this one unmanaged.
        return ["location", *_STATE_FIELDS] if obj.used else list(_STATE_FIELDS)

    def get_fields(self, request: HttpRequest, obj: ExportTarget | None = None) -> Any:
        return ["location", "every_hours", "with_cases", *(_STATE_FIELDS if obj else ())]

    @admin.display(description="Health")
    def health(self, target: ExportTarget) -> str:
        return _health(target).html()

    def health_text(self, target: ExportTarget) -> str:
        return _health(target).text

    @admin.action(description="Export now", permissions=["change"])
    def export_now(self, request: HttpRequest, queryset: QuerySet[ExportTarget]) -> None:
        if count := queryset.filter(every_hours__isnull=False).update(attempted_at=None):
            self.message_user(request, f"{count} will be exported within a minute.")
        if queryset.filter(every_hours=None).exists():
            self.message_user(request, "A target needs a schedule to be exported from here.", messages.WARNING)

    def save_model(self, request: HttpRequest, obj: ExportTarget, form: Any, change: bool) -> None:
        if change:  # an export may have started since this was read
            if obj.error:  # try again at once
                obj.attempted_at = None
                obj.error = ""
            obj.save(update_fields=[*form.changed_data, "attempted_at", "error"])
            clear_alarm(obj.alarm)
        else:
            obj.save()
        schedule = f"every {obj.every_hours} h" if obj.every_hours else "by hand"
        cases = ", with abuse cases" if obj.with_cases else ""
        audit(str(request.user), f"export target {'changed' if change else 'added'}", f"{obj}, {schedule}{cases}")

    def delete_model(self, request: HttpRequest, obj: ExportTarget) -> None:
        targets.forget(obj.location, str(request.user))
