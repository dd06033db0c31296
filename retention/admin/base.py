from collections.abc import Callable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from core.admin.base import NoFormsAdmin


def require(request: HttpRequest, *permissions: str) -> None:
    if not request.user.has_perms(permissions):
        raise PermissionDenied


class RecordAdmin(NoFormsAdmin):
    def route(self, pattern: str, view: Callable[..., HttpResponseBase], name: str) -> URLPattern:
        return path(pattern, self.admin_site.admin_view(view), name=f"retention_{name}")

    def page(self, request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
        context |= self.admin_site.each_context(request) | {"title": title, "opts": self.opts}
        return TemplateResponse(request, f"admin/retention/{template}.html", context)
