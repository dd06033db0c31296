"""What RIPE Atlas probes saw, as it is shown on the map and on a domain's page."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Count, Max, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string

from reports.admin.base import link
from reports.atlas.comparing import Comparison, compare, sightings, sightings_of
from reports.atlas.results import KINDS
from reports.map.extraction import DOMAIN
from reports.map.reading import Node
from scans.admin.panels import domain_cards
from scans.models import Domain

CSV_TITLES = ["Domain", "Name", "Type", "They saw", "Seen", "Probes", "We saw", "Scanned", "Verdict"]
_ROWS = 50  # of a table
_PROBES = 4  # that are named for each answer


def _row(each: Comparison) -> dict[str, Any]:
    kind = KINDS[each.record_type]
    ours = each.ours.values if each.ours else ()
    values = [
        {"name": value, "url": link("reports_object", kind=kind, name=value), "is_new": value not in ours}
        for value in each.theirs.values
    ]
    return {"comparison": each, "values": values, "probes": sorted(each.probes)[:_PROBES]}


def answers_about(domain: Domain) -> dict[str, Any]:
    """Gives the context of the template `atlas_answers`."""
    found = compare(domain)
    return {"answers": [_row(each) for each in found[:_ROWS]], "more_answers": len(found[_ROWS:])}


def names_seen_at(node: Node) -> list[dict[str, Any]]:
    """Lists the names whose answers led to an address or a server."""
    names = sightings_of(node).values("domain__name", "name")
    rows = names.annotate(probes=Count("probe", distinct=True), at=Max("seen_at")).order_by("-probes", "name")[:_ROWS]
    return [{**row, "url": link("reports_object", kind=DOMAIN, name=row["domain__name"])} for row in rows]


def nodes_named(name: str) -> list[Node]:
    """Finds the objects of this name that probes saw, whether or not we did."""
    nodes = [Node(kind, name) for kind in dict.fromkeys(KINDS.values()) if sightings_of(Node(kind, name)).exists()]
    return [*nodes, Node(DOMAIN, name)] if sightings().filter(domain__name=name).exists() else nodes


def seen_domains() -> QuerySet[Domain]:
    return Domain.objects.filter(pk__in=sightings().values("domain")).order_by("name").only("name")


def summaries(after: str) -> tuple[list[dict[str, Any]], str]:
    """Sums up a page of domains. Gives the rows, and the name after which the next page starts."""
    domains = list(seen_domains().filter(name__gt=after)[: _ROWS + 1])
    rows = []
    for domain in domains[:_ROWS]:
        found = compare(domain)
        rows.append(
            {
                "name": domain.name,
                "url": link("reports_object", kind=DOMAIN, name=domain.name),
                "probes": len({probe for each in found for probe in each.probes}),
                "differing": len({probe for each in found if each.verdict == "differs" for probe in each.probes}),
                "agrees": any(each.verdict == "same" for each in found),
                "seen_at": max((each.seen_at for each in found), default=None),
            }
        )
    return rows, domains[_ROWS - 1].name if len(domains) > _ROWS else ""


def csv_rows() -> Iterator[list[Any]]:
    for domain in list(seen_domains()):
        for each in compare(domain):
            theirs = [str(each.theirs), each.seen_at, len(each.probes)]
            ours = [str(each.ours or ""), each.scanned_at]
            yield [domain.name, each.name, each.record_type, *theirs, *ours, each.verdict]


@domain_cards.add(70)
def atlas_card(request: HttpRequest, domain: Domain) -> str:
    if not request.user.has_perm("reports.view_relation") or not sightings().filter(domain=domain).exists():
        return ""
    return render_to_string("admin/reports/atlas_answers.html", answers_about(domain))
