"""The dashboards, and the way from a bar to its domains."""

from datetime import date
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import URLPattern
from kombu.exceptions import OperationalError

from core.csv_export import PARAMETER as CSV_PARAMETER
from core.csv_export import csv_download
from reports.admin.base import ReportPagesAdmin, link
from reports.counts import freshness, reading
from reports.counts.charts import Chart, chart
from reports.counts.measures import DOMAINS, TOPICS, Measure, caption, measures, topics
from reports.counts.members import BarFilter, all_members, members
from reports.counts.reading import Cell, Scope
from reports.counts.size import is_small
from reports.models import Snapshot, Tally
from reports.models.counts import TallyState
from scans.admin.panels import overview_cards
from scans.models import Domain, Zone

_BARS = 8  # on a dashboard; a chart's own page has them all
_PERIODS = {"30": "30 days", "90": "90 days", "365": "1 year", "all": "everything"}
_NO_REGISTRAR = "(not known)"
_ZONES_OFFERED = 500


class DashboardForm(forms.Form):
    zone = forms.IntegerField(required=False, min_value=0, max_value=2**62)
    registrar = forms.CharField(required=False, max_length=200, strip=False)
    period = forms.ChoiceField(required=False, choices=list(_PERIODS.items()))
    product = forms.CharField(required=False, max_length=200, strip=False)
    state = forms.ChoiceField(required=False, choices=TallyState.choices)
    after = forms.IntegerField(required=False, min_value=0, max_value=2**62)

    @property
    def problems(self) -> list[str]:
        return [f"{name}: {' '.join(map(str, errors))}" for name, errors in self.errors.items()]

    @property
    def scope(self) -> Scope:
        registrar = self.cleaned_data["registrar"] or None
        return Scope(self.cleaned_data["zone"], "" if registrar == _NO_REGISTRAR else registrar)

    @property
    def kept(self) -> dict[str, Any]:
        """The filters that links to other dashboards carry along."""
        given = {name: self.cleaned_data[name] for name in ("zone", "registrar", "period")}
        return {name: value for name, value in given.items() if value not in ("", None)}

    def days(self, last: date) -> list[date]:
        period = self.cleaned_data["period"] or "90"
        return reading.trend_days(last, None if period == "all" else int(period))


def _charts(
    chosen: DashboardForm, day: date, wanted: list[Measure], limit: int | None, product: str = ""
) -> list[Chart]:
    days = chosen.days(day)
    found = reading.figures(chosen.scope, {DOMAINS.name, *(each.name for each in wanted)}, days)
    totals = {each: found[DOMAINS.name][each].total() for each in days}
    if product:
        (measure,) = wanted
        totals = {each: found[measure.name][each][Cell(TallyState.VALUE, product)] for each in days}
        versions = reading.figures(chosen.scope, [measure.versions], days, product)[measure.versions]
        charts = [chart(measure.versions, f"Versions of {caption(measure.name, product)}", versions, totals)]
    else:
        charts = [chart(each.name, each.title, found[each.name], totals, limit) for each in wanted]
    for measure, each in zip(wanted, charts, strict=True):
        each.url = "" if limit is None else link("reports_chart", measure.name, **chosen.kept)
        for bar in (*each.bars, *each.gaps):
            bar.url = _domains_link(chosen, measure, product, bar.cell)
            if product and bar.cell.state == TallyState.ABSENT:
                bar.caption = "version not given"
            if measure.versions and not product and bar.cell.state == TallyState.VALUE:
                bar.versions_url = link("reports_chart", measure.name, product=bar.cell.value, **chosen.kept)
    return charts


def _domains_link(chosen: DashboardForm, measure: Measure, product: str, cell: Cell) -> str:
    if cell.state != TallyState.VALUE or measure is DOMAINS:
        return link("reports_members", measure.name, state=cell.state, product=product or None, **chosen.kept)
    where = {"zone": chosen.scope.zone, "registrar": chosen.scope.registrar, "active__exact": 1}
    if measure.name == Tally.FINDINGS:
        return link("scans_domain_changelist", finding=cell.value, **where)
    if product and measure.many:
        return link("scans_domain_changelist", version=f"{measure.name}:{product} ={cell.value}", **where)
    labels = [f"{measure.name}:{product}", f"{measure.versions}:{cell.value}"]
    return link("scans_domain_changelist", label=labels if product else f"{measure.name}:{cell.value}", **where)


def _choices(chosen: DashboardForm, day: date) -> dict[str, Any]:
    """Gives the options of the filter form: the largest zones, the registrars and the periods."""
    scope = chosen.scope
    sizes = reading.zone_sizes(day)
    offered = set(sorted(sizes, key=lambda zone: -sizes[zone])[:_ZONES_OFFERED])
    if scope.zone is not None:
        offered.add(scope.zone)
    zones = [(zone.pk, str(zone)) for zone in Zone.objects.filter(pk__in=offered).order_by("name")]
    if Tally.NO_ZONE in offered:
        zones.append((Tally.NO_ZONE, "scanned by hand"))
    registrars = sorted({*reading.registrar_sizes(day, None), scope.registrar or ""} - {""}, key=str.lower)
    return {
        "zones": zones,
        "registrars": [*registrars, _NO_REGISTRAR],
        "periods": _PERIODS.items(),
        "chosen": {"period": "90"} | chosen.kept,
    }


