"""The pages on which suspensions and releases are proposed and approved, and the webhook's settings."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path

from abuse import case_urls
from abuse.admin import desk
from abuse.admin.handovers import MIN_SECRET_LENGTH, checked_url
from abuse.admin.notice_settings import OneRowAdmin
from abuse.admin.takedown import PROPOSE
from abuse.models import Case, RegistryRequest, RegistryWebhook
from abuse.notices import NotSendable
from abuse.suspensions import approvals, warnings
from core.audit import audit

APPROVE = "abuse.change_registryrequest"


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=2000, widget=forms.Textarea({"rows": 3}))


class DecisionForm(forms.Form):
    note = forms.CharField(max_length=2000, required=False, widget=forms.Textarea({"rows": 2}))


def propose(request: HttpRequest, case_id: int, action: str) -> HttpResponse:
    desk.require(request, desk.VIEW, PROPOSE)
    case = get_object_or_404(Case.objects.unexpired(), pk=case_id)
    if action not in RegistryRequest.Action.values:
        raise BadRequest("expected suspend or release")
    form = ReasonForm(request.POST if request.method == "POST" else None, label_suffix="")
    if form.is_valid():
        try:
            approvals.propose(case, action, form.cleaned_data["reason"], str(request.user))
            messages.success(request, "Proposed. A second person has to approve it.")
        except NotSendable as refusal:
            messages.warning(request, f"Not proposed: {refusal}")
        return redirect(desk.case_url(case.pk))
    return desk.render(
        request,
        "propose",
        RegistryRequest,
        title=f"Propose the {RegistryRequest.Action(action).label} of {case.domain}",
        form=form,
        refusal=approvals.why_not_proposable(case, action),
        warnings=warnings.against_suspending(case) if action == RegistryRequest.Action.SUSPEND else [],
        back=desk.case_url(case.pk),
    )


def _decide(request: HttpRequest, subject: RegistryRequest, note: str) -> None:
    actor = str(request.user)
    match request.POST.get("do"):
        case "approve":
            approvals.approve(subject, actor, note)
        case "reject":
            approvals.reject(subject, actor, note)
        case "withdraw":
            approvals.withdraw(subject, actor, note)
        case "send_again":
            approvals.send_again(subject, actor)
        case _:
            raise BadRequest("expected approve, reject, withdraw or send_again")


@admin.register(RegistryRequest)
class RegistryRequestAdmin(desk.ExpiringRowsAdmin[RegistryRequest]):
    list_display = ["domain", "action", "status", "proposed_at", "proposed_by", "delivery"]
    csv_fields = {"status": ["state", "approved_by", "done_at"]}
    list_display_links = ["domain"]
    list_filter = ["state", "action"]
    list_select_related = ["domain"]
    search_fields = ["domain__name"]
    ordering = ["-id"]
    sortable_by = ()

    def get_urls(self) -> list[URLPattern]:
        routes: list[tuple[str, Any, str]] = [
            ("", self.changelist_view, "changelist"),
            ("<int:pk>/change/", self.request_page, "change"),
            ("propose/<int:case_id>/<str:action>/", propose, "propose"),
        ]
        guard = self.admin_site.admin_view
        return [path(route, guard(view), name=f"abuse_registryrequest_{name}") for route, view, name in routes]

    @admin.display(description="State")
    def status(self, subject: RegistryRequest) -> str:
        return desk.badge(subject.state, subject.get_state_display())

    def request_page(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_view_permission(request) or not request.user.has_perm(desk.VIEW):
            raise PermissionDenied
        subject = get_object_or_404(self.get_queryset(request), pk=pk)
        form = DecisionForm(request.POST if request.method == "POST" else None, label_suffix="")
        if form.is_valid():
            desk.require(request, APPROVE)
            try:
                _decide(request, subject, form.cleaned_data["note"])
            except NotSendable as refusal:
                messages.warning(request, str(refusal))
            return redirect(request.path)
        is_proposed = subject.state == RegistryRequest.State.PROPOSED
        return desk.render(
            request,
            "registry_request",
            RegistryRequest,
            title=str(subject),
            subject=subject,
            form=form,
            urls=case_urls.urls_up(subject.case),
            warnings=approvals.warnings_of(subject) if is_proposed else [],
            refusal=approvals.why_not_approvable(subject, str(request.user)) if is_proposed else "",
            is_own=subject.proposed_by == str(request.user),
            has_webhook=bool(RegistryWebhook.objects.get().url),
            waiting=desk.why_sending_waits(),
        )


class WebhookForm(forms.ModelForm[RegistryWebhook]):
    secret = forms.CharField(
        label="Signing key",
        min_length=MIN_SECRET_LENGTH,
        max_length=500,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"}),
        help_text="It is never shown again; leave it empty to keep it.",
    )

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        return url and checked_url(url)

    def clean(self) -> None:
        values = self.cleaned_data
        if values.get("url") and not values.get("secret") and "secret" not in self.errors:
            if "url" in self.changed_data or not self.instance.secret:
                self.add_error("secret", "Enter the signing key. It is not carried over to another URL.")
            else:
                values["secret"] = self.instance.secret


@admin.register(RegistryWebhook)
class RegistryWebhookAdmin(OneRowAdmin):
    form = WebhookForm

    def get_fields(self, request: HttpRequest, obj: RegistryWebhook | None = None) -> Any:
        # A field that is read-only shows its value.
        return ["url", "secret"] if self.has_change_permission(request, obj) else ["url"]

    def save_model(self, request: HttpRequest, obj: RegistryWebhook, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        audit(str(request.user), "suspension webhook set", obj.url.partition("?")[0] or "none")
