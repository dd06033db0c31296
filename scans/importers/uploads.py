"""Imports that a worker runs. Their file waits in the content store, which every machine can read."""

import uuid
from datetime import timedelta
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from core.alarms import clear_alarm, raise_alarm
from core.audit import audit
from scans.importers.importing import State, new_import, run_import
from scans.importers.rows import Hints
from scans.models import Import, Source

PREFIX = "imports"
KEEP_REFUSED = timedelta(days=7)
SILENT_FOR = timedelta(minutes=30)
_MAX_ATTEMPTS = 3
_SETTLED = (State.DONE, State.FAILED, State.DISCARDED)


def store(file: IO[bytes]) -> str:
    return default_storage.save(f"{PREFIX}/{uuid.uuid4().hex}", File(file))


def submit(file: IO[bytes], title: str, by: str, *, zone: str = "", hints: Hints | None = None) -> Import:
    """Stores the file and saves a waiting import, for the caller to queue. Raises Unreadable for a bad option."""
    name = store(file)
    try:
        return new_import(title, by, zone=zone, hints=hints, stored_file=name)
    except BaseException:
        default_storage.delete(name)
        raise


def confirm(record: Import, by: str) -> bool:
    """Makes a refused import wait again, to be applied whatever it removes. False if it is too late for that."""
    refused = Import.objects.filter(pk=record.pk, state=State.REFUSED).exclude(stored_file="")
    if confirmed := refused.update(state=State.WAITING, confirmed_by=by[:200], updated_at=timezone.now()):
        audit(by, "confirm import", f"Import {record.pk}. {record.message}")
    return bool(confirmed)


def discard(record: Import, by: str) -> bool:
    unsettled = Import.objects.filter(pk=record.pk, state__in=(State.REFUSED, State.WAITING))
    if discarded := unsettled.update(state=State.DISCARDED, updated_at=timezone.now()):
        audit(by, "discard import", f"Import {record.pk}")
        remove_settled_files()
    return bool(discarded)


def run_stored(import_id: int) -> None:
    """Runs a waiting import from its stored file. It is safe to call twice."""
    waiting = Import.objects.filter(pk=import_id, state=State.WAITING).exclude(stored_file="")
    if not waiting.update(state=State.READING, attempt=F("attempt") + 1, updated_at=timezone.now()):
        return
    record = Import.objects.get(pk=import_id)
    try:
        try:
            file = default_storage.open(record.stored_file)
        except OSError:
            message = "The worker cannot open the file. All machines must share one ZONEWATCH_CONTENT_STORE."
            Import.objects.filter(pk=import_id).update(state=State.FAILED, message=message)
            return
        with file:
            run_import(record, file)
        if record.source and record.state == State.DONE:
            Source.objects.filter(pk=record.source.pk).update(succeeded_at=record.started_at, error="")
            clear_alarm(record.source.alarm_key)
    finally:
        remove_settled_files()


def remove_settled_files() -> None:
    for pk, name in Import.objects.filter(state__in=_SETTLED).exclude(stored_file="").values_list("pk", "stored_file"):
        default_storage.delete(name)
        Import.objects.filter(pk=pk).update(stored_file="")


def tidy() -> list[int]:
    """Deals with imports whose process died or that nobody confirmed. Returns those that wait for a worker."""
    now = timezone.now()
    silent = Import.objects.filter(state__in=(State.READING, State.APPLYING), updated_at__lt=now - SILENT_FOR)
    if silent.exists():
        with transaction.atomic():
            for record in silent.select_for_update(skip_locked=True):
                if record.stored_file and record.attempt < _MAX_ATTEMPTS:
                    record.state = State.WAITING
                else:
                    record.state, record.message = State.FAILED, "The process that ran it stopped."
                    if source := record.source:
                        raise_alarm(source.alarm_key, f'The import from "{source}" stopped before its end.')
                record.save(update_fields=["state", "message"])
    unsettled = Import.objects.filter(state__in=(State.REFUSED, State.WAITING), started_at__lt=now - KEEP_REFUSED)
    if unsettled.exists():
        unsettled.update(state=State.DISCARDED, updated_at=now)
    remove_settled_files()
    waiting = Import.objects.filter(state=State.WAITING).exclude(stored_file="")
    return list(waiting.order_by("id").values_list("id", flat=True))
