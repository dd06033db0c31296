"""On a domain's page: the chart of its daily queries."""

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone

from reports.counts.query_chart import query_chart
from scans.admin.panels import domain_cards
from scans.models import Domain
from scans.traffic import patterns
from scans.traffic.weeks import daily_queries


@domain_cards.add(30)
def queries_card(request: HttpRequest, domain: Domain) -> str:
    if not request.user.has_perm("scans.view_queryweek"):
        return ""
    if not (daily := daily_queries([domain.pk]).get(domain.pk)):
        return ""
    today = timezone.now().date()
    usual = patterns.usual_queries(daily, today)
    registered_at = domain.registered_at or domain.new_at or domain.redelegated_at
    context = {
        "chart": query_chart(daily, today),
        "usual": usual,
        "is_much_visited": patterns.is_much(usual),
        "burst": registered_at and patterns.find_burst(daily, registered_at.date()),
    }
    return render_to_string("admin/reports/queries_card.html", context)
