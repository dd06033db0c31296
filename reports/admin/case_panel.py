"""On a case's page: how many domains in the zone share its servers and its certificate."""

from django.http import HttpRequest
from django.template.loader import render_to_string

from abuse import related
from abuse.admin.desk import related_panels
from abuse.models import Case
from abuse.snapshots import ScanSnapshot
from reports.admin.base import link
from reports.map.drawing import amount
from reports.map.extraction import DOMAIN
from reports.map.reading import MapView, Node


@related_panels.add()
def shared_in_zone(request: HttpRequest, case: Case, snapshot: ScanSnapshot) -> str:
    """Lists the servers and the certificate that other domains use now, with or without a case."""
    if not request.user.has_perm("reports.view_relation"):
        return ""
    view = MapView()
    rows = []
    for pivot in related.pivots_of(case, snapshot):
        node = Node(pivot.kind, pivot.value)
        users = [] if pivot.searches_whole_zone else view.users(node, DOMAIN, limit=2)
        if any(each.source.name != case.domain.name for each in users):
            count = view.count_users(node, DOMAIN)
            url = link("reports_dependents", kind=node.kind, name=node.name, of=DOMAIN)
            rows.append({"pivot": pivot, "amount": amount(count), "url": url})
    return render_to_string("admin/reports/case_panel.html", {"rows": rows}) if rows else ""
