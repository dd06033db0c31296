"""The settings and templates of notices."""

from string import Template
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from abuse import notice_templates, notices
from abuse.admin import desk
from abuse.models import NoticeSettings, NoticeTemplate
from classification.registry import finding_kinds
from core.audit import audit


class FixedRowsAdmin(admin.ModelAdmin[Any]):
    """Edits rows that exist from the start, and cannot be added or deleted."""

    class Media:
        css = {"all": ["zonewatch/desk.css"]}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class NoticeTemplateForm(forms.ModelForm[NoticeTemplate]):
    def _checked(self, name: str) -> str:
        text: str = self.cleaned_data[name]
        if error := notice_templates.syntax_error(self.instance.kind, text):
            raise forms.ValidationError(error)
        return text

    def clean_subject(self) -> str:
        subject = self._checked("subject")
        if "lines" in Template(subject).get_identifiers():
            raise forms.ValidationError("$lines belongs in the body.")
        return subject

    def clean_body(self) -> str:
        body = self._checked("body")
        if self.instance.kind == notice_templates.Kind.DIGEST and "lines" not in Template(body).get_identifiers():
            raise forms.ValidationError("A digest needs $lines.")
        return body

    class Meta:
        widgets = {
            "subject": forms.TextInput({"class": "vLargeTextField"}),
            "body": forms.Textarea({"rows": 20, "class": "vLargeTextField"}),
        }


@admin.register(NoticeTemplate)
class NoticeTemplateAdmin(FixedRowsAdmin):
    form = NoticeTemplateForm
    list_display = ["kind", "subject"]
    fields = ["subject", "body", "placeholders", "preview"]
    readonly_fields = ["placeholders", "preview"]

    def placeholders(self, template: NoticeTemplate) -> str:
        return ", ".join(f"${name}" for name in notice_templates.EXAMPLES[template.kind])

    @admin.display(description="Preview, as saved")
    def preview(self, template: NoticeTemplate) -> str:
        text = notice_templates.render(template.kind, notice_templates.EXAMPLES[template.kind])
        return desk.format_mail(text.subject, text.body)

    def save_model(self, request: HttpRequest, obj: NoticeTemplate, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        audit(str(request.user), "notice template changed", str(obj))


def _fault_choices() -> list[tuple[str, str]]:
    return [(code, f"{kind.title} ({code})") for code, kind in finding_kinds().items()]


class NoticeSettingsForm(forms.ModelForm[NoticeSettings]):
    fault_codes = forms.MultipleChoiceField(
        label="Findings that count as faults",
        choices=_fault_choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )


@admin.register(NoticeSettings)
class NoticeSettingsAdmin(FixedRowsAdmin):
    form = NoticeSettingsForm
    fields = ["mail_server", "automatic_abuse", "automatic_faults", "automatic_digests", "fault_codes"]
    readonly_fields = ["mail_server"]

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        return redirect("admin:abuse_noticesettings_change", NoticeSettings.objects.get().pk)

    def mail_server(self, _: NoticeSettings) -> str:
        if not (server := settings.ZONEWATCH_SMTP):
            return notices.NO_MAIL
        return f"{server.host}, port {server.port}, as {settings.ZONEWATCH_MAIL_FROM}. {desk.why_sending_waits()}"

    def save_model(self, request: HttpRequest, obj: NoticeSettings, form: Any, change: bool) -> None:
        if "automatic_abuse" in form.changed_data:
            obj.automatic_abuse_since = timezone.now() if obj.automatic_abuse else None
        super().save_model(request, obj, form, change)
        changes = "; ".join(f"{name}: {form.cleaned_data[name]}" for name in form.changed_data)
        audit(str(request.user), "notice settings changed", changes)
