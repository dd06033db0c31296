"""The page that answers a complaint."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils import timezone

from core.admin.base import ReadOnlyAdmin
from scans.probes.names import BadName
from schedules.models import Complaint
from schedules.operations.complaints import ComplaintTarget, Search

_MINUTES = "%Y-%m-%dT%H:%M"


def _moment(label: str) -> forms.DateTimeField:
    return forms.DateTimeField(label=label, required=False, widget=forms.DateTimeInput({"type": "datetime-local"}))


class ComplaintForm(forms.Form):
    target = forms.CharField(label="Address or site", max_length=2000, widget=forms.TextInput({"size": 30}))
    since = _moment("From (UTC)")
    until = _moment("Until")
    after = forms.DateTimeField(required=False)
    shown = forms.CharField(required=False, max_length=5000)

    def clean_target(self) -> ComplaintTarget:
        try:
            return ComplaintTarget.of(self.cleaned_data["target"])
        except BadName as error:
            raise forms.ValidationError(f"That is neither an IP address nor a site's name: {error}.") from None

    def clean(self) -> None:
        given = self.cleaned_data
        if any(given.get(name) and given[name] < datetime(2000, 1, 1, tzinfo=UTC) for name in ("since", "until")):
            raise forms.ValidationError("That is too long ago.")
        given["until"] = given.get("until") or timezone.now()
        given["since"] = given.get("since") or given["until"] - timedelta(days=1)
        if given["since"] >= given["until"]:
            raise forms.ValidationError("The start must be before the end.")


@admin.register(Complaint)
class ComplaintAdmin(ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.look_up, "changelist", "view")]

    def look_up(self, request: HttpRequest) -> HttpResponse:
        end = timezone.now() + timedelta(minutes=1)
        window = {"since": (end - timedelta(days=1)).strftime(_MINUTES), "until": end.strftime(_MINUTES)}
        form = ComplaintForm(request.GET or None, initial=window)
        context: dict[str, Any] = {"form": form}
        if form.is_valid():
            given = form.cleaned_data
            search = Search(given["target"], given["since"], given["until"], given["after"], given["shown"].split())
            context |= {"sent": search.next_page(), "search": search, "continued": given["after"]}
            if search.after and not search.is_finished:
                onward = request.GET.copy()
                onward["after"] = search.after.isoformat()
                onward["shown"] = " ".join(search.shown)
                context["onward"] = onward.urlencode()
        return self.page(request, "admin/schedules/complaint.html", "Complaint look-up", **context)
