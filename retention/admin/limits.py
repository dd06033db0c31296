"""The limits: what holds now, what is announced, and changing one after a preview."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import redirect
from django.urls import URLPattern

from retention import policies
from retention.admin.base import RecordAdmin, require
from retention.models import Policy
from retention.models.records import count_lines
from retention.purge import preview
from scans.limits import announced_changes, data_classes, limits_in_force

CHANGE = "retention.change_policy"


class LimitForm(forms.Form):
    days = forms.IntegerField(label="Maximum age in days")
    starts_on = forms.DateField(
        label="Start date",
        required=False,
        widget=forms.DateInput({"type": "date"}),
        help_text="Only for a longer limit. It starts at 00:00 UTC, and the public about page announces it until then.",
    )


@admin.register(Policy)
class PolicyAdmin(RecordAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "policy_changelist"),
            self.route("<slug:name>/edit/", self.edit, "policy_edit"),
            self.route("<slug:name>/withdraw/", self.withdraw, "policy_withdraw"),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        days = limits_in_force()
        coming = {each.data_class: each for each in announced_changes()}
        classes = [(each, days[name], coming.get(name)) for name, each in data_classes().items()]
        return self.page(request, "limits", "Limits", classes=classes, history=Policy.objects.order_by("-id")[:50])

    def edit(self, request: HttpRequest, name: str) -> HttpResponse:
        require(request, CHANGE)
        if name not in data_classes():
            raise Http404
        current = limits_in_force()[name]
        form = LimitForm(request.POST or None, initial={"days": current})
        context: dict[str, Any] = {"data_class": data_classes()[name], "current": current, "form": form}
        if form.is_valid():
            days = form.cleaned_data["days"]
            starts_on = form.cleaned_data["starts_on"]
            # Only the very change that was previewed can be confirmed.
            previewed = f"{current} {days} {starts_on}"
            confirmed = "confirm" in request.POST
            try:
                if confirmed and request.POST.get("previewed") == previewed:
                    change = policies.set_limit(name, days, str(request.user), starts_on)
                    outcome = "is announced" if change.is_longer else "holds now; the next purge removes what is older"
                    messages.success(request, f"The new limit for {name} {outcome}.")
                    return redirect("admin:retention_policy_changelist")
                change = policies.plan_change(name, days, starts_on)
            except policies.InvalidLimit as refusal:
                form.add_error(refusal.field, str(refusal))
            else:
                if confirmed:
                    messages.warning(request, "Nothing has been changed: that was not the limit in the preview.")
                lines = [] if change.is_longer else count_lines(preview(policies.periods_after(change)))
                replaces = [each for each in announced_changes() if each.data_class == name]
                context |= {"change": change, "lines": lines, "previewed": previewed, "replaces": replaces}
        return self.page(request, "limit_edit", f"Change the limit for {name}", **context)

    def withdraw(self, request: HttpRequest, name: str) -> HttpResponse:
        require(request, CHANGE)
        if request.method != "POST":
            return HttpResponseNotAllowed(["POST"])
        if policies.withdraw_announcement(name, str(request.user)):
            messages.success(request, f"The announced limit for {name} is withdrawn.")
        else:
            messages.warning(request, f"No change of {name} is waiting to start.")
        return redirect("admin:retention_policy_changelist")
