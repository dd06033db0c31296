"""Notices, their templates and settings, configuration faults, and registrars' digests."""

from collections.abc import Iterator
from string import Template
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from abuse import faults, mail, notices, wording
from abuse.admin import desk, sending
from abuse.models import Fault, Notice, NoticeSettings, NoticeTemplate, Registrar
from classification.registry import finding_kinds
from core.audit import audit
from scans.limits import cutoffs
from scans.models import Domain


def _mail_text(subject: str, body: str) -> str:
    return format_html('<pre class="mail"><strong>{}</strong>\n\n{}</pre>', subject, body)


@admin.register(Notice)
class NoticeAdmin(desk.CollectedAdmin[Notice]):
    list_display = ["queued_at", "subject", "status", "queued_by", "trouble"]
    list_display_links = ["subject"]
    list_filter = ["state", "kind"]
    search_fields = ["domain__name"]
    sortable_by = ()

    def list_context(self, request: HttpRequest) -> dict[str, Any]:
        return {"warning": desk.why_no_mail()}

    def get_fields(self, request: HttpRequest, obj: Notice | None = None) -> Any:
        address = ["to"] if request.user.has_perm("scans.view_contact") else []
        return [*address, "status", "trouble", "case", "fault", "queued_at", "queued_by", "sent_at", "text"]

    @admin.display(description="State")
    def status(self, notice: Notice) -> str:
        return desk.badge(notice.state, notice.get_state_display())

    def text(self, notice: Notice) -> str:
        lines = notice.lines.filter(collected_at__gte=cutoffs()["web"], state__in=("queued", notice.state)).order_by(
            "pk"
        )
        return _mail_text(notice.subject, notice.body or "\n".join(dict.fromkeys(line.what for line in lines)))


class FixedRows(admin.ModelAdmin[Any]):
    """Settings that exist from the start."""

    class Media:
        css = {"all": ["zonewatch/desk.css"]}

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class TemplateForm(forms.ModelForm[NoticeTemplate]):
    def _checked(self, name: str) -> str:
        text: str = self.cleaned_data[name]
        if mistake := wording.mistake(self.instance.kind, text):
            raise forms.ValidationError(mistake)
        return text

    def clean_subject(self) -> str:
        if "lines" in Template(self._checked("subject")).get_identifiers():
            raise forms.ValidationError("$lines belongs in the body.")
        return self._checked("subject")

    def clean_body(self) -> str:
        if (
            self.instance.kind == wording.Kind.DIGEST
            and "lines" not in Template(self._checked("body")).get_identifiers()
        ):
            raise forms.ValidationError("A digest needs $lines.")
        return self._checked("body")

    class Meta:
        widgets = {
            "subject": forms.TextInput({"class": "vLargeTextField"}),
            "body": forms.Textarea({"rows": 20, "class": "vLargeTextField"}),
        }


