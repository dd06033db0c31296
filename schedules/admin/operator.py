"""Who runs the crawler, the notice for the security team, and the words on the about page."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.contrib.admin.helpers import AdminForm
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils import timezone

from core.admin.base import ReadOnlyAdmin
from core.audit import audit
from scans.models import Zone
from schedules.models import AboutPage, Operator
from schedules.operations import compliance, controls
from schedules.views.about import public_facts

_ZONES_NAMED = 20

retention_checks: list[Callable[[], list[str]]] = []  # each gives what is wrong with the purge, for the notice


class OperatorForm(forms.ModelForm[Operator]):
    url = forms.URLField(
        label="Public URL",
        assume_scheme="https",
        max_length=200,
        widget=forms.URLInput({"class": "vTextField"}),
        help_text="Where the public finds this installation. The user agent points at its /about/.",
    )

    class Meta:
        model = Operator
        fields = ["name", "email", "url", "approved_by"]
        widgets = {name: forms.TextInput({"class": "vTextField"}) for name in ("name", "email", "approved_by")}
        help_texts = {
            "name": "The organisation or person that runs the crawler. It is public.",
            "email": "Where complaints and opt-outs go. It is public.",
            "approved_by": "Who allowed it to run on this network. Recording this starts the scheduled scans.",
        }


@admin.register(Operator)
class OperatorAdmin(ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.notice, "changelist", "view"), self.route("add/", self.record, "add", "add")]

    def notice(self, request: HttpRequest) -> HttpResponse:
        statements = compliance.statements([problem for check in retention_checks for problem in check()])
        context = public_facts() | {
            "statements": statements,
            "broken": sum(bool(each.breaches) for each in statements),
            "zones": [str(zone) for zone in Zone.objects.order_by("name")[:_ZONES_NAMED]],
            "more_zones": max(0, Zone.objects.count() - _ZONES_NAMED),
            "now": timezone.now(),
        }
        context["draft"] = render_to_string("admin/schedules/operator/notice.txt", context).strip()
        context["earlier"] = Operator.objects.order_by("-id")[1:20]
        return self.page(request, "admin/schedules/operator/show.html", "Operator and notice", **context)

    def record(self, request: HttpRequest) -> HttpResponse:
        """Records the operator as a new row, so that earlier approvals stay on record."""
        known = Operator.objects.order_by("id").values("name", "email", "url").last()
        initial: dict[str, Any] = dict(known or {"url": settings.ZONEWATCH_PUBLIC_URL})
        form = OperatorForm(request.POST or None, initial=initial)
        if form.is_valid():
            controls.record_operator(form.instance, str(request.user))
            self.message_user(request, "Recorded. Scheduled scans may run from the hosts that are admitted.")
            return redirect("admin:schedules_operator_changelist")
        fields = AdminForm(form, [(None, {"fields": list(form.fields)})], {})
        return self.page(request, "admin/submit_form.html", "Record the operator", adminform=fields, button="Record")


class AboutForm(forms.ModelForm[AboutPage]):
    source_url = forms.URLField(
        label="Link to the source",
        required=False,
        assume_scheme="https",
        max_length=200,
        widget=forms.URLInput({"class": "vTextField"}),
        help_text="Where to get the code that runs here.",
    )

    class Meta:
        model = AboutPage
        fields = ["purpose", "data_use", "source_url", "announcements"]
        widgets = {
            name: forms.Textarea({"class": "vLargeTextField", "rows": 5})
            for name in ("purpose", "data_use", "announcements")
        }


@admin.register(AboutPage)
class AboutPageAdmin(ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.edit, "changelist", "view")]

    def edit(self, request: HttpRequest) -> HttpResponse:
        if not request.user.has_perm("schedules.change_aboutpage"):
            if request.method == "POST":
                raise PermissionDenied
            return redirect("about")
        form = AboutForm(request.POST or None, instance=AboutPage.current())
        if form.is_valid():
            form.save()
            if form.changed_data:
                audit(str(request.user), "changed the about page", ", ".join(form.changed_data))
            self.message_user(request, "The about page is saved.")
            return redirect("admin:schedules_aboutpage_changelist")
        fields = AdminForm(form, [(None, {"fields": list(form.fields)})], {})
        return self.page(request, "admin/schedules/about.html", "What it says", adminform=fields, button="Save")
