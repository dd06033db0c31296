"""Downloads a list of the admin as CSV when its query has `_csv`. The admin site gives every list this mixin."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from html import unescape
from itertools import chain
from typing import Any, ClassVar, cast

from django.contrib import admin
from django.contrib.admin.utils import display_for_field, get_fields_from_path, label_for_field, lookup_field
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Manager, Model
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.utils import timezone
from django.utils.html import strip_tags
from django.utils.safestring import SafeData
from django.utils.text import capfirst

from core.audit import audit
from core.bulk import chunks
from core.spreadsheets import csv_lines

PARAMETER = "_csv"
CHUNK = 1000
_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel does not read UTF-8


@dataclass(frozen=True, slots=True)
class CsvColumn:
    heading: str
    field: Any  # whatever `list_display` takes: a field, a path such as "domain__name", a method or a function


class CsvExportMixin(admin.ModelAdmin[Any]):
    """Writes every page of the list, with its search, filters and order.

    The list's own view runs first and chooses the columns and filters, so a user gets nothing that it would hide.
    Subclass it to set `csv_fields` or `prepare_rows`.
    """

    # For each column that is rendered as HTML, the fields or methods that hold its data. A button has none.
    csv_fields: ClassVar[Mapping[Any, Sequence[Any]]] = {}

    def prepare_rows(self, rows: Sequence[Any]) -> None:
        """Loads what the columns need for one chunk of rows. Override it to avoid a query for each row."""

    def csv_fields_of(self, column: Any) -> Sequence[Any]:
        """Gives what holds a column's data. Override it for columns that are made for each request."""
        return self.csv_fields.get(column, [column])

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        if request.method != "GET" or PARAMETER not in request.GET:
            return super().changelist_view(request, extra_context)
        query = request.GET.copy()
        del query[PARAMETER]  # the list would take it for a filter
        request.GET = query  # type: ignore[assignment]
        page = super().changelist_view(request, extra_context)
        if page.status_code != 200:
            return page
        context = getattr(page, "context_data", None) or {}
        if "cl" not in context:
            raise Http404("This page is not a list.")
        columns = self._csv_columns(context["cl"])
        headings = [column.heading for column in columns]
        return csv_download(request, self.opts, headings, self._csv_rows(context["cl"], columns))

    def _csv_columns(self, changelist: ChangeList) -> list[CsvColumn]:
        columns = []
        for shown in changelist.list_display:
            if shown == "action_checkbox":
                continue
            fields = self.csv_fields_of(shown)
            if len(fields) == 1:
                columns.append(CsvColumn(self._csv_heading(shown), fields[0]))
            else:
                columns += [CsvColumn(self._csv_heading(field), field) for field in fields]
        for field in _filtered_fields(changelist):
            heading = self._csv_heading(field)
            if not any(field == each.field or heading == each.heading for each in columns):
                columns.append(CsvColumn(heading, field))
        return columns

    def _csv_heading(self, field: Any) -> str:
        if isinstance(field, str) and "__" in field.strip("_"):  # a path is named after its last field
            return str(capfirst(get_fields_from_path(self.model, field)[-1].verbose_name))
        return str(capfirst(_plain(label_for_field(field, self.model, self))))

    def _csv_rows(self, changelist: ChangeList, columns: Sequence[CsvColumn]) -> Iterator[list[Any]]:
        for rows in chunks(changelist.queryset.iterator(CHUNK), CHUNK):
            self.prepare_rows(rows)
            for row in rows:
                yield [self._csv_value(row, column) for column in columns]

    def _csv_value(self, row: Model, column: CsvColumn) -> Any:
        try:
            field, _, value = lookup_field(column.field, row, self)
        except ObjectDoesNotExist:
            return None
        if field and field.choices:
            return display_for_field(value, field, "")
        return value


def csv_download(request: HttpRequest, opts: Any, headings: list[str], rows: Iterable[Sequence[Any]]) -> HttpResponse:
    """Streams rows as a file that is named after a model, and audits that. For a list that has a view of its own."""
    audit(str(request.user), "list downloaded", opts.label)
    filename = f"{opts.model_name}-{timezone.now():%Y-%m-%d}.csv"
    headers = {"Content-Disposition": f'attachment; filename="{filename}"', "Cache-Control": "no-store"}
    lines = csv_lines(headings, ([_plain(value) for value in row] for row in rows))
    text = ("".join(chunk) for chunk in chunks(chain([_BYTE_ORDER_MARK], lines), CHUNK))
    download = StreamingHttpResponse(text, "text/csv; charset=utf-8", headers=headers)
    return cast(HttpResponse, download)  # Django's stubs do not expect an admin view to stream


def with_csv_export(admin_class: type[admin.ModelAdmin[Any]]) -> type[admin.ModelAdmin[Any]]:
    """Adds the mixin to an admin that lacks it, such as Django's own or a plug-in's."""
    if issubclass(admin_class, CsvExportMixin):
        return admin_class
    return type(admin_class.__name__, (CsvExportMixin, admin_class), {"__module__": admin_class.__module__})


def _filtered_fields(changelist: ChangeList) -> Iterator[str]:
    """Names the fields behind the filters in force. A filter of our own names its field in `csv_field`."""
    for spec in changelist.filter_specs:
        field = getattr(spec, "csv_field", None) or getattr(spec, "field_path", None)
        if field and getattr(spec, "used_parameters", None):
            yield field


def _plain(value: Any) -> Any:
    if isinstance(value, Manager):  # of a many-to-many field
        value = list(value.all())
    if isinstance(value, SafeData):  # the column of a plug-in that declares no `csv_fields`
        return unescape(strip_tags(str(value).replace("<br>", " "))).strip()
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return value
