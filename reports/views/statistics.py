"""The open statistics. They take no parameters: a filter would let one answer be set against another."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from core.spreadsheets import csv_lines
from reports.counts.charts import chart
from reports.counts.freshness import current_snapshot
from reports.counts.measures import TOPICS, topics
from reports.public.disclosure import GROUP
from reports.public.editions import Statistics, is_public, statistics
from schedules.operations.controls import current_operator

_COLUMNS = ("day", "measure", "state", "value", "domains")


def _published() -> Statistics:
    if not is_public():
        raise Http404
    current_snapshot(patience=timedelta(minutes=1))  # a visitor cannot keep us counting
    return statistics()


def _rows(found: Statistics) -> Iterator[tuple[Any, ...]]:
    for day, total in found.totals.items():
        yield day, "total", "value", "", total
        for measure in (each for topic in topics().values() for each in topic):
            for cell, count in sorted(found.figures[measure.name].get(day, {}).items()):
                yield day, measure.name, *cell, count


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    found = _published()
    context: dict[str, Any] = {"group": GROUP, "operator": current_operator()}
    if days := list(found.totals):
        sections = []
        for key, measures in topics().items():
            charts = [chart(each.name, each.title, found.figures[each.name], found.totals) for each in measures]
            sections.append((key, TOPICS[key].title, charts))
        context |= {"sections": sections, "day": days[-1], "total": found.totals[days[-1]]}
        context["since"] = days[0] if len(days) > 1 else None
    return render(request, "reports/statistics.html", context)


@require_safe
def as_csv(request: HttpRequest) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="statistics.csv"', "Access-Control-Allow-Origin": "*"}
    return HttpResponse(csv_lines(_COLUMNS, _rows(_published())), "text/csv; charset=utf-8", headers=headers)


@require_safe
def as_json(request: HttpRequest) -> HttpResponse:
    figures = [dict(zip(_COLUMNS, row, strict=True)) for row in _rows(_published())]
    return JsonResponse({"smallest_group": GROUP, "figures": figures}, headers={"Access-Control-Allow-Origin": "*"})
