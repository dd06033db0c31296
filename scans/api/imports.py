from datetime import datetime
from typing import IO, Annotated, Any, Literal, cast

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, File, Form, Query, Router, Schema, Status, UploadedFile
from ninja.errors import HttpError

from scans.access.api import Needs, Page, Paging, actor, inline
from scans.admin.imports import MAX_UPLOAD
from scans.importers import uploads
from scans.importers.rows import Hints, Unreadable
from scans.limits import cutoffs
from scans.models import Import
from scans.probes.text import clean
from scans.tasks.imports import start

router = Router(tags=["imports"])
_READ = Needs("read", "scans.view_import")
_DECIDE = Needs("import", "scans.change_import")
ImportState = Annotated[Import.State, inline(Import.State)]


class ImportIn(Schema):
    zone: str = Field("", description="If the file is a whole zone, its name. Names that it lacks count as gone.")
    column: str = Field("", description="The title or number of the column with the names, if that is unclear.")
    date_order: Literal["", "dmy", "mdy"] = ""
    encoding: str = ""


class ImportOut(Schema):
    id: int
    title: str
    zone: str
    state: ImportState
    started_by: str
    started_at: datetime
    fraction: float | None = Field(description="Of the file, read so far.")
    message: str = Field(description="Why it was refused, or failed.")
    notes: list[str]
    bad_rows: list[tuple[int, str]] = Field(description="The first of them: line and cause.")
    rows: int
    bad: int
    names: int
    added: int
    new: int
    gone: int
    redelegated: int
    registered_again: int
    updated: int


class BadRowOut(Schema):
    line: int
    cause: str


@router.post("/imports", response={202: ImportOut}, auth=Needs("import", "scans.add_import"))
def start_import(request: HttpRequest, file: File[UploadedFile], options: Form[ImportIn]) -> Status[Import]:
    """Takes a list, CSV, TSV, workbook, zone file or JSON of up to 1 GiB, also as gzip or zip. A worker imports it."""
    if (file.size or 0) > MAX_UPLOAD:
        raise HttpError(413, "The file is larger than 1 GiB. Compress it, or use `zonewatch import`.")
    hints = Hints(clean(options.encoding), options.date_order, clean(options.column))
    try:
        content = cast(IO[bytes], file)
        record = uploads.submit(content, file.name or "upload", actor(request), zone=options.zone, hints=hints)
    except Unreadable as error:
        raise HttpError(400, str(error)) from None
    except OSError as error:
        raise HttpError(503, f"The content store cannot take the file: {error.strerror}.") from None
    start(record)
    return Status(202, record)


@router.get("/imports", response=Page[ImportOut], auth=_READ)
def list_imports(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """Newest first."""
    imports, cursor = paging.cut(Import.objects.all(), newest_first=True)
    return {"items": imports, "next": cursor}


@router.get("/imports/{int:id}", response=ImportOut, auth=_READ)
def read_import(request: HttpRequest, id: int) -> Import:
    return get_object_or_404(Import, pk=id)


@router.get("/imports/{int:id}/bad-rows", response=Page[BadRowOut], auth=_READ)
def list_bad_rows(request: HttpRequest, id: int, paging: Query[Paging]) -> dict[str, Any]:
    """All of an import's bad rows, in the order in which they were found."""
    record = get_object_or_404(Import, pk=id)
    rows, cursor = paging.cut(record.all_bad_rows.filter(found_at__gte=cutoffs()["content"]))
    return {"items": rows, "next": cursor}


@router.post("/imports/{int:id}/confirm", response=ImportOut, auth=_DECIDE)
def confirm_import(request: HttpRequest, id: int) -> Import:
    """Applies an import that was refused as truncated, or for removing too many names."""
    record = get_object_or_404(Import, pk=id)
    if not uploads.confirm(record, actor(request)):
        raise HttpError(409, "This import does not wait for a confirmation.")
    start(record)
    return Import.objects.get(pk=id)


@router.post("/imports/{int:id}/discard", response=ImportOut, auth=_DECIDE)
def discard_import(request: HttpRequest, id: int) -> Import:
    if not uploads.discard(get_object_or_404(Import, pk=id), actor(request)):
        raise HttpError(409, "Only a waiting or refused import can be discarded.")
    return Import.objects.get(pk=id)
