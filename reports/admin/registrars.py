"""The registrars side by side."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern

from core.csv_export import PARAMETER as CSV_PARAMETER
from core.csv_export import csv_download
from reports.admin.base import ReportPagesAdmin, link
from reports.counts.freshness import current_snapshot
from reports.counts.reading import zone_sizes
from reports.models import RegistrarComparison
from reports.registrars import comparison
from reports.registrars.comparison import Column, Row
from scans.models import Zone

_NAME = Column("registrar", "Registrar")
_NAMES = {None: "All domains", "": "(not known)"}
_ZONES_OFFERED = 500


class ComparisonForm(forms.Form):
    zone = forms.IntegerField(required=False, min_value=1, max_value=2**62)
    sort = forms.ChoiceField(required=False)

    def __init__(self, query: Any, columns: list[Column]) -> None:
        super().__init__(query)
        orders = [sign + column.name for column in columns for sign in ("", "-")]
        self.fields["sort"].choices = zip(orders, orders, strict=True)  # type: ignore[attr-defined]


def _name(row: Row) -> str:
    return row.registrar or _NAMES[row.registrar]


def _heading(column: Column, order: str) -> dict[str, str]:
    """Describes a column's heading, whose link sorts by it: the highest first, and then the other way round."""
    state = {column.name: "ascending", f"-{column.name}": "descending"}.get(order, "")
    ascends_next = state == "descending" or (column is _NAME and not state)
    return {"title": column.title, "state": state, "sort": column.name if ascends_next else f"-{column.name}"}


def _cell(row: Row, column: Column) -> str:
    if (value := row.values[column.name]) is None:
        return "–"
    return f"{value:+}" if column.name == "change" and value else f"{value:,}{column.unit}"


@admin.register(RegistrarComparison)
class RegistrarComparisonAdmin(ReportPagesAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.compare, "registrarcomparison_changelist")]

    def compare(self, request: HttpRequest) -> HttpResponse:
        title = "Registrars side by side"
        columns = comparison.columns(with_cases=request.user.has_perm("abuse.view_case"))
        if not (form := ComparisonForm(request.GET, [_NAME, *columns])).is_valid():
            return self.refuse(request, [f"There is no such {name}." for name in form.errors])
        if not (snapshot := current_snapshot()):
            return self.page(request, "registrars", title)
        zone = form.cleaned_data["zone"]
        order = form.cleaned_data["sort"] or "-domains"
        total, rows = comparison.compare(snapshot.day, zone)
        rows = comparison.in_order(rows, order.removeprefix("-"), descending=order.startswith("-"))
        if CSV_PARAMETER in request.GET:
            headings = [f"{each.title} ({each.unit})" if each.unit else each.title for each in (_NAME, *columns)]
            lines = ([_name(row), *(row.values[each.name] for each in columns)] for row in rows)
            return csv_download(request, self.opts, headings, lines)

        def shown(row: Row) -> dict[str, Any]:
            registrar = None if row is total else _name(row)
            url = link("reports_topic", "standards", registrar=registrar, zone=zone)
            return {"name": _name(row), "url": url, "cells": [_cell(row, each) for each in columns]}

        sizes = zone_sizes(snapshot.day)
        largest = sorted(sizes, key=lambda each: -sizes[each])[:_ZONES_OFFERED]
        return self.page(
            request,
            "registrars",
            title,
            snapshot=snapshot,
            headings=[_heading(each, order) for each in (_NAME, *columns)],
            rows=[shown(row) for row in (total, *rows)],
            zones=Zone.objects.filter(pk__in=largest).order_by("name"),
            zone=zone,
            order=order,
        )
