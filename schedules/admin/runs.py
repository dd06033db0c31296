"""Runs: their progress, and starting, pausing, resuming and cancelling them."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern
from django.utils.html import format_html

from core.admin.badges import Badge
from core.admin.base import ReadOnlyAdmin
from scans.models import Domain
from scans.scan_types import scan_types
from schedules import progress, runs
from schedules.admin.categories import NamesField
from schedules.admin.domain_actions import scan_and_report
from schedules.choosing import domains_for_run
from schedules.models import Run
from schedules.operations import controls
from schedules.scan_now import scan_now

_BADGES = {"running": "good", "paused": "warning"}
_STEPS = {"pause": runs.pause_run, "resume": runs.resume_run, "cancel": runs.cancel_run}


class RunForm(forms.Form):
    names = NamesField("Domains that have been imported, one a line.")
    zone = forms.CharField(required=False, help_text="Instead of names: every active domain of this zone.")
    types = forms.MultipleChoiceField(
        label="Scan types", choices=lambda: [(name, name) for name in scan_types()], widget=forms.CheckboxSelectMultiple
    )
    urgent = forms.BooleanField(required=False, help_text="Ahead of the scheduled work, like a reported domain.")


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    list_display = ["name", "badge", "progress", "failed", "started_by", "started"]
    list_filter = ["state", "kind"]
    csv_fields = {"badge": ["state"], "progress": ["finished", "total"], "started": ["created_at"]}

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "changelist", "view"),
            self.route("add/", self.start, "add", "add"),
            self.route("domain/<int:pk>/", self.scan_now, "scan_now", "add", post=True),
            self.route("<int:pk>/change/", self.show, "change", "view"),
            self.route("<int:pk>/steer/", self.steer, "steer", "change", post=True),
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("schedules.add_run")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Runs"})

    @admin.display(description="Run")
    def name(self, run: Run) -> str:
        return f"{run.pk}: {run.get_kind_display()}"

    def started(self, run: Run) -> str:
        return format_html('<span class="nowrap">{}</span>', f"{run.created_at:%Y-%m-%d %H:%M}")

    @admin.display(description="State")
    def badge(self, run: Run) -> str:
        return Badge(run.state, _BADGES.get(run.state, "")).html()

    def progress(self, run: Run) -> str:
        counts = f"{run.finished:,} of {run.total:,}"
        return format_html('<progress value="{}" max="{}"></progress> {}', run.finished, run.total or 1, counts)

    def show(self, request: HttpRequest, pk: int) -> HttpResponse:
        run = get_object_or_404(Run, pk=pk)
        parts = {"badge": self.badge(run), "progress": self.progress(run), "waiting_for": progress.waiting_for(run)}
        return self.page(request, "admin/schedules/run/show.html", f"Run {self.name(run)}", run=run, **parts)

    def start(self, request: HttpRequest) -> HttpResponse:
        unpaused = [name for name in scan_types() if name not in controls.paused_scopes()]
        form: Any = RunForm(request.POST or None, initial={"types": unpaused})
        if form.is_valid():
            given = form.cleaned_data
            try:
                domains = domains_for_run(given["names"], given["zone"])
                started = scan_now(domains, str(request.user), urgent=given["urgent"], types=given["types"])
            except ValueError as error:
                form.add_error(None, f"Nothing was started: {error}.")
            else:
                for sentence in started.left_out:
                    messages.warning(request, sentence)
                return redirect("admin:schedules_run_change", started.run.pk)
        fields = AdminForm(form, [(None, {"fields": list(form.fields)})], {})
        return self.page(request, "admin/schedules/run/start.html", "Start a run", adminform=fields, button="Start")

    def scan_now(self, request: HttpRequest, pk: int) -> HttpResponse:
        scan_and_report(request, [get_object_or_404(Domain, pk=pk)])
        if self.admin_site.is_registered(Domain):
            return redirect("admin:scans_domain_change", pk)
        return redirect("admin:schedules_run_changelist")

    def steer(self, request: HttpRequest, pk: int) -> HttpResponse:
        run = get_object_or_404(Run, pk=pk)
        step = _STEPS.get(request.POST.get("step", ""))
        changed = step is not None and step(run, str(request.user))
        if not changed:
            self.message_user(request, f"Nothing changed: the run is {run.state}.", messages.WARNING)
        return redirect("admin:schedules_run_change", pk)
