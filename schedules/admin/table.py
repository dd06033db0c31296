"""The schedule: one table, category by scan type."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern

from core.admin.base import ReadOnlyAdmin
from scans.scan_types import scan_types
from schedules.admin.categories import holds
from schedules.models import Interval, Replan
from schedules.operations import controls
from schedules.planning import schedule_table
from schedules.table import read_cell, set_intervals, write_cell


class CellField(forms.CharField):
    def clean(self, value: Any) -> Any:
        try:
            return read_cell(value or "")
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None


class TableForm(forms.Form):
    """Edits the schedule. Only the changed cells are saved, so two admins do not undo each other's work."""

    def __init__(self, data: Any, editable: bool) -> None:
        super().__init__(data)
        self.table = schedule_table()
        self.cells = {f"{category.pk}-{kind}": (category, kind) for category, row in self.table.items() for kind in row}
        for name, (category, kind) in self.cells.items():
            self.fields[name] = CellField(
                initial=write_cell(self.table[category][kind]),
                show_hidden_initial=True,
                disabled=not editable or (data is not None and name not in data),  # added since the page was loaded
                widget=forms.TextInput({"size": 9, "list": "intervals", "aria-label": f"{category}, {kind}"}),
            )

    def rows(self) -> list[Any]:
        return [(each, holds(each), [self[f"{each.pk}-{kind}"] for kind in row]) for each, row in self.table.items()]


@admin.register(Interval)
class ScheduleAdmin(ReadOnlyAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.table, "changelist", "view")]

    def table(self, request: HttpRequest) -> HttpResponse:
        editable = request.user.has_perm("schedules.change_interval")
        if request.method == "POST" and not editable:
            raise PermissionDenied
        form = TableForm(request.POST if request.method == "POST" else None, editable)
        if form.is_valid():
            cells = {form.cells[name]: form.cleaned_data[name] for name in form.changed_data}
            changed = set_intervals(cells, str(request.user))
            self.message_user(request, "The schedule is saved, and holds from now." if changed else "Nothing changed.")
            return redirect("admin:schedules_interval_changelist")
        return self.page(
            request,
            "admin/schedules/table.html",
            "Schedule",
            form=form,
            editable=editable,
            types=scan_types().values(),
            paused=controls.paused_scopes(),
            replanning=Replan.objects.exists(),
        )