def _measure(name: str) -> Measure:
    if name not in measures():
        raise Http404("There is no such chart.")
    return measures()[name]


@admin.register(Snapshot)
class DashboardAdmin(ReportPagesAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.topic_view, "snapshot_changelist"),
            self.route("count/", self.count_view, "count", "reports.add_snapshot"),
            self.route("chart/<str:name>/", self.chart_view, "chart"),
            self.route("chart/<str:name>/domains/", self.members_view, "members", "scans.view_domain"),
            self.route("topic/<slug:topic>/", self.topic_view, "topic"),
        ]

    def _dashboard(self, request: HttpRequest, topic: str, title: str, wanted: list[Measure], whole: bool) -> Any:
        if not (chosen := DashboardForm(request.GET)).is_valid():
            return self.refuse(request, chosen.problems)
        product = chosen.cleaned_data["product"] if whole and wanted[0].versions else ""
        tabs = [(TOPICS[key].title, link("reports_topic", key, **chosen.kept), key == topic) for key in topics()]
        context: dict[str, Any] = {"tabs": tabs, "product": product, "whole": whole}
        if snapshot := freshness.current_snapshot():
            days = chosen.days(snapshot.day)
            (coverage,) = _charts(chosen, snapshot.day, [DOMAINS], None)
            context |= _choices(chosen, snapshot.day) | {
                "snapshot": snapshot,
                "stale": not is_small() and freshness.is_stale(snapshot),
                "since": days[0] if len(days) > 1 else None,
                "coverage": [bar for bar in (*coverage.bars, *coverage.gaps) if bar.count],
                "total": sum(bar.count for bar in (*coverage.bars, *coverage.gaps)),
                "charts": _charts(chosen, snapshot.day, wanted, None if whole else _BARS, product),
            }
        return self.page(request, "dashboard", title, **context)

    def topic_view(self, request: HttpRequest, topic: str = "content") -> Any:
        if topic not in topics():
            raise Http404("There is no such dashboard.")
        wanted = topics()[topic]
        return self._dashboard(request, topic, TOPICS[topic].title, wanted, whole=len(wanted) == 1)

    def chart_view(self, request: HttpRequest, name: str) -> Any:
        measure = _measure(name)
        topic = next((key for key, each in topics().items() if measure in each), "")
        return self._dashboard(request, topic, measure.title, [measure], whole=True)

    def members_view(self, request: HttpRequest, name: str) -> HttpResponse:
        measure = _measure(name)
        if not (chosen := DashboardForm(request.GET)).is_valid():
            return self.refuse(request, chosen.problems)
        state = TallyState(chosen.cleaned_data["state"] or TallyState.NOT_SCANNED)
        product = chosen.cleaned_data["product"] if measure.versions else ""
        snapshot = freshness.latest_snapshot()
        bar_filter = BarFilter(measure, Cell(state), snapshot.day if snapshot else date.min, product)
        if CSV_PARAMETER in request.GET:
            lines = (
                [each.name, each.registrar, bar_filter.detail(each)] for each in all_members(bar_filter, chosen.scope)
            )
            return csv_download(request, Domain._meta, ["Domain", "Registrar", measure.title], lines)
        found = members(bar_filter, chosen.scope, chosen.cleaned_data["after"] or 0)
        rows = [(entry, bar_filter.detail(entry)) for entry in found.entries]
        again = {"state": state, "product": product or None, **chosen.kept}
        what = "scanned" if state == TallyState.VALUE else state.label
        return self.page(
            request,
            "members",
            f"Versions of {product}: {what}" if product else f"{measure.title}: {what}",
            rows=rows,
            back=link("reports_chart", name, product=product or None, **chosen.kept),
            next=found.after and link("reports_members", name, after=found.after, **again),
        )

    def count_view(self, request: HttpRequest) -> HttpResponse:
        from reports.tasks.counting import count_zone

        if request.method != "POST":
            return HttpResponseNotAllowed(["POST"])
        try:
            count_zone.delay(even_if_fresh=True)
        except OperationalError:
            messages.error(request, "The count was not started, because the broker does not answer.")
        else:
            messages.success(request, "A worker will count the zone. The figures here change when it has finished.")
        return redirect("admin:reports_snapshot_changelist")


@overview_cards.add(30)
def dashboards_card(request: HttpRequest) -> str:
    if not request.user.has_perm("reports.view_snapshot"):
        return ""
    tabs = [(TOPICS[key].title, link("reports_topic", key)) for key in topics()]
    return render_to_string("admin/reports/card.html", {"tabs": tabs}, request)
