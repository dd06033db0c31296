from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse

from core.admin.base import NoFormsAdmin


def link(view: str, *arguments: Any, **query: Any) -> str:
    """Builds the URL of an admin page, without the parameters that are None."""
    text = urlencode({key: value for key, value in query.items() if value is not None}, doseq=True)
    return reverse(f"admin:{view}", args=arguments) + (f"?{text}" if text else "")


class ReportPagesAdmin(NoFormsAdmin):
    """Pages of our own under a model's name and permissions, with none of Django's forms."""

    ordering = None

    def route(self, pattern: str, view: Callable[..., HttpResponse], name: str, *permissions: str) -> URLPattern:
        def checked(request: HttpRequest, **arguments: Any) -> HttpResponse:
            if not (self.has_view_permission(request) and request.user.has_perms(permissions)):
                raise PermissionDenied
            return view(request, **arguments)

        return path(pattern, self.admin_site.admin_view(checked), name=f"reports_{name}")

    def page(self, request: HttpRequest, template: str, title: str, status: int = 200, **context: Any) -> HttpResponse:
        context |= self.admin_site.each_context(request) | {"title": title, "opts": self.opts}
        return TemplateResponse(request, f"admin/reports/{template}.html", context, status=status)

    def refuse(self, request: HttpRequest, problems: Any, status: int = 400) -> HttpResponse:
        return self.page(request, "refused", "That cannot be shown", status, problems=problems)
