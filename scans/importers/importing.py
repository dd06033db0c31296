"""Runs an import and keeps its record. A refused or failed import changes no domain."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from django.db import DatabaseError, IntegrityError, InterfaceError, OperationalError, connection, transaction
from django.utils import timezone

from core.audit import audit
from core.bulk import chunks
from scans.importers.decoding import check_encoding
from scans.importers.merging import Changes, Merge
from scans.importers.reading import Reading, zone_name
from scans.importers.rows import Hints, OnBadRow, Row, Truncated, Unreadable
from scans.importers.staging import CHUNK, staging
from scans.importers.streams import File
from scans.models import Import
from scans.probes.text import clean

State = Import.State
OnProgress = Callable[[Import], None]

KEPT_BAD_ROWS = 100
_PROGRESS_SECONDS = 1
_DEADLOCK = "40P01"
_OUTCOME = ("state", "fraction", "message", "notes", "bad_rows", "rows", "bad", "names", *asdict(Changes()))


class _ImportRefused(Exception):
    """The file would change so much that a person must confirm it."""


class _TakenOver(Exception):
    """This attempt was given up for dead, and another has the import now."""


def new_import(title: str, by: str, *, zone: str = "", hints: Hints | None = None, **fields: Any) -> Import:
    """Saves a waiting import. With `zone` ("." for the root) its file is that whole zone. Raises Unreadable."""
    hints = hints or Hints()
    return Import.objects.create(
        title=clean(title, 200),
        started_by=by[:200],
        zone=zone and (zone_name(zone) or "."),
        column=hints.column[:100],
        date_order=hints.date_order,
        encoding=hints.encoding and check_encoding(hints.encoding),
        **fields,
    )


def run_import(
    record: Import, file: File, on_bad_row: OnBadRow | None = None, on_progress: OnProgress | None = None
) -> Import:
    """Imports the file. Afterwards the record is done, refused or failed, and its `message` says why."""
    run = _ImportRun(record, on_bad_row, on_progress)
    try:
        try:
            run.perform(file)
        except _ImportRefused as error:
            run.save(State.REFUSED, str(error))
        except Unreadable as error:
            run.fail(str(error))
    except _TakenOver:
        record.refresh_from_db()
    except BaseException as error:
        with suppress(DatabaseError, InterfaceError, _TakenOver):
            run.fail(f"It was stopped by {type(error).__name__}.")
        raise
    return record


class _ImportRun:
    def __init__(self, record: Import, on_bad_row: OnBadRow | None, on_progress: OnProgress | None) -> None:
        self.record = record
        self.on_bad_row = on_bad_row
        self.on_progress = on_progress
        self.origin = zone_name(record.zone) if record.zone else None
        self.doubts: list[str] = []
        record.notes = []
        record.bad_rows = []
        record.rows = 0
        record.bad = 0
        self._count(Changes())

    def _count(self, changes: Changes) -> None:
        for field, count in asdict(changes).items():
            setattr(self.record, field, count)

    def save(self, state: str, message: str = "") -> None:
        record = self.record
        record.state = state
        record.message = message
        record.updated_at = timezone.now()
        values = {field: getattr(record, field) for field in (*_OUTCOME, "updated_at")}
        if not Import.objects.filter(pk=record.pk, attempt=record.attempt).exclude(state=State.DONE).update(**values):
            raise _TakenOver
        if self.on_progress and record.is_running:
            self.on_progress(record)

    def fail(self, message: str) -> None:
        self._count(Changes())
        self.save(State.FAILED, message)

    def perform(self, file: File) -> None:
        record = self.record
        self.save(State.READING)
        hints = Hints(record.encoding, record.date_order, record.column)
        reading = Reading(file, self._bad_row, self.origin, hints)
        with staging() as stage:
            saved = time.monotonic()
            for rows in chunks(self._rows(reading), CHUNK):
                stage.add(rows)
                record.rows, record.fraction = stage.rows, reading.text.fraction
                if time.monotonic() - saved >= _PROGRESS_SECONDS:
                    self.save(State.READING)
                    saved = time.monotonic()
            if not stage.rows:
                raise Unreadable(" ".join(self.doubts))
            if reading.doubt and self.origin is not None and not self.doubts:
                self.doubts.append(reading.doubt)
            record.notes, record.fraction = reading.notes, 1
            self.save(State.APPLYING)
            record.names = stage.finish()
            self._merge_with_retries()

    def _rows(self, reading: Reading) -> Iterator[Row]:
        try:
            yield from reading
        except Truncated as error:
            self.doubts.append(str(error))

    def _bad_row(self, line: int, cause: str) -> None:
        self.record.bad += 1
        cause = clean(cause, 300)
        if len(self.record.bad_rows) < KEPT_BAD_ROWS:
            self.record.bad_rows.append([line, cause])
        if self.on_bad_row:
            self.on_bad_row(line, cause)

    def _merge_with_retries(self) -> None:
        """Merges, and tries again after a collision: scans write to the same rows, and may add one of the names."""
        for tries_left in (2, 1, 0):
            try:
                return self._merge()
            except (IntegrityError, OperationalError) as error:
                collided = isinstance(error, IntegrityError) or getattr(error.__cause__, "pgcode", "") == _DEADLOCK
                if not (collided and tries_left):
                    raise

    def _merge(self) -> None:
        record = self.record
        with transaction.atomic(), connection.cursor() as cursor:
            Import.objects.select_for_update().get(pk=record.pk)  # shows that this attempt is alive
            merge = Merge(cursor, self.origin, timezone.now())
            merge.plan(record.names)
            self._count(merge.changes)
            doubts = self.doubts + merge.doubts
            if doubts and not record.confirmed_by:
                raise _ImportRefused(" ".join(doubts))
            merge.apply()
            record.notes += merge.notes + [f"Confirmed in spite of this: {doubt}" for doubt in doubts]
            self.save(State.DONE)
            confirmed = f", confirmed by {record.confirmed_by}" if doubts else ""
            audit(record.started_by, "import", f"Import {record.pk}{confirmed}. {record.summary}")
            if record.zone:  # confirming an older file would turn the zone back
                older = Import.objects.filter(zone=record.zone, state=State.REFUSED)
                older.update(state=State.DISCARDED, updated_at=timezone.now())
