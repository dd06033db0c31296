"""Screenshots on a domain's page, and the view that serves them."""

from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string

from classification.reported_urls import hidden_from
from scans import screenshots
from scans.admin.panels import domain_cards
from scans.models import Domain, Screenshot

_SHOWN = 6


def _visible(request: HttpRequest, domain: Domain) -> QuerySet[Screenshot]:
    found = screenshots.of_domains([domain.pk])
    return found.filter(main=True) if hidden_from(request) else found


def picture_response(request: HttpRequest, domain: Domain, screenshot_id: int, part: str) -> HttpResponse:
    """Serves a screenshot or its thumbnail. The caller has checked that the user may see the domain."""
    try:
        picture = screenshots.read_picture(get_object_or_404(_visible(request, domain), pk=screenshot_id), part)
    except FileNotFoundError:
        raise Http404 from None
    return HttpResponse(picture, "image/jpeg", headers={"Content-Security-Policy": "default-src 'none'"})


@domain_cards.add(5)
def screenshot_card(request: HttpRequest, domain: Domain) -> str:
    latest = screenshots.latest_of_each_page(_visible(request, domain))[:_SHOWN]
    return render_to_string("admin/scans/domain/screenshots.html", {"screenshots": latest}, request) if latest else ""
