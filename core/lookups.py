"""Limits a list of the admin to the filters that it names. The admin site gives every list this mixin."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.http import HttpRequest

# What Django's own filters add to the name of a field.
_FILTER_SUFFIXES = ("", "__exact", "__id__exact", "__isnull", "__isempty", "__gte", "__lt")
_DATE_SUFFIXES = ("__year", "__month", "__day")


class NamedLookupsMixin(admin.ModelAdmin[Any]):
    """Refuses any other query parameter. Django allows one on every field, which spells out a hidden one.

    An admin that other pages link to with a parameter of their own lists it in `allowed_lookups`.
    """

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        if lookup in getattr(self, "allowed_lookups", ()):
            return "\0" not in value  # PostgreSQL cannot compare such text
        return lookup in self._filter_parameters(request)

    def _filter_parameters(self, request: HttpRequest) -> Iterator[str | None]:
        for each in self.get_list_filter(request):
            if isinstance(each, type):
                yield from each(request, {}, self.model, self).expected_parameters()
            else:
                field = each[0] if isinstance(each, list | tuple) else each
                yield from (f"{field}{suffix}" for suffix in _FILTER_SUFFIXES)
        if self.date_hierarchy:
            yield from (f"{self.date_hierarchy}{suffix}" for suffix in _DATE_SUFFIXES)


def with_named_lookups(admin_class: type[admin.ModelAdmin[Any]]) -> type[admin.ModelAdmin[Any]]:
    return type(admin_class.__name__, (NamedLookupsMixin, admin_class), {"__module__": admin_class.__module__})
