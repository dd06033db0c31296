"""The queue of cases."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.contrib import admin
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.html import format_html

from abuse import assignments, screenshots
from abuse.admin import case_actions, case_pages, desk, sending, takedown
from abuse.models import Case, CaseSignal, MergedCase, PlaybookRun, RegistryRequest
from abuse.models.cases import CaseState, Origin, problems
from core.admin.base import COUNT_LIMIT
from scans.probes.names import BadName, normalise


def _two_lines(first: str, *details: str) -> str:
    return format_html('{}<br><span class="quiet">{}</span>', first, " · ".join(filter(None, details)))


def _distance(moment: datetime) -> str:
    when = naturaltime(moment).removesuffix(" from now").removesuffix(" ago")
    return when.partition(",")[0]  # the largest unit is enough


class StateFilter(admin.SimpleListFilter):
    title = "state"
    parameter_name = "show"
    csv_field = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        states = [(each.value, each.label.capitalize()) for each in CaseState]
        return [("overdue", "Overdue"), ("due", "Step due"), *states, ("all", "All")]

    def choices(self, changelist: Any) -> Iterator[Any]:
        default, *others = super().choices(changelist)
        yield from (default | {"display": "To decide"}, *others)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Case]) -> QuerySet[Case]:
        if self.value() in CaseState.values:
            return queryset.filter(state=self.value())
        if self.value() == "overdue":
            return queryset.filter(needs_verdict=True, deadline__lt=timezone.now())
        if self.value() == "due":
            return queryset.filter(pk__in=PlaybookRun.objects.due().values("case"))
        # Whoever searches for a name wants its decided cases too.
        if self.value() == "all" or request.GET.get("q"):
            return queryset
        return queryset.filter(needs_verdict=True)


class SignalFilter(admin.SimpleListFilter):
    title = "signal"
    parameter_name = "problem__exact"
    csv_field = "problem"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return list(problems().items())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Case]) -> QuerySet[Case]:
        signals = CaseSignal.objects.filter(case=OuterRef("pk"), name=self.value())
        return queryset.filter(Exists(signals)) if self.value() else queryset


class OwnerFilter(admin.SimpleListFilter):
    title = "owner"
    parameter_name = "whose"
    csv_field = "owner"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("mine", "Mine"), ("nobody", "Nobody's")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Case]) -> QuerySet[Case]:
        conditions = {"mine": Q(owner=request.user.pk), "nobody": Q(owner=None)}
        return queryset.filter(conditions.get(self.value() or "", Q()))


@admin.register(Case)
class CaseAdmin(desk.ExpiringRowsAdmin[Case]):
    collected = "opened_at"
    list_display = ["rank", "picture", "name", "what", "status", "due", "next_step"]
    csv_fields = {
        "picture": [],
        "name": ["domain", "domain__registrar"],
        "what": ["problem", "score", "origin"],
        "status": ["state", "owner"],
        "due": ["deadline"],
        "next_step": ["playbook_run__next_step", "playbook_run__due_at"],
    }
    list_display_links = None
    list_filter = [StateFilter, SignalFilter, OwnerFilter, "origin"]
    list_select_related = ["domain", "owner", "playbook_run__next_step"]
    ordering = ["-rank", "id"]
    sortable_by = ["rank", "due", "next_step"]
    search_fields = ["domain__name"]
    search_help_text = "Part of a name or of a registrar's, or a case's number. Decided cases are searched too."
    actions = ["take", "decide", "reverse", "carry_out", "notify", "hand_over"]

    def get_urls(self) -> list[URLPattern]:
        return [
            self._path("", self.changelist_view, "changelist"),
            self._path("<int:pk>/change/", case_pages.case_page, "change"),
            self._path("<int:pk>/related/", case_pages.related_page, "related"),
            self._path("pages/<int:pk>/", case_pages.preview, "preview"),
            self._path("pages/<int:pk>/source/", case_pages.source, "source"),
            self._path("precision/", case_pages.precision, "precision"),
            self._path("verdicts.<str:format>", case_pages.export, "export"),
            self._path("<int:pk>/note/", case_actions.add_note, "note"),
            self._path("<int:pk>/attach/", case_actions.attach, "attach"),
            self._path("<int:pk>/plan/", case_actions.plan, "plan"),
            self._path("<int:pk>/take/", case_actions.take, "take"),
            self._path("<int:pk>/rescan/", case_actions.scan_again, "rescan"),
            self._path("<int:pk>/close/", case_actions.close_by_hand, "close"),
            self._path("decide/", case_actions.decide, "decide"),
            self._path("reverse/", case_actions.reverse, "reverse"),
            self._path("steps/", takedown.due_steps, "steps"),
            self._path("notify/", sending.notify_of_cases, "notify"),
            self._path("hand-over/", sending.hand_over, "hand_over"),
        ]

    def _path(self, route: str, view: Callable[..., Any], name: str) -> URLPattern:
        return path(route, self.admin_site.admin_view(view), name=f"abuse_case_{name}")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Case]:
        waiting = RegistryRequest.objects.filter(case=OuterRef("pk"), state=RegistryRequest.State.PROPOSED)
        return super().get_queryset(request).annotate(to_approve=Subquery(waiting.values("action")[:1]))

    def list_context(self, request: HttpRequest) -> dict[str, Any]:
        return {"title": "Abuse cases", "is_queue": True, "steps_due": PlaybookRun.objects.due()[:COUNT_LIMIT].count()}

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        term = search_term.strip().replace("\0", "")
        name = term.replace("[.]", ".").lower()
        with suppress(BadName):
            name = normalise(name)
        found = Q(domain__name__contains=name) | Q(domain__registrar__icontains=term)
        if desk.is_id(term):
            found |= Q(pk=int(term)) | Q(pk__in=MergedCase.objects.filter(pk=int(term)).values("case"))
        return queryset.filter(found) if term else queryset, False

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        """Finds the screenshots of a whole page of cases at once."""
        changelist = super().get_changelist_instance(request)
        if request.user.has_perm("scans.view_domain"):
            cases: list[Any] = list(changelist.result_list)
            found = screenshots.of_cases(cases)
            for case in cases:
                case.screenshot = found.get(case.pk)
        return changelist

    @admin.display(description="")
    def picture(self, case: Case) -> str:
        screenshot = getattr(case, "screenshot", None)
        return render_to_string("admin/abuse/desk/thumbnail.html", {"screenshot": screenshot}) if screenshot else ""

    @admin.display(description="Domain")
    def name(self, case: Case) -> str:
        domain = case.domain
        link = format_html('<a href="{}"><strong>{}</strong></a>', desk.case_url(case.pk), domain.unicode_name)
        return _two_lines(link, domain.name if domain.name != domain.unicode_name else "", domain.registrar)

    @admin.display(description="Problem")
    def what(self, case: Case) -> str:
        score = "" if case.score is None else f" {case.score:.2f}"
        origin = "" if case.origin == Origin.UNKNOWN else case.get_origin_display()
        return _two_lines(case.get_problem_display() + score, origin)

    @admin.display(description="State")
    def status(self, case: Case) -> str:
        news = "has a new URL" if case.needs_verdict and case.verdict else ""
        outcome = case.get_outcome_display() if case.state == CaseState.MITIGATED else ""
        return _two_lines(desk.badge(case.state, case.get_state_display()), news, outcome, str(case.owner or ""))

    @admin.display(description="Deadline", ordering="deadline")
    def due(self, case: Case) -> str:
        when = _distance(case.deadline)
        if case.is_overdue:
            return format_html('<span class="badge error">{} late</span>', when)
        return f"in\xa0{when}" if case.needs_verdict else "–"

    @admin.display(description="Next step", ordering=F("playbook_run__due_at").asc(nulls_last=True))
    def next_step(self, case: Case) -> str:
        if action := getattr(case, "to_approve", None):
            return f"Approve the {RegistryRequest.Action(action).label}"
        run = getattr(case, "playbook_run", None)
        if not run or not run.next_step or not run.due_at:
            return "–"
        when = f"in\xa0{_distance(run.due_at)}"
        if run.is_due:
            when = format_html(
                '<a class="badge warning" href="{}?ids={}">due</a>', reverse("admin:abuse_case_steps"), case.pk
            )
        return format_html("{}<br>{}", run.next_step.get_action_display(), when)

    def has_decide_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(desk.DECIDE)

    def has_notify_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(desk.NOTIFY)

    def has_disclose_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm(desk.DISCLOSE)

    @admin.action(description="Take", permissions=["decide"])
    def take(self, request: HttpRequest, queryset: QuerySet[Case]) -> None:
        ids = list(queryset.values_list("pk", flat=True)[:COUNT_LIMIT])
        taken = assignments.assign(ids, case_actions.user_of(request), str(request.user))
        self.message_user(request, f"You have taken {case_actions.count_cases(len(taken))}.")

    @admin.action(description="Confirm or dismiss…", permissions=["decide"])
    def decide(self, request: HttpRequest, queryset: QuerySet[Case]) -> HttpResponse | None:
        return desk.preview_selection(self, request, queryset, "case_decide")

    @admin.action(description="Reverse the verdicts…", permissions=["decide"])
    def reverse(self, request: HttpRequest, queryset: QuerySet[Case]) -> HttpResponse | None:
        return desk.preview_selection(self, request, queryset, "case_reverse")

    @admin.action(description="Carry out the due steps…", permissions=["notify"])
    def carry_out(self, request: HttpRequest, queryset: QuerySet[Case]) -> HttpResponse | None:
        return desk.preview_selection(self, request, queryset, "case_steps")

    @admin.action(description="Notify the holders…", permissions=["notify"])
    def notify(self, request: HttpRequest, queryset: QuerySet[Case]) -> HttpResponse | None:
        return desk.preview_selection(self, request, queryset, "case_notify")

    @admin.action(description="Hand over…", permissions=["disclose"])
    def hand_over(self, request: HttpRequest, queryset: QuerySet[Case]) -> HttpResponse | None:
        return desk.preview_selection(self, request, queryset, "case_hand_over")
