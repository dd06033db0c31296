"""The public page that the user agent points at. It names no domain."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from core.models import RegistrarAccess
from frontier.models import AddressRate
from scans.limits import announced_changes, data_classes, limits_in_force
from scans.probes.policy import PORTS
from scans.scan_types import scan_types
from schedules.models import AboutPage, Category, RenderPolicy
from schedules.operations import compliance, controls
from schedules.planning import schedule_table
from schedules.table import write_cell

# An admin's own name for a category, or its registrar, may say whom the registry is watching.
_CHOSEN = (Category.Rule.LISTED, Category.Rule.REGISTRAR, Category.Rule.ZONE)


def public_facts() -> dict[str, Any]:
    """Gathers what the about page and the notice to the security team say."""
    settings = [each for _, each in compliance.conduct()]
    days = limits_in_force()
    rates = [each.address_rate for each in settings]
    rows = [
        (
            "chosen by the registry" if category.rule in _CHOSEN else category.get_rule_display(),
            tuple(write_cell(cell) for cell in row.values()),
        )
        for category, row in schedule_table().items()
    ]
    return {
        "operator": controls.current_operator(),
        "about": AboutPage.current(),
        "about_url": controls.about_url(),
        "user_agent": controls.user_agent(),
        "hosts": compliance.scanning_hosts(),
        "ports": sorted(PORTS),
        "delay": f"{min(each.delay for each in settings):g}",
        "rate": f"{max(rates):g}" if all(rates) else None,
        "overrides": AddressRate.objects.count(),
        "classes": [(each, days[name]) for name, each in data_classes().items()],
        "types": list(scan_types()),
        "render_policy": RenderPolicy.current(),
        "schedule": list(dict.fromkeys(rows)),
        "registrars_have_access": RegistrarAccess.is_on(),
        "longer_limits": announced_changes(),
    }


@require_safe
def about(request: HttpRequest) -> HttpResponse:
    return render(request, "public/about.html", public_facts())
