"""Writing a standing rule, seeing what it would match, and turning it on."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.urls import URLPattern

from abuse.admin import desk
from abuse.hunting import hunts, rules
from abuse.hunting.admin import pages
from abuse.hunting.admin.forms import RuleForm, initial_values
from abuse.hunting.admin.hunts import hunt_context
from abuse.hunting.conditions import Conditions
from abuse.hunting.precision import precision_of
from abuse.models import StandingRule
from abuse.tasks.hunts import start
from core.admin.badges import Badge
from core.csv_export import PARAMETER as CSV_PARAMETER


def _state(rule: StandingRule) -> Badge:
    if rule.error:
        return Badge("turned off by a fault", "error")
    return Badge("on", "good") if rule.enabled else Badge("off")


@admin.register(StandingRule)
class StandingRuleAdmin(pages.HuntingAdmin):
    list_display = ["name", "state", "does", "matches_now", "precision"]
    csv_fields = {"state": ["state_text"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[StandingRule]:
        return pages.visible(request, StandingRule.objects.order_by("name"))

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.changelist_view, "changelist", "view"),
            self.route("add/", self.new_view, "add", "add"),
            self.route("<int:pk>/", self.rule_view, "change", "view"),
            self.route("<int:pk>/edit/", self.edit_view, "edit", "change"),
            self.route("<int:pk>/preview/", self.preview_view, "preview", "change", post=True),
            self.route("<int:pk>/on/", self.on_view, "on", "change", post=True),
            self.route("<int:pk>/off/", self.off_view, "off", "change", post=True),
            self.route("<int:pk>/remove/", self.remove_view, "remove", "delete", post=True),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Standing rules"})

    def state(self, rule: StandingRule) -> str:
        return _state(rule).html()

    def state_text(self, rule: StandingRule) -> str:
        return _state(rule).text

    def does(self, rule: StandingRule) -> str:
        return ", ".join(rules.actions_in_words(rule))

    def matches_now(self, rule: StandingRule) -> str:
        return pages.capped_count(rules.matches_of(rule))

    def precision(self, rule: StandingRule) -> str:
        counts = precision_of(rule)
        if counts.percent is None:
            return "no verdicts"
        return f"{counts.percent:.0f}% of {counts.confirmed + counts.dismissed:,}"

    def _rule(self, request: HttpRequest, pk: int) -> StandingRule:
        return get_object_or_404(self.get_queryset(request), pk=pk)

    def _save(self, request: HttpRequest, form: RuleForm) -> HttpResponse:
        rule = form.instance
        was_on = rule.enabled
        rules.save(rule, form.conditions, str(request.user))
        if not rule.enabled and not rules.preview_of(rule):
            start(rules.start_preview(rule, str(request.user)))
        if was_on and not rule.enabled:
            self.message_user(request, "Its conditions have changed, so the rule is off until you turn it on again.")
        return redirect("admin:abuse_standingrule_change", rule.pk)

    def new_view(self, request: HttpRequest) -> HttpResponse:
        rule, initial = StandingRule(opens_case=True), {}
        if ids := desk.parse_ids(request.GET.getlist("hunt")):
            desk.require(request, "abuse.view_hunt")
            rule.preview = get_object_or_404(pages.visible(request, hunts.unexpired()), pk=ids[0])
            initial = initial_values(Conditions.decode(rule.preview.conditions))
        form = RuleForm(request, request.POST or None, instance=rule, initial=initial)
        if form.is_valid():
            return self._save(request, form)
        return self.show_form(request, form, "Add a standing rule", "Save and preview")

    def edit_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        rule = self._rule(request, pk)
        title = f"Change {rule}"
        initial = initial_values(Conditions.decode(rule.conditions))
        form = RuleForm(request, request.POST or None, instance=rule, initial=initial)
        return self._save(request, form) if form.is_valid() else self.show_form(request, form, title, "Save")

    def rule_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        rule = self._rule(request, pk)
        matches = rules.matches_of(rule)
        if CSV_PARAMETER in request.GET:
            return pages.matches_as_csv(request, matches)
        context: dict[str, Any] = {}
        if rule.enabled:
            context = {"found": pages.match_table(request, matches, pages.after_of(request))}
        elif preview := rules.preview_of(rule):
            context = hunt_context(request, preview, pages.after_of(request))
        return self.show(
            request,
            "rule",
            rule.name,
            rule=rule,
            state=_state(rule).html(),
            conditions=Conditions.decode(rule.conditions),
            does=self.does(rule),
            precision=precision_of(rule),
            **context,
        )

    def preview_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        start(rules.start_preview(self._rule(request, pk), str(request.user)))
        return redirect("admin:abuse_standingrule_change", pk)

    def on_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        try:
            rules.turn_on(self._rule(request, pk), str(request.user))
            self.message_user(request, "The rule is on. It applies to each domain from its next scan.")
        except rules.NotPreviewed:
            self.message_user(request, "First let the preview show what the rule would match.", messages.ERROR)
        return redirect("admin:abuse_standingrule_change", pk)

    def off_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        rules.turn_off(self._rule(request, pk), str(request.user))
        return redirect("admin:abuse_standingrule_change", pk)

    def remove_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        rule = self._rule(request, pk)
        if rule.enabled:
            self.message_user(request, "Turn the rule off first.", messages.ERROR)
            return redirect("admin:abuse_standingrule_change", pk)
        rules.remove(rule, str(request.user))
        self.message_user(request, "The rule has been removed. Its cases stay.")
        return redirect("admin:abuse_standingrule_changelist")


@desk.precision_rows.add()
def precision_rows(request: HttpRequest) -> str:
    if not request.user.has_perm("abuse.view_standingrule"):
        return ""
    listed = pages.visible(request, StandingRule.objects.filter(opens_case=True).order_by("name"))
    rows = [(rule, precision_of(rule)) for rule in listed]
    return render_to_string("admin/abuse/hunting/precision_rows.html", {"rule_rows": rows})
