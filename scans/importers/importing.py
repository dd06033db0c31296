"""Runs an import and keeps its record. A refused or failed import changes no domain."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from django.db import DatabaseError, IntegrityError, InterfaceError, OperationalError, connection, transaction
from django.utils import timezone

from core import bulk
from core.audit import audit
from scans.events import import_done
from scans.importers.decoding import check_encoding
from scans.importers.merge_plan import Changes, MergePlan
from scans.importers.merge_sql import MergeSql
from scans.importers.merging import Merge
from scans.importers.reading import Reading, zone_name
from scans.importers.rows import Hints, OnBadRow, Row, Truncated, Unreadable
from scans.importers.staging import CHUNK, staging
from scans.importers.streams import File
from scans.importers.www_rows import WwwRows
from scans.models import BadRow, Import
from scans.probes.text import clean

State = Import.State
OnProgress = Callable[[Import], None]

BAD_ROWS_IN_RECORD = 100  # all of them are in the table of BadRow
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
    if record.state == State.DONE:
        import_done.send(Import)
    return record


class _ImportRun:
    def __init__(self, record: Import, on_bad_row: OnBadRow | None, on_progress: OnProgress | None) -> None:
        self.record = record
        self.on_bad_row = on_bad_row
        self.on_progress = on_progress
        self.origin = zone_name(record.zone) if record.zone else None
        self.doubts: list[str] = []
        self.www_rows = WwwRows(self.origin)
        self.unsaved_bad_rows: list[tuple[int, str]] = []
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
        self._save_bad_rows()
        if self.on_progress and record.is_running:
            self.on_progress(record)

    def _save_bad_rows(self) -> None:
        rows = [(self.record.pk, line, cause, self.record.started_at) for line, cause in self.unsaved_bad_rows]
        self.unsaved_bad_rows = []
        bulk.insert(BadRow, ["record", "line", "cause", "found_at"], rows)

    def _drop_bad_rows(self) -> None:
        """Deletes the bad rows of an earlier attempt, such as the one that was refused."""
        earlier = BadRow.objects.filter(record=self.record)
        while ids := list(earlier.values_list("pk", flat=True)[:CHUNK]):
            BadRow.objects.filter(pk__in=ids).delete()

    def fail(self, message: str) -> None:
        self._count(Changes())
        self.save(State.FAILED, message)

    def perform(self, file: File) -> None:
        record = self.record
        self.save(State.READING)
        self._drop_bad_rows()
        hints = Hints(record.encoding, record.date_order, record.column)
        reading = Reading(file, self._bad_row, self.origin, hints)
        with staging() as stage:
            saved = time.monotonic()
            for rows in bulk.chunks(self._rows(reading), CHUNK):
                stage.add(rows)
                record.rows, record.fraction = stage.rows, reading.text.fraction
                if time.monotonic() - saved >= _PROGRESS_SECONDS:
                    self.save(State.READING)
                    saved = time.monotonic()
            if not stage.rows:
                raise Unreadable(" ".join(self.doubts))
            if reading.doubt and self.origin is not None and not self.doubts:
                self.doubts.append(reading.doubt)
            record.notes = reading.notes + self.www_rows.notes
            record.fraction = 1
            self.save(State.APPLYING)
            record.names = stage.finish()
            self._merge_with_retries(stage.has_holders)

    def _rows(self, reading: Reading) -> Iterator[Row]:
        try:
            for row in reading:
                yield row if reading.is_zone_file else self.www_rows.domain_row(row)
        except Truncated as error:
            self.doubts.append(str(error))

    def _bad_row(self, line: int, cause: str) -> None:
        self.record.bad += 1
        cause = clean(cause, 300)
        if len(self.record.bad_rows) < BAD_ROWS_IN_RECORD:
            self.record.bad_rows.append([line, cause])
        self.unsaved_bad_rows.append((line, cause))
        if len(self.unsaved_bad_rows) >= CHUNK:
            self.save(State.READING)
        if self.on_bad_row:
            self.on_bad_row(line, cause)

    def _merge_with_retries(self, has_holders: bool) -> None:
        """Merges, and tries again after a collision: scans write to the same rows, and may add one of the names."""
        for tries_left in (2, 1, 0):
            try:
                return self._merge(has_holders)
            except (IntegrityError, OperationalError) as error:
                collided = isinstance(error, IntegrityError) or getattr(error.__cause__, "pgcode", "") == _DEADLOCK
                if not (collided and tries_left):
                    raise

    def _merge(self, has_holders: bool) -> None:
        record = self.record
        with transaction.atomic(), connection.cursor() as cursor:
            Import.objects.select_for_update().get(pk=record.pk)  # shows that this attempt is alive
            plan = MergePlan(MergeSql(cursor, self.origin, timezone.now()), has_holders)
            plan.work_out(record.names)
            self._count(plan.changes)
            doubts = self.doubts + plan.doubts
            if doubts and not record.confirmed_by:
                raise _ImportRefused(" ".join(doubts))
            Merge(plan).apply()
            record.notes += plan.notes + [f"Confirmed in spite of this: {doubt}" for doubt in doubts]
            self.save(State.DONE)
            confirmed = f", confirmed by {record.confirmed_by}" if doubts else ""
            audit(record.started_by, "import", f"Import {record.pk}{confirmed}. {record.summary}")
            if record.zone:  # confirming an older file would turn the zone back
                older = Import.objects.filter(zone=record.zone, state=State.REFUSED)
                older.update(state=State.DISCARDED, updated_at=timezone.now())
