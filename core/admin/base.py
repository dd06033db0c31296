"""What the admin pages of every app build on."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from core.audit import audit
from core.csv_export import CsvExportMixin

COUNT_LIMIT = 10_000


class CappedPaginator(Paginator[Any]):
    """Stops counting at a limit, because counting millions of rows would take seconds."""

    limit = COUNT_LIMIT

    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return int(rows.order_by().values("pk")[: self.limit].count())


class NoFormsAdmin(CsvExportMixin):
    """Turns off Django's add, change and delete forms, even for a superuser."""

    actions: Any = None
    ordering: ClassVar[Any] = ["-id"]
    sortable_by = ()
    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class PagesAdmin(CsvExportMixin):
    """Adds views of our own to a model's admin."""

    def route(
        self, pattern: str, view: Callable[..., HttpResponse], name: str, permission: str, post: bool = False
    ) -> URLPattern:
        """Makes the URL of a view that needs one of this model's permissions: view, add, change or delete."""

        def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            if not request.user.has_perm(f"{self.opts.app_label}.{permission}_{self.opts.model_name}"):
                raise PermissionDenied
            if post and request.method != "POST":
                return HttpResponseNotAllowed(["POST"])
            return view(request, **kwargs)

        full_name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        return path(pattern, self.admin_site.admin_view(guarded), name=full_name)

    def page(self, request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
        context |= self.admin_site.each_context(request) | {"title": title, "opts": self.opts}
        return TemplateResponse(request, template, context)


class ReadOnlyAdmin(NoFormsAdmin, PagesAdmin):
    """An admin whose only writes are those of its own views."""


class AuditedAdmin(PagesAdmin):
    """Writes each change to the audit trail."""

    def describe(self, obj: Any) -> str:
        return str(obj)

    def changed(self, request: HttpRequest, obj: Any, verb: str) -> None:
        audit(str(request.user), f"{self.opts.verbose_name} {verb}", self.describe(obj))

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        self.changed(request, obj, "changed" if change else "added")

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.changed(request, obj, "removed")
        super().delete_model(request, obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        for obj in queryset:
            self.delete_model(request, obj)
