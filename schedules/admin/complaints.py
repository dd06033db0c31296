"""The page that answers a complaint."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils import timezone

from core.admin.base import ReadOnlyAdmin
from core.csv_export import PARAMETER as CSV_PARAMETER
from core.csv_export import csv_download
from scans.probes.names import BadName
from schedules.models import Complaint
from schedules.operations.complaints import ComplaintTarget, Search, SentRequest

_MINUTES = "%Y-%m-%dT%H:%M"
_CSV_COLUMNS = {
    "When (UTC)": "at",
    "Protocol": "protocol",
    "Host": "host",
    "Address": "address",
    "What": "what",
    "Answer": "outcome",
    "In the scan of": "domain",
}


def _moment(label: str) -> forms.DateTimeField:
    return forms.DateTimeField(label=label, required=False, widget=forms.DateTimeInput({"type": "datetime-local"}))


class ComplaintForm(forms.Form):
    target = forms.CharField(label="Address, network or site", max_length=2000, widget=forms.TextInput({"size": 30}))
    since = _moment("From (UTC)")
    until = _moment("Until")
    after = forms.DateTimeField(required=False)
    shown = forms.CharField(required=False, max_length=5000)

    def clean_target(self) -> ComplaintTarget:
        try:
            return ComplaintTarget.of(self.cleaned_data["target"])
        except BadName as error:
            raise forms.ValidationError(
                f"That is neither an IP address, a network nor a site's name: {error}."
            ) from None

    def clean(self) -> None:
        given = self.cleaned_data
        if any(given.get(name) and given[name] < datetime(2000, 1, 1, tzinfo=UTC) for name in ("since", "until")):
            raise forms.ValidationError("That is too long ago.")
        given["until"] = given.get("until") or timezone.now()
        given["since"] = given.get("since") or given["until"] - timedelta(days=1)
        if given["since"] >= given["until"]:
            raise forms.ValidationError("The start must be before the end.")


def _all_sent(search: Search) -> Iterator[SentRequest]:
    while not search.is_finished:
        yield from search.next_page()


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
            if CSV_PARAMETER in request.GET:
                rows = ([getattr(each, name) for name in _CSV_COLUMNS.values()] for each in _all_sent(search))
                return csv_download(request, self.opts, list(_CSV_COLUMNS), rows)
            context |= {"sent": search.next_page(), "search": search, "continued": given["after"]}
            if search.after and not search.is_finished:
                onward = request.GET.copy()
                onward["after"] = search.after.isoformat()
                onward["shown"] = " ".join(search.shown)
                context["onward"] = onward.urlencode()
        return self.page(request, "admin/schedules/complaint.html", "Complaint look-up", **context)
