"""Starting a hunt, and its page with the progress and the matches."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern

from abuse.admin import desk
from abuse.hunting import hunts
from abuse.hunting.admin import pages
from abuse.hunting.admin.forms import ConditionsForm, initial_values
from abuse.hunting.conditions import Conditions
from abuse.hunting.precision import verdicts_among
from abuse.models import Hunt
from abuse.tasks.hunts import start
from core.csv_export import PARAMETER as CSV_PARAMETER


def hunt_context(request: HttpRequest, hunt: Hunt, after: int = 0) -> dict[str, Any]:
    """Gives the context of progress.html."""
    matches = hunts.matches_of(hunt)
    may_see_cases = request.user.has_perm(desk.VIEW)
    verdicts = verdicts_among(matches) if may_see_cases and not hunt.is_running else None
    return {"hunt": hunt, "verdicts": verdicts, "found": pages.match_table(request, matches, after)}


@admin.register(Hunt)
class HuntAdmin(pages.HuntingAdmin):
    list_display = ["looks_for", "state", "progress", "started_by", "created_at"]
    list_filter = ["state"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Hunt]:
        return pages.visible(request, hunts.unexpired()).order_by("-id")

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "changelist", "view"),
            self.route("add/", self.start_view, "add", "add"),
            self.route("<int:pk>/", self.hunt_view, "change", "view"),
            self.route("<int:pk>/cancel/", self.cancel_view, "cancel", "change", post=True),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Hunts"})

    def looks_for(self, hunt: Hunt) -> str:
        return "; ".join(Conditions.decode(hunt.conditions).in_words())[:160]

    def progress(self, hunt: Hunt) -> str:
        return f"{hunt.percent}%"

    def start_view(self, request: HttpRequest) -> HttpResponse:
        if request.method == "POST":
            form = ConditionsForm(request, request.POST)
        elif like := desk.parse_ids(request.GET.getlist("like")):
            desk.require(request, "abuse.view_hunt")
            earlier = get_object_or_404(self.get_queryset(request), pk=like[0])
            form = ConditionsForm(request, initial=initial_values(Conditions.decode(earlier.conditions)))
        else:
            form = ConditionsForm(request, initial={"indicators": "\n".join(request.GET.getlist("indicator"))})
        if not form.is_valid():
            return self.show_form(request, form, "Start a hunt", "Hunt")
        hunt = hunts.create(form.conditions, str(request.user))
        start(hunt)
        return redirect("admin:abuse_hunt_change", hunt.pk)

    def hunt_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        hunt = get_object_or_404(self.get_queryset(request), pk=pk)
        if CSV_PARAMETER in request.GET:
            return pages.matches_as_csv(request, hunts.matches_of(hunt))
        context = hunt_context(request, hunt, pages.after_of(request))
        return self.show(request, "hunt", f"Hunt {pk}", conditions=Conditions.decode(hunt.conditions), **context)

    def cancel_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        hunt = get_object_or_404(self.get_queryset(request), pk=pk)
        if not hunts.cancel(hunt.pk, str(request.user)):
            self.message_user(request, "The hunt had ended already.")
        return redirect("admin:abuse_hunt_change", pk)
