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
from abuse.admin.handovers import checked_url
from abuse.models import Hoster, NoticeSettings, NoticeTemplate
from abuse.parties import languages
from classification.registry import finding_kinds
from core.admin.base import AuditedAdmin
from core.audit import audit


class OneRowAdmin(admin.ModelAdmin[Any]):
    """Edits the one row that exists from the start."""

    class Media:
        css = {"all": ["zonewatch/desk.css"]}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        return redirect(f"admin:abuse_{self.opts.model_name}_change", self.model.objects.get().pk)


class NoticeTemplateForm(forms.ModelForm[NoticeTemplate]):
    def _kind(self) -> str:
        return str(self.cleaned_data.get("kind") or self.instance.kind)

    def _checked(self, name: str) -> str:
        text: str = self.cleaned_data[name]
        if self._kind() and (error := notice_templates.syntax_error(self._kind(), text)):
            raise forms.ValidationError(error)
        return text

    def clean_subject(self) -> str:
        subject = self._checked("subject")
        if "lines" in Template(subject).get_identifiers():
            raise forms.ValidationError("$lines belongs in the body.")
        return subject

    def clean_body(self) -> str:
        body = self._checked("body")
        used = Template(body).get_identifiers()
        for name in ("lines", "advice"):
            if name in notice_templates.EXAMPLES.get(self._kind(), ()) and name not in used:
                raise forms.ValidationError(f"This template needs ${name}.")
        return body

    class Meta:
        widgets = {
            "subject": forms.TextInput({"class": "vLargeTextField"}),
            "body": forms.Textarea({"rows": 20, "class": "vLargeTextField"}),
        }


@admin.register(NoticeTemplate)
class NoticeTemplateAdmin(AuditedAdmin):
    form = NoticeTemplateForm
    list_display = ["kind", "language", "subject", "active"]
    list_filter = ["kind", ("language", admin.AllValuesFieldListFilter)]
    actions = None

    class Media:
        css = {"all": ["zonewatch/desk.css"]}

    def get_fields(self, request: HttpRequest, obj: NoticeTemplate | None = None) -> Any:
        if not obj:
            return ["kind", "language", "subject", "body"]
        switch = [] if obj.language == languages.ENGLISH else ["active"]  # English is the last resort
        return ["subject", "body", *switch, "placeholders", "preview"]

    def get_readonly_fields(self, request: HttpRequest, obj: NoticeTemplate | None = None) -> list[str]:
        return ["placeholders", "preview"]

    def has_delete_permission(self, request: HttpRequest, obj: NoticeTemplate | None = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and notice_templates.is_shipped(obj))

    def placeholders(self, template: NoticeTemplate) -> str:
        return ", ".join(f"${name}" for name in notice_templates.EXAMPLES[template.kind])

    @admin.display(description="Preview, as saved")
    def preview(self, template: NoticeTemplate) -> str:
        stored = NoticeTemplate.objects.get(pk=template.pk)
        text = notice_templates.render(stored, notice_templates.EXAMPLES[template.kind])
        return desk.format_mail(text.subject, text.body)


def _fault_choices() -> list[tuple[str, str]]:
    return [(code, f"{kind.title} ({code})") for code, kind in finding_kinds().items()]


class NoticeSettingsForm(forms.ModelForm[NoticeSettings]):
    fault_codes = forms.MultipleChoiceField(
        label="Findings that count as faults",
        choices=_fault_choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    def clean_rdap_bootstrap_url(self) -> str:
        url = checked_url(self.cleaned_data["rdap_bootstrap_url"])
        return url.removesuffix("ipv4.json").removesuffix("ipv6.json")


@admin.register(NoticeSettings)
class NoticeSettingsAdmin(OneRowAdmin):
    form = NoticeSettingsForm
    fieldsets = [
        (None, {"fields": ["mail_server", "language"]}),
        ("Hosters", {"fields": ["ask_rdap", "rdap_bootstrap_url"]}),
        (
            "Sending by itself",
            {
                "description": "To tell all parties and remind them by itself, make a playbook automatic.",
                "fields": ["automatic_abuse", "automatic_faults", "automatic_digests", "fault_codes"],
            },
        ),
    ]
    readonly_fields = ["mail_server"]

    def mail_server(self, _: NoticeSettings) -> str:
        if not (server := settings.ZONEWATCH_SMTP):
            return notices.NO_MAIL
        return f"{server.host}, port {server.port}, as {settings.ZONEWATCH_MAIL_FROM}. {desk.why_sending_waits()}"

    def save_model(self, request: HttpRequest, obj: NoticeSettings, form: Any, change: bool) -> None:
        if "automatic_abuse" in form.changed_data:
            obj.automatic_abuse_since = timezone.now() if obj.automatic_abuse else None
        if "rdap_bootstrap_url" in form.changed_data:
            Hoster.objects.all().delete()
        super().save_model(request, obj, form, change)
        changes = "; ".join(f"{name}: {form.cleaned_data[name]}" for name in form.changed_data)
        audit(str(request.user), "notice settings changed", changes)
