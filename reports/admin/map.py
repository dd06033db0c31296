"""The map: the most depended-on servers, a search, and each object's page."""

from collections.abc import Iterable
from datetime import date
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils import timezone
from django.utils.html import format_html

from reports.admin.base import PagesAdmin, link
from reports.map import hubs
from reports.map.drawing import amount, draw
from reports.map.names import captions, stored_name
from reports.map.reading import COUNT_LIMIT, MapView, Thing, plural
from reports.map.sightings import DOMAIN
from reports.models import Relation
from reports.models.map import Kind
from scans.admin.panels import domain_buttons
from scans.models import Domain

_PAGE, _PREVIEW, _HUBS = 100, 10, 10


class Where(forms.Form):
    kind = forms.ChoiceField(choices=Kind.choices)
    name = forms.CharField(max_length=255)
    on = forms.DateField(required=False, input_formats=["%Y-%m-%d"], error_messages={"invalid": "Write YYYY-MM-DD."})
    of = forms.ChoiceField(required=False, choices=Kind.choices)
    after = forms.CharField(required=False, max_length=255)

    @property
    def problems(self) -> list[str]:
        return [f"{name}: {' '.join(map(str, errors))}" for name, errors in self.errors.items()]

    def clean_on(self) -> date | None:
        day: date | None = self.cleaned_data["on"]
        if day and day > timezone.now().date():
            raise forms.ValidationError("That day is still to come.")
        return day


def _link(thing: Thing, day: date | None = None, view: str = "reports_object", **more: Any) -> str:
    return link(view, kind=thing.kind, name=thing.name, on=day, **more)


def _shown(things: Iterable[Thing], day: date | None) -> dict[Thing, dict[str, str]]:
    return {
        thing: {"caption": caption, "kind": str(Kind(thing.kind).label), "url": _link(thing, day)}
        for thing, caption in captions(list(things)).items()
    }


def _dependents(view: MapView, thing: Thing, after: str, limit: int) -> tuple[list[dict[str, Any]], str]:
    """Rows for the table, and the name after which the next page starts."""
    found = list(view.dependent_domains(thing, after, limit + 1).items())
    domains = [Thing(DOMAIN, name) for name, _ in found]
    shown = _shown({*domains, *(way for _, ways in found for way in ways)}, view.day)
    rows = [
        {"object": shown[domain], "directly": thing in ways, "ways": [shown[way] for way in ways if way != thing]}
        for domain, (_, ways) in zip(domains[:limit], found, strict=False)
    ]
    return rows, found[limit - 1][0] if len(found) > limit else ""


@admin.register(Relation)
class MapAdmin(PagesAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.start_view, "relation_changelist"),
            self.route("object/", self.object_view, "object"),
            self.route("dependents/", self.dependents_view, "dependents"),
        ]

    def start_view(self, request: HttpRequest) -> HttpResponse:
        text = stored_name(request.GET.get("q", ""))
        matches = MapView().named(text) if text else []
        if len(matches) == 1:
            return redirect(_link(matches[0]))
        counted_at, top = hubs.top_hubs()
        limit = hubs.KEPT if "all" in request.GET else _HUBS
        rankings = []
        for kind in filter(top.__contains__, Kind.values):
            shown = _shown((Thing(kind, hub.name) for hub in top[kind][:limit]), None)
            rows = [
                (shown[Thing(kind, hub.name)], hub.domains, 100 * hub.domains / top[kind][0].domains)
                for hub in top[kind][:limit]
            ]
            rankings.append((plural(kind), rows))
        more = any(len(each) > limit for each in top.values())
        found: dict[str, Any] = {"text": text, "matches": _shown(matches, None).values()}
        return self.page(request, "map", "Map", rankings=rankings, counted_at=counted_at, more=more, **found)

    def object_view(self, request: HttpRequest) -> HttpResponse:
        if not (where := Where(request.GET)).is_valid():
            return self.refuse(request, where.problems)
        day = where.cleaned_data["on"]
        view, thing = MapView(day), Thing(where.cleaned_data["kind"], stored_name(where.cleaned_data["name"]))
        domain = Domain.objects.filter(name=thing.name).first() if thing.kind == DOMAIN else None
        if not (domain or view.exists(thing)):
            return self.refuse(request, [f"No scan that is still kept has seen {thing.name}."], 404)
        drawing = draw(view, thing)
        for column in drawing.columns:
            for box in column.boxes:
                crowd = _link(thing, day, "reports_dependents", of=box.kind) if column.role == "users" else "#history"
                box.url = _link(box.thing, day) if box.thing else crowd
        changes, count = view.changes(thing), view.count_dependent_domains(thing)
        shown = _shown({thing, *(each.target for each in changes)}, day)
        return self.page(
            request,
            "object",
            shown[thing]["caption"],
            thing=thing,
            kind=shown[thing]["kind"],
            domain=domain,
            day=day,
            today=timezone.now().date(),
            now_url=_link(thing),
            too_old=view.moment and view.moment < min(view.cutoffs[name] for name in ("dns", "smtp", "web")),
            seen=view.seen(thing),
            drawing=drawing,
            changes=[(shown[each.target], each) for each in changes],
            count=count,
            amount=amount(count),
            ranked=hubs.ranked_size(thing) if count > COUNT_LIMIT and not day else None,
            rows=_dependents(view, thing, "", _PREVIEW)[0],
            all_url=_link(thing, day, "reports_dependents") if count > _PREVIEW else "",
        )

    def dependents_view(self, request: HttpRequest) -> HttpResponse:
        if not (where := Where(request.GET)).is_valid():
            return self.refuse(request, where.problems)
        day, kind, after = (where.cleaned_data[name] for name in ("on", "of", "after"))
        view, thing = MapView(day), Thing(where.cleaned_data["kind"], stored_name(where.cleaned_data["name"]))
        if kind:
            links = view.users(thing, kind, after, _PAGE + 1)
            shown = _shown((each.source for each in links), day)
            rows = [{"object": shown[each.source], "link": each} for each in links[:_PAGE]]
            last = links[_PAGE - 1].source.name if len(links) > _PAGE else ""
        else:
            rows, last = _dependents(view, thing, after, _PAGE)
        centre = _shown([thing], day)[thing]
        title = f"{plural(kind or DOMAIN).capitalize()} that depend {'directly ' * bool(kind)}on {centre['caption']}"
        following = last and _link(thing, day, "reports_dependents", of=kind or None, after=last)
        return self.page(request, "dependents", title, rows=rows, direct=kind, centre=centre, day=day, next=following)


@domain_buttons.add(40)
def map_button(request: HttpRequest, domain: Domain) -> str:
    if not request.user.has_perm("reports.view_relation"):
        return ""
    return format_html('<a class="button" href="{}">Show on the map</a>', _link(Thing(DOMAIN, domain.name)))
