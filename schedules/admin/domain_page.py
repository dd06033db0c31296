"""On a domain's page: why it is in its category, when it is due, and a button to scan it."""

from copy import copy

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone

from classification.reported_urls import hidden_from
from scans.admin.panels import domain_buttons, domain_cards
from scans.models import Domain
from scans.opt_outs import OptOutList
from scans.scan_types import carrier_of
from schedules.models import Category, Job
from schedules.planning import History, Plan, Planner
from schedules.table import write_cell


def _reason(domain: Domain, plan: Plan) -> str:
    if not (category := plan.category):
        if not domain.active:
            return "It has left its zone, so it has no schedule."
        return "No category fits it." if domain.zone_id else "It is in none of our zones, so it has no schedule."
    if plan.since and plan.until:
        what = "reported as suspicious" if category.rule == Category.Rule.REPORTED else category.get_rule_display()
        return f"It was {what} on {plan.since:%Y-%m-%d}, and is watched until {plan.until:%Y-%m-%d}."
    reasons: dict[str, str] = {
        Category.Rule.LISTED: "It is on this category's list.",
        Category.Rule.ZONE: f"It is in the zone {category.value or '.'}",
        Category.Rule.REGISTRAR: f"Its registrar is {domain.registrar}.",
    }
    return reasons.get(category.rule, "No other category fits it.")


@domain_cards.add(20)
def schedule_card(request: HttpRequest, domain: Domain) -> str:
    if not request.user.has_perm("schedules.view_interval"):
        return ""
    if hidden_from(request):  # its category and due times would give a report away
        domain = copy(domain)
        domain.reported_at = None
    now = timezone.now()
    planner = Planner([domain.pk])
    plan = planner.plan(domain, now)
    history = History.of(domain)
    opt_outs = OptOutList()
    rows = []
    for kind, days in planner.table[plan.category].items() if plan.category else ():
        carried = [at for name, at in plan.due.items() if kind in (name, carrier_of(name))]
        if opt_outs.covers(kind, domain.name, ""):
            when = "opted out"
        elif not carried:
            when = "paused" if days is not None else "never"
        else:
            due = min(carried)
            when = "now" if due <= now else f"{due:%Y-%m-%d %H:%M} UTC"
            if kind in history.retries:
                when += ", to try again"
        rows.append((kind, write_cell(days), when))
    context = {
        "category": plan.category,
        "reason": _reason(domain, plan),
        "rows": rows,
        "under_way": Job.objects.filter(domain=domain, judged=False).exists(),
    }
    return render_to_string("admin/schedules/cards/domain.html", context, request)


@domain_buttons.add(10)
def scan_now_button(request: HttpRequest, domain: Domain) -> str:
    if not request.user.has_perm("schedules.add_run"):
        return ""
    return render_to_string("admin/schedules/cards/scan_now.html", {"domain": domain}, request)
