"""Indicators on the map. They quote pages, so they are read from their own index, and shown only to analysts."""

from django.http import HttpRequest

from abuse.hunting import commonness, index, indicators
from abuse.hunting.indicators import Indicator
from reports.admin.base import link
from reports.map.drawing import Box, BoxColumn, Drawing, lay_out
from reports.map.extraction import DOMAIN
from reports.map.reading import Node
from scans.models import Domain

PERMISSION = "abuse.view_pageindicator"
_KIND = "indicator"
_MAX_READ = 40
_MAX_INDICATORS = 6
_MAX_DOMAINS = 12


def _box(indicator: Indicator) -> Box:
    url = link("reports_indicator", q=str(indicator))
    return Box(_KIND, caption=indicator.value, url=url, label=indicator.title)


def boxes_of(request: HttpRequest, domain: Domain) -> list[Box]:
    """Gives a box for each of the domain's indicators that not everybody has."""
    if not request.user.has_perm(PERMISSION):
        return []
    telling = [each for each in index.indicators_of(domain.pk, _MAX_READ) if not commonness.is_common(each)]
    boxes = [_box(each) for each in telling[:_MAX_INDICATORS]]
    if len(telling) > len(boxes):
        url = f"{link('scans_domain_change', domain.pk)}#indicators"
        boxes.append(Box(_KIND, caption=f"{len(telling) - len(boxes)} more", url=url, label="indicators"))
    return boxes


def draw(text: str) -> tuple[Indicator, Drawing] | None:
    """Draws the domains that carry a typed indicator, if any does."""
    try:
        carriers, after = index.look_up(indicators.readings(text), limit=_MAX_DOMAINS)
    except ValueError:
        return None
    if not carriers:
        return None
    names = Domain.objects.filter(pk__in=[each.domain_id for each in carriers]).values_list("name", flat=True)
    users = [Box(DOMAIN, Node(DOMAIN, name), url=link("reports_object", kind=DOMAIN, name=name)) for name in names]
    if after:
        users.append(Box(DOMAIN, caption="and more", url=link("abuse_pageindicator_changelist", q=text)))
    indicator = carriers[0].indicator
    columns = [BoxColumn("users", "Carries it", users), BoxColumn("centre", "", [_box(indicator)])]
    return indicator, lay_out(columns, [[(place, 0) for place in range(len(users))]])
