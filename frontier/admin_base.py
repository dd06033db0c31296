"""What the admin pages of every app build on."""

from functools import cached_property
from typing import Any, ClassVar

from django.contrib import admin
from django.core.paginator import Paginator
from django.http import HttpRequest

COUNT_LIMIT = 10_000


class CappedPaginator(Paginator[Any]):
    """Counting millions of rows would take seconds."""

    limit = COUNT_LIMIT

    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return int(rows.order_by().values("pk")[: self.limit].count())


class NoFormsAdmin(admin.ModelAdmin[Any]):
    """Django's own forms change nothing here, not even for a superuser."""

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
