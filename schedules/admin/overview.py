"""The health of the crawler on the front page, and the switches that pause it."""

from datetime import timedelta
from typing import Any

from django.apps import apps
from django.contrib import admin, messages
from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern
from django.utils import timezone

from core.admin.base import ReadOnlyAdmin
from core.models import Alarm
from scans.admin.panels import overview_cards
from scans.models import Domain, Import
from scans.models.imports import Fetched
from scans.scan_types import scan_types
from schedules import progress
from schedules.admin.hosts import badge
from schedules.models import Host, Job, Pause, Run
from schedules.operations import controls, health, hosts


@admin.register(Pause)
class PauseAdmin(ReadOnlyAdmin):
    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        return {}  # its buttons are on the front page

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("pause/", self.pause, "pause", "add", post=True),
            self.route("resume/", self.resume, "resume", "delete", post=True),
        ]

    def pause(self, request: HttpRequest) -> HttpResponse:
        scope = request.POST.get("scope", "")
        try:
            controls.pause(scope, str(request.user))
            self.message_user(request, f"Paused {scope}. Work in progress stops within seconds.")
        except ValueError as error:
            self.message_user(request, f"{error}.", messages.ERROR)
        return redirect("admin:index")

    def resume(self, request: HttpRequest) -> HttpResponse:
        if (scope := request.POST.get("scope", "")) in controls.paused_scopes():
            controls.resume(scope, str(request.user))
            self.message_user(request, f"Resumed {scope}.")
        return redirect("admin:index")


def _card(request: HttpRequest, name: str, **context: Any) -> str:
    return render_to_string(f"admin/schedules/cards/{name}.html", context, request)


@overview_cards.add(0)
def alarms_card(request: HttpRequest) -> str:
    if not request.user.has_perm("core.view_alarm"):
        return ""
    hosts.expire_silent_workers()  # the dispatcher does too, but it may be the one that fell silent
    alarms = list(Alarm.objects.filter(cleared_at=None).order_by("-id")[:50])
    beat = health.beat_problem()
    return _card(request, "alarms", alarms=alarms, beat=beat) if alarms or beat else ""


@overview_cards.add(10)
def scanning_card(request: HttpRequest) -> str:
    if not request.user.has_perm("schedules.view_run"):
        return ""
    pauses = {each.scope: each for each in Pause.objects.all()}
    stopped = controls.paused_scopes()
    midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    recent = Run.objects.filter(created_at__gte=midnight - timedelta(days=1))
    held = Run.objects.filter(Q(state=Run.State.PAUSED) | Q(state=Run.State.CANCELLED, day=midnight.date()))
    return _card(
        request,
        "scanning",
        everything=pauses.get(Pause.EVERYTHING),
        types=[(name, pauses.get(name), name in stopped) for name in scan_types()],
        idle_reason=progress.idle_reason(),
        needs_operator=not controls.current_operator(),
        held=held.order_by("-id")[:5],
        held_days=held.exclude(day=None).order_by("kind", "id"),
        some_paused=bool(stopped),
        under_way=Job.objects.filter(batch__isnull=False, judged=False).count(),
        rate=health.scans_per_hour(),
        **recent.aggregate(finished=Sum("finished", default=0), failed=Sum("failed", default=0)),
    )


@overview_cards.add(11)
def backlog_card(request: HttpRequest) -> str:
    if not request.user.has_perm("schedules.view_interval"):
        return ""
    return _card(request, "backlog", backlog=health.backlog(), placed=health.PLACED, empty=not Domain.objects.exists())


@overview_cards.add(60)
def hosts_card(request: HttpRequest) -> str:
    if not request.user.has_perm("schedules.view_host"):
        return ""
    alive = Q(workers__in=hosts.live_workers())
    counted = Host.objects.annotate(live=Count("workers", filter=alive), slots=Sum("workers__slots", filter=alive))
    return _card(request, "hosts", hosts=[(host, badge(host)) for host in counted.order_by("name")])


@overview_cards.add(61)
def inputs_card(request: HttpRequest) -> str:
    may = request.user.has_perm
    # Import sources, and whatever a later app fetches on a schedule.
    kinds = [model for model in apps.get_models() if issubclass(model, Fetched)]
    visible = [kind for kind in kinds if may(f"{kind._meta.app_label}.view_{kind._meta.model_name}")]
    fetched = [each for kind in visible for each in kind._default_manager.order_by("name")]
    if not (fetched or may("scans.view_import")):
        return ""
    imports = Import.objects.order_by("-id")
    return _card(
        request,
        "inputs",
        fetched=[(each, f"admin:{each._meta.app_label}_{each._meta.model_name}_change") for each in fetched],
        latest=imports.first(),
        last_done=imports.filter(state=Import.State.DONE).first(),
    )
