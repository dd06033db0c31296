from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from core.accounts import auditing_user
from core.csv_export import with_csv_export
from core.lookups import with_named_lookups
from core.signin.password import LoginView
from crawlerproject.navigation import arrange


class AdminSite(admin.AdminSite):
    site_header = site_title = "zonewatch"
    index_title = "Overview"
    site_url = None

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        if request.method == "GET" and self.has_permission(request):
            return redirect("admin:index")
        return LoginView.as_view(extra_context=extra_context)(request)

    def password_change(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        with auditing_user(str(request.user), request.user.pk):
            return super().password_change(request, extra_context)

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        """Registers the admin with what every list has: a CSV download, and no filter but those that it names."""
        with_download = with_csv_export(admin_class or admin.ModelAdmin)
        super().register(model_or_iterable, with_named_lookups(with_download), **options)

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = super().get_app_list(request, app_label)
        return apps if app_label else arrange(apps, request.path)

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> TemplateResponse:
        from scans.admin.panels import overview_cards  # importing that package needs this site

        return super().index(request, {"cards": overview_cards.render(request), **(extra_context or {})})
