"""Parquet exports. A target that fails does not keep the others from being purged, and never passes unnoticed."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, TypeVar

from core.locks import exclusively
from reports.export.locations import ExportError, has_vanished, require_pyarrow
from reports.export.targets import FILES_LOCK, reason
from reports.models import ExportTarget
from retention.holdings import Absent, Attachment, Due, Holding, Subject, exempt, register_per_class

if TYPE_CHECKING:
    from reports.export.redacting import ExportedClass

log = logging.getLogger(__name__)
T = TypeVar("T")
Work = Callable[["ExportedClass"], T]


def _in_one(location: str, data_class: str, work: Work[T], only_reads: bool) -> T:
    require_pyarrow()
    from reports.export.redacting import ExportedClass

    if only_reads:  # a page should not wait for an export, unless a file was replaced just as it was read
        with suppress(OSError, ValueError):
            return work(ExportedClass(location, data_class))
    with exclusively(FILES_LOCK):
        return work(ExportedClass(location, data_class))


def _in_each(data_class: str, work: Work[T], only_reads: bool = False) -> Iterator[T]:
    """Does the work in every export. At the end it raises ExportError if one failed, or Absent if one has gone."""
    failed, gone = [], []
    for location in list(ExportTarget.objects.filter(used=True).order_by("pk").values_list("location", flat=True)):
        if has_vanished(location):
            gone.append(location)
            continue
        try:
            yield _in_one(location, data_class, work, only_reads)
        except Exception as error:
            failed.append(f"{location}: {reason(error)}")
    if failed:
        raise ExportError("; ".join(failed))
    if gone:
        raise Absent(
            f"the export in {', '.join(gone)} is not there; "
            "if it was deleted, export there again or run `zonewatch export --forget` on it"
        )


def _in_those_within_reach(data_class: str, work: Work[T]) -> Iterator[T]:
    try:
        yield from _in_each(data_class, work, only_reads=True)
    except Absent:
        return  # the purge and the proof each say so once
    except ExportError as error:
        log.warning("Exports of the class %s were left out: %s", data_class, error)


class ExportedAges(Holding):
    """Reports the exports' age, and removes nothing. A purge skips a holding whose age it cannot read."""

    name = "export targets"
    position = 91

    def __init__(self, data_class: str) -> None:
        self.data_class = data_class

    def oldest(self) -> datetime | None:
        times = _in_each(self.data_class, lambda files: files.oldest(), only_reads=True)
        return min(filter(None, times), default=None)

    def count(self, due: Due) -> int:
        return 0

    def purge(self, due: Due) -> int:
        return 0

    def erase(self, subject: Subject) -> Iterator[int]:
        return iter(())

    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # copies of what the database holds


class ExportedRows(ExportedAges):
    name = "exported rows"
    position = 90  # after the database, or an export could bring back what has just been removed
    copies = True

    def oldest(self) -> datetime | None:
        times = _in_those_within_reach(self.data_class, lambda files: files.oldest())
        return min(filter(None, times), default=None)

    def count(self, due: Due) -> int:
        return sum(_in_those_within_reach(self.data_class, lambda files: files.count(*due)))

    def purge(self, due: Due) -> int:
        # A slice is one target, and a failure is raised by the last call.
        counts = _in_each(self.data_class, lambda files: files.purge(*due))
        return next(filter(None, counts), 0)

    def erase(self, subject: Subject) -> Iterator[int]:
        return _in_each(self.data_class, lambda files: files.erase(subject.domain.name, subject.names, subject.until))


register_per_class(ExportedRows)
register_per_class(ExportedAges)
exempt("Where exports go, and how the last one ended.", ExportTarget)
