"""Turning the open statistics on and off."""

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern

from reports.admin.base import ReportPagesAdmin
from reports.counts.freshness import current_snapshot
from reports.models import Publication
from reports.public.disclosure import GROUP
from reports.public.editions import is_public, set_public


@admin.register(Publication)
class PublicationAdmin(ReportPagesAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.switch_view, "publication_changelist")]

    def switch_view(self, request: HttpRequest) -> HttpResponse:
        if request.method != "POST":
            return self.page(request, "publication", "Open statistics", enabled=is_public(), group=GROUP)
        if not request.user.has_perm("reports.change_publication"):
            raise PermissionDenied
        if enabled := request.POST.get("enabled") == "yes":
            current_snapshot()
        set_public(enabled, str(request.user))
        messages.success(request, f"The open statistics are {'public' if enabled else 'no longer public'}.")
        return redirect("admin:reports_publication_changelist")
