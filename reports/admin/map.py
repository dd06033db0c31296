"""The map: the most depended-on servers, a search, and each object's page."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils import timezone
from django.utils.html import format_html

from abuse.hunting.index import LOOKED_UP
from core.audit import audit
from core.csv_export import PARAMETER as CSV_PARAMETER
from core.csv_export import csv_download
from reports.admin import atlas, map_indicators
from reports.admin.base import ReportPagesAdmin, link
from reports.map import hubs
from reports.map.drawing import amount, draw
from reports.map.extraction import DOMAIN
from reports.map.names import captions, stored_name
from reports.map.reading import COUNT_LIMIT, MapView, Node, plural
from reports.models import Relation
from reports.models.map import NodeKind
from scans.admin.panels import domain_buttons
from scans.models import Domain
from scans.probes.text import clean

_PAGE = 100  # dependents on a page of their own
_CSV_CHUNK = 1000  # dependents
_PREVIEW = 10  # dependents on an object's page
_HUBS = 10  # of each kind


class NodeForm(forms.Form):
    kind = forms.ChoiceField(choices=NodeKind.choices)
    name = forms.CharField(max_length=255)
    on = forms.DateField(required=False, input_formats=["%Y-%m-%d"], error_messages={"invalid": "Write YYYY-MM-DD."})
    of = forms.ChoiceField(required=False, choices=NodeKind.choices)
    after = forms.CharField(required=False, max_length=255)

    @property
    def problems(self) -> list[str]:
        return [f"{name}: {' '.join(map(str, errors))}" for name, errors in self.errors.items()]

    @property
    def node(self) -> Node:
        return Node(self.cleaned_data["kind"], stored_name(self.cleaned_data["name"]))

    def clean_on(self) -> date | None:
        day: date | None = self.cleaned_data["on"]
        if day and day > timezone.now().date():
            raise forms.ValidationError("That day is still to come.")
        return day


def _link(node: Node, day: date | None = None, view: str = "reports_object", **more: Any) -> str:
    return link(view, kind=node.kind, name=node.name, on=day, **more)


def _shown(nodes: Iterable[Node], day: date | None) -> dict[Node, dict[str, str]]:
    return {
        node: {"caption": caption, "kind": str(NodeKind(node.kind).label), "url": _link(node, day)}
        for node, caption in captions(list(nodes)).items()
    }


def _dependents(view: MapView, node: Node, after: str, limit: int) -> tuple[list[dict[str, Any]], str]:
    """Gives the rows of the table, and the name after which the next page starts."""
    found = list(view.dependent_domains(node, after, limit + 1).items())
    domains = [Node(DOMAIN, name) for name, _ in found]
    shown = _shown({*domains, *(way for _, ways in found for way in ways)}, view.day)
    rows = [
        {"object": shown[domain], "directly": node in ways, "ways": [shown[way] for way in ways if way != node]}
        for domain, (_, ways) in zip(domains[:limit], found, strict=False)
    ]
    return rows, found[limit - 1][0] if len(found) > limit else ""


def _all_users(view: MapView, node: Node, kind: str) -> Iterator[list[Any]]:
    after = ""
    while links := view.users(node, kind, after, _CSV_CHUNK):
        yield from ([each.source.name, each.first_seen, each.last_seen] for each in links)
        after = links[-1].source.name


def _all_dependents(view: MapView, node: Node) -> Iterator[list[Any]]:
    after = ""
    while found := view.dependent_domains(node, after, _CSV_CHUNK):
        yield from ([name, node in ways, [way.name for way in ways if way != node]] for name, ways in found.items())
        after = list(found)[-1]


@admin.register(Relation)
class MapAdmin(ReportPagesAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.start_view, "relation_changelist"),
            self.route("object/", self.object_view, "object"),
            self.route("dependents/", self.dependents_view, "dependents"),
            self.route("atlas/", self.atlas_view, "atlas"),
            self.route("indicator/", self.indicator_view, "indicator", map_indicators.PERMISSION),
        ]

    def start_view(self, request: HttpRequest) -> HttpResponse:
        text = stored_name(request.GET.get("q", ""))
        matches = list(dict.fromkeys([*MapView().named(text), *atlas.nodes_named(text)])) if text else []
        if len(matches) == 1:
            return redirect(_link(matches[0]))
        typed = request.GET.get("q", "")
        if not matches and request.user.has_perm(map_indicators.PERMISSION) and map_indicators.draw(typed):
            return redirect(link("reports_indicator", q=typed))
        counted_at, top = hubs.top_hubs()
        limit = hubs.KEPT if "all" in request.GET else _HUBS
        rankings = []
        for kind in NodeKind.values:
            if kind not in top:
                continue
            listed = top[kind][:limit]
            largest = listed[0].domains
            shown = _shown((Node(kind, hub.name) for hub in listed), None)
            rows = [(shown[Node(kind, hub.name)], hub.domains, 100 * hub.domains / largest) for hub in listed]
            rankings.append((plural(kind), rows))
        more = any(len(each) > limit for each in top.values())
        found: dict[str, Any] = {"text": text, "matches": _shown(matches, None).values()}
        return self.page(request, "map", "Map", rankings=rankings, counted_at=counted_at, more=more, **found)

    def object_view(self, request: HttpRequest) -> HttpResponse:
        if not (form := NodeForm(request.GET)).is_valid():
            return self.refuse(request, form.problems)
        day = form.cleaned_data["on"]
        view = MapView(day)
        node = form.node
        domain = Domain.objects.filter(name=node.name).first() if node.kind == DOMAIN else None
        seen_by_others = [] if day else atlas.names_seen_at(node)
        if not (domain or seen_by_others or view.exists(node)):
            return self.refuse(request, [f"No scan that is still kept has seen {node.name}."], 404)
        drawing = draw(view, node, map_indicators.boxes_of(request, domain) if domain and not day else ())
        for column in drawing.columns:
            for box in column.boxes:
                if box.node:
                    box.url = _link(box.node, day)
                elif column.role == "users":
                    box.url = _link(node, day, "reports_dependents", of=box.kind)
                elif not box.url:
                    box.url = "#history"
        changes = view.changes(node)
        count = view.count_dependent_domains(node)
        shown = _shown({node, *(each.target for each in changes)}, day)
        return self.page(
            request,
            "object",
            shown[node]["caption"],
            node=node,
            kind=shown[node]["kind"],
            domain=domain,
            day=day,
            today=timezone.now().date(),
            now_url=_link(node),
            too_old=view.moment and view.moment < min(view.cutoffs[name] for name in ("dns", "smtp", "web")),
            seen=view.seen(node),
            drawing=drawing,
            changes=[(shown[each.target], each) for each in changes],
            count=count,
            amount=amount(count),
            ranked=hubs.ranked_size(node) if count > COUNT_LIMIT and not day else None,
            rows=_dependents(view, node, "", _PREVIEW)[0],
            all_url=_link(node, day, "reports_dependents") if count > _PREVIEW else "",
            seen_by_others=seen_by_others,
            **(atlas.answers_about(domain) if domain and not day else {}),
        )

    def atlas_view(self, request: HttpRequest) -> HttpResponse:
        if CSV_PARAMETER in request.GET:
            return csv_download(request, self.opts, atlas.CSV_TITLES, atlas.csv_rows())
        rows, last = atlas.summaries(clean(request.GET.get("after", ""), 255))
        following = last and link("reports_atlas", after=last)
        return self.page(request, "atlas", "What other vantage points saw", rows=rows, next=following)

    def indicator_view(self, request: HttpRequest) -> HttpResponse:
        text = request.GET.get("q", "")
        if not (drawn := map_indicators.draw(text)):
            return self.refuse(request, ["No page that is still kept carries that indicator."], 404)
        indicator, drawing = drawn
        audit(str(request.user), LOOKED_UP, indicator.value)
        return self.page(request, "indicator", indicator.value, indicator=indicator, drawing=drawing, text=text)

    def dependents_view(self, request: HttpRequest) -> HttpResponse:
        if not (form := NodeForm(request.GET)).is_valid():
            return self.refuse(request, form.problems)
        day = form.cleaned_data["on"]
        kind = form.cleaned_data["of"]
        after = form.cleaned_data["after"]
        view = MapView(day)
        node = form.node
        if CSV_PARAMETER in request.GET:
            if kind:
                return csv_download(
                    request, self.opts, ["Name", "First seen", "Last seen"], _all_users(view, node, kind)
                )
            return csv_download(request, self.opts, ["Domain", "Directly", "Through"], _all_dependents(view, node))
        if kind:
            links = view.users(node, kind, after, _PAGE + 1)
            shown = _shown((each.source for each in links), day)
            rows = [{"object": shown[each.source], "link": each} for each in links[:_PAGE]]
            last = links[_PAGE - 1].source.name if len(links) > _PAGE else ""
        else:
            rows, last = _dependents(view, node, after, _PAGE)
        centre = _shown([node], day)[node]
        depend = "depend directly" if kind else "depend"
        title = f"{plural(kind or DOMAIN).capitalize()} that {depend} on {centre['caption']}"
        following = last and _link(node, day, "reports_dependents", of=kind or None, after=last)
        return self.page(request, "dependents", title, rows=rows, direct=kind, centre=centre, day=day, next=following)


@domain_buttons.add(40)
def map_button(request: HttpRequest, domain: Domain) -> str:
    if not request.user.has_perm("reports.view_relation"):
        return ""
    return format_html('<a class="button" href="{}">Show on the map</a>', _link(Node(DOMAIN, domain.name)))