@admin.register(NoticeTemplate)
class TemplateAdmin(FixedRows):
    form = TemplateForm
    list_display = ["kind", "subject"]
    fields = ["subject", "body", "placeholders", "preview"]
    readonly_fields = ["placeholders", "preview"]

    def placeholders(self, template: NoticeTemplate) -> str:
        return ", ".join(f"${name}" for name in wording.EXAMPLES[template.kind])

    @admin.display(description="Preview, as saved")
    def preview(self, template: NoticeTemplate) -> str:
        return _mail_text(*wording.write(template.kind, wording.EXAMPLES[template.kind]))

    def save_model(self, request: HttpRequest, obj: NoticeTemplate, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        audit(str(request.user), "notice template changed", str(obj))


def _fault_choices() -> list[tuple[str, str]]:
    return [(code, f"{kind.title} ({code})") for code, kind in finding_kinds().items()]


class SettingsForm(forms.ModelForm[NoticeSettings]):
    fault_codes = forms.MultipleChoiceField(
        label="Findings that count as faults",
        choices=_fault_choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )


@admin.register(NoticeSettings)
class SettingsAdmin(FixedRows):
    form = SettingsForm
    fields = ["mail_server", "automatic_abuse", "automatic_faults", "automatic_digests", "fault_codes"]
    readonly_fields = ["mail_server"]

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        return redirect("admin:abuse_noticesettings_change", NoticeSettings.objects.get().pk)

    def mail_server(self, _: NoticeSettings) -> str:
        if not (server := settings.ZONEWATCH_SMTP):
            return notices.NO_MAIL
        return f"{server.host}, port {server.port}, as {settings.ZONEWATCH_MAIL_FROM}. {desk.why_nothing_leaves()}"

    def save_model(self, request: HttpRequest, obj: NoticeSettings, form: Any, change: bool) -> None:
        if "automatic_abuse" in form.changed_data:
            obj.automatic_abuse_since = timezone.now() if obj.automatic_abuse else None
        super().save_model(request, obj, form, change)
        changes = "; ".join(f"{name}: {form.cleaned_data[name]}" for name in form.changed_data)
        audit(str(request.user), "notice settings changed", changes)


class FaultFilter(admin.SimpleListFilter):
    title = "state"
    parameter_name = "show"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("untold", "Present, with no notice"), ("all", "All, mended ones too")]

    def choices(self, changelist: Any) -> Iterator[Any]:
        default, *others = super().choices(changelist)
        yield from (default | {"display": "Present"}, *others)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Fault]) -> QuerySet[Fault]:
        present = queryset.filter(mended_at=None, ended_at=None)
        return {"all": queryset, "untold": present.filter(notice=None)}.get(self.value() or "", present)


@require_POST
def look_for_faults(request: HttpRequest) -> HttpResponse:
    desk.require(request, "abuse.view_fault", desk.NOTIFY)
    faults.find_faults()
    messages.success(request, "The list follows the latest findings.")
    return redirect(desk.list_url(Fault))


@admin.register(Fault)
class FaultAdmin(desk.CollectedAdmin[Fault]):
    collected = "seen_at"
    list_display = ["domain", "fault", "seen_at", "registrar", "told"]
    list_filter = [FaultFilter, "code"]
    list_select_related = ["domain", "notice"]
    search_fields = ["domain__name", "domain__registrar"]
    sortable_by = ["seen_at"]
    fields = ["domain", "fault", "message", "seen_at", "mended_at", "told"]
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
        return notices.fault_title(fault.code) + (" (mended)" if fault.mended_at else "")

    def registrar(self, fault: Fault) -> str:
        return fault.domain.registrar

    @admin.display(description="Notice")
    def told(self, fault: Fault) -> str:
        if notice := getattr(fault, "notice", None):
            return desk.badge(notice.state, notice.get_state_display())
        return "none yet" if fault.domain.contact else "no contact"

    def has_notify_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(desk.NOTIFY)

    @admin.action(description="Notify the contacts…", permissions=["notify"])
    def notify(self, request: HttpRequest, queryset: QuerySet[Fault]) -> HttpResponse | None:
        return desk.preview_selection(self, request, queryset, "fault_notify")


class RegistrarForm(forms.ModelForm[Registrar]):
    def clean_address(self) -> str:
        address: str = self.cleaned_data["address"]
        if not mail.mailbox(address):
            raise forms.ValidationError("Give one plain e-mail address.")
        return address


@admin.register(Registrar)
class RegistrarAdmin(admin.ModelAdmin[Registrar]):
    form = RegistrarForm
    list_display = ["name", "address", "last_digest_at", "next_digest"]
    search_fields = ["name"]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(sending.digest)
        return [path("<int:pk>/digest/", view, name="abuse_registrar_digest"), *super().get_urls()]

    def next_digest(self, registrar: Registrar) -> str:
        url = reverse("admin:abuse_registrar_digest", args=[registrar.pk])
        return format_html('<a href="{}">Preview and send</a>', url)

    def save_model(self, request: HttpRequest, obj: Registrar, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        audit(str(request.user), "digest address set", f"{obj.name}: {obj.address}")
        if "name" in form.changed_data and not Domain.objects.filter(registrar=obj.name).exists():
            messages.warning(request, f"No domain has the registrar “{obj.name}” yet. Check its spelling.")
