"""Any list in the admin as CSV: add `_csv` to its query.

The list's own view runs first, with its own permission checks and filters. What it would have shown on all its
pages is then streamed, so a download holds nothing that the user could not have read there.
"""

import copy
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from html import unescape
from itertools import chain, islice
from typing import Any

from django.contrib.admin.utils import display_for_field, label_for_field, lookup_field
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin
from django.utils.html import strip_tags
from django.utils.safestring import SafeData
from django.utils.text import capfirst

from core.audit import audit
from core.spreadsheets import csv_lines

PARAMETER = "_csv"
CHUNK = 1000


class _Chunk(ChangeList):
    """Slipped in under a list's own class, whose `get_results` may compute columns for each page."""

    chunk: list[Model]

    def get_results(self, request: HttpRequest) -> None:
        self.result_list = self.chunk


def _objects(changelist: ChangeList, request: HttpRequest) -> Iterator[Model]:
    own, pages = type(changelist), copy.copy(changelist)
    pages.__class__ = _Chunk if own is ChangeList else type(own.__name__, (own, _Chunk), {})
    assert isinstance(pages, _Chunk)
    rows = changelist.queryset.iterator(CHUNK)
    while chunk := list(islice(rows, CHUNK)):
        pages.chunk = chunk
        pages.get_results(request)
        yield from chunk


def _plain(value: Any) -> Any:
    if isinstance(value, SafeData):
        return unescape(strip_tags(str(value).replace("<br>", " "))).strip()
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else value


def _cell(changelist: ChangeList, row: Model, column: Any) -> Any:
    try:
        field, _, value = lookup_field(column, row, changelist.model_admin)
    except ObjectDoesNotExist:
        return None
    return _plain(display_for_field(value, field, "") if field and field.choices else value)


def _text(changelist: ChangeList, request: HttpRequest) -> Iterator[str]:
    columns: list[Any] = [column for column in changelist.list_display if column != "action_checkbox"]
    header = [capfirst(_plain(label_for_field(each, changelist.model, changelist.model_admin))) for each in columns]
    rows = ([_cell(changelist, row, column) for column in columns] for row in _objects(changelist, request))
    lines = chain("\ufeff", csv_lines(header, rows))  # without this mark, Excel does not read UTF-8
    while some := "".join(islice(lines, CHUNK)):
        yield some


class ListDownloads(MiddlewareMixin):
    def process_view(
        self, request: HttpRequest, view: Callable[..., HttpResponseBase], args: Any, kwargs: Any
    ) -> HttpResponseBase | None:
        match = request.resolver_match
        if request.method != "GET" or PARAMETER not in request.GET or not match or match.app_name != "admin":
            return None
        query = request.GET.copy()
        del query[PARAMETER]
        request.GET = query  # type: ignore[assignment]
        page = view(request, *args, **kwargs)
        if page.status_code != 200:
            return page
        if not isinstance(changelist := (getattr(page, "context_data", None) or {}).get("cl"), ChangeList):
            raise Http404("This page is not a list.")
        audit(str(request.user), "list downloaded", changelist.opts.label)
        name = f"{changelist.opts.model_name}-{timezone.now():%Y-%m-%d}.csv"
        headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
        return StreamingHttpResponse(_text(changelist, request), "text/csv; charset=utf-8", headers=headers)
