"""The scheduled sources of query counts."""

from django.contrib import admin
from django.http import HttpRequest

from scans.admin.fetched import FetchedAdmin
from scans.admin.imports import QueryForm
from scans.models import TrafficSource


@admin.register(TrafficSource)
class TrafficSourceAdmin(FetchedAdmin):
    form = QueryForm
    list_display = ["name", "place", "health", "last_success", "due_at"]
    settings_fields = ["name", "address", "header", "query", "every_minutes", "enabled", "date_order"]
    state_fields = [*FetchedAdmin.state_fields, "last_result"]

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, str | list[str]]:
        return {"every_minutes": "1440"}
