"""Stored pages: the WARC files, in a folder per hour of collection, and their index."""

import re
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from django.core.files.storage import default_storage
from django.db.models import Q, QuerySet
from django.utils import timezone

from core import bulk
from core.locks import exclusively
from retention import files
from retention.holding import SLICE
from retention.holdings import Attachment, Due, Holding, Rows, Subject, register
from retention.warc_editing import Record, records, without
from scans.models import Capture
from scans.probes.render.facts import stored_url
from scans.warc import PREFIX, read_capture

_HOUR = timedelta(hours=1)
_FILES_PER_SLICE = 200
_WRITER_PAUSE = 0.5  # seconds in which a file that is still being written would grow


def hour_of(path: str) -> datetime | None:
    found = re.match(rf"{PREFIX}/(\d{{4}}-\d\d-\d\d/\d\d)(/|$)", path)
    try:
        return datetime.strptime(found[1], "%Y-%m-%d/%H").replace(tzinfo=UTC) if found else None
    except ValueError:
        return None


class _FileGroup(NamedTuple):
    hour: datetime
    names: Iterator[str]


def _stored_files(before: datetime | None = None) -> Iterator[_FileGroup]:
    """Yields the files of each hour's folder, oldest first. A file elsewhere has the age of its last change."""
    days, strays = files.listing(default_storage, PREFIX)
    for day in days:
        midnight = hour_of(f"{day}/00")
        if before and midnight and midnight >= before:
            continue
        hours, loose = files.listing(default_storage, day)
        strays += loose
        for folder in hours:
            if hour := hour_of(folder):
                yield _FileGroup(hour, files.walk(default_storage, folder))
            else:
                strays += files.walk(default_storage, folder)
    for name in strays:
        yield _FileGroup(default_storage.get_modified_time(name), iter([name]))


def _index_of(hour: datetime) -> QuerySet[Capture]:
    return Capture.objects.filter(collected_at__gte=hour, collected_at__lt=hour + _HOUR)


def renderings_that_frame(subject: Subject) -> Q:
    """Selects, by domain and time, what was made of other domains' pages that showed it in a frame."""
    frames = Capture.objects.filter(url__startswith="urn:frame-", url__contains=subject.domain.name)
    others = frames.exclude(domain__in=subject.ids).values_list("url", "domain", "collected_at")
    found = [(domain, at) for url, domain, at in others if subject.owns_url(url)]
    return Q(domain__in={domain for domain, _ in found}, collected_at__in={at for _, at in found})


def _captures_about(subject: Subject) -> Q:
    """Selects its captures, and the copies of its pages and assets that were stored for domains that lead to it."""
    elsewhere = Capture.objects.filter(url__contains=subject.domain.name).exclude(domain__in=subject.ids)
    urls = {url for url in elsewhere.values_list("url", flat=True).distinct().iterator() if subject.owns_url(url)}
    is_picture = Q(url__startswith=stored_url("screenshot", "")) | Q(url__startswith=stored_url("thumbnail", ""))
    return Q(domain__in=subject.ids) | Q(url__in=urls) | (is_picture & renderings_that_frame(subject))


def _read(name: str) -> bytes:
    try:
        with default_storage.open(name) as file:
            content: bytes = file.read()
    except FileNotFoundError:
        return b""
    return content


def _remove_records(name: str, unwanted: Callable[[Record], bool]) -> int:
    """Removes the unwanted records from a WARC file, and gives their number."""
    hour = hour_of(name)
    with exclusively("warc"):
        content = _read(name)
        found = list(records(content))
        if any(record.torn for record in found):
            time.sleep(_WRITER_PAUSE)
            content = _read(name)
            index = (_index_of(hour) if hour else Capture.objects).filter(file=name)
            found = list(records(content, set(index.values_list("offset", flat=True))))
        to_remove = [record for record in found if not record.is_filler and unwanted(record)]
        if to_remove and len(to_remove) == sum(not record.is_filler for record in found):
            default_storage.delete(name)
        elif to_remove:
            edited = without(content, to_remove, f"{timezone.now():%Y-%m-%dT%H:%M:%SZ}")
            files.replace(default_storage, name, edited)
    return len(to_remove)


def _is_about(subject: Subject, record: Record) -> bool:
    return record.domain in subject.names or subject.owns_url(record.url)


def _orphans() -> Iterator[str]:
    for hour, names in _stored_files():
        indexed = set(_index_of(hour).values_list("file", flat=True).distinct())
        yield from (name for name in names if name not in indexed)


class Index(Rows):
    def expired(self, due: Due) -> QuerySet[Any]:
        # Files go by the hour, and no row may be left that points at one.
        hour = due.before.replace(minute=0, second=0, microsecond=0)
        return super().expired(due._replace(before=hour if hour == due.before else hour + _HOUR))

    def erase(self, subject: Subject) -> Iterator[int]:
        return self._erase(
            self.about(subject), lambda offsets, each: each.offset in offsets or _is_about(subject, each)
        )

    def erase_late_arrivals(self, subject: Subject, start: datetime, end: datetime) -> int:
        late = self.about(subject).filter(collected_at__lt=start)
        return sum(self._erase(late, lambda offsets, each: each.offset in offsets))

    def _erase(self, captures: QuerySet[Capture], unwanted: Callable[[set[int], Record], bool]) -> Iterator[int]:
        # A file is cleaned before its rows go: they are how the next attempt would find it.
        by_file: dict[str, dict[int, int]] = {}
        for name, pk, offset in captures.values_list("file", "pk", "offset").iterator():
            by_file.setdefault(name, {})[pk] = offset
        for name, rows in by_file.items():
            _remove_records(name, partial(unwanted, set(rows.values())))
            yield sum(Capture.objects.filter(pk__in=chunk).delete()[0] for chunk in bulk.chunks(rows, SLICE))

    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any] | Attachment]:
        seen = set()
        for capture in self.about(subject).filter(collected_at__gte=cutoff).order_by("collected_at").iterator():
            if (capture.url, capture.collected_at) in seen:  # one fetch, stored for several domains
                continue
            seen.add((capture.url, capture.collected_at))
            row = {name: getattr(capture, name) for name in ("collected_at", "url", "status", "content_type")}
            try:
                document = read_capture(capture)
            except FileNotFoundError:
                yield row | {"file": None}
                continue
            # Without an extension, so that a hostile page is not opened in a browser by a double click.
            yield row | {"file": f"pages/{capture.pk}", "headers": document.headers}
            yield Attachment(f"pages/{capture.pk}", document.body)


class WarcFiles(Holding):
    """The files in the content store, whether the index names them or not, so half-written ones are covered too."""

    name = "WARC files"
    data_class = "content"
    position = 60

    def _expired(self, due: Due) -> Iterator[str]:
        for hour, names in _stored_files(None if due.future else due.before):
            if hour < due.before or (due.future and hour >= due.future):
                yield from names

    def oldest(self) -> datetime | None:
        oldest = None
        for hour, names in _stored_files():
            if (oldest is None or hour < oldest) and any(names):
                oldest = hour
        return oldest

    def count(self, due: Due) -> int:
        return sum(1 for _ in self._expired(due))

    def purge(self, due: Due) -> int:
        with exclusively("warc"):
            names = list(islice(self._expired(due), _FILES_PER_SLICE))
            for name in names:
                default_storage.delete(name)
            if not names:
                self._remove_empty_folders(due)
        return len(names)

    def _remove_empty_folders(self, due: Due) -> None:
        # Only old ones: a task may be about to write into a recent folder.
        for day in files.listing(default_storage, PREFIX)[0]:
            midnight = hour_of(f"{day}/00")
            if midnight and midnight + timedelta(days=1) <= due.before:
                files.remove_empty(default_storage, day)

    def erase(self, subject: Subject) -> Iterator[int]:
        for name in _orphans():
            yield min(1, _remove_records(name, partial(_is_about, subject)))

    def erase_late_arrivals(self, subject: Subject, start: datetime, end: datetime) -> int:
        """Removes unindexed records: a task writes its file before it learns that a job has been erased."""
        indexed = set(Capture.objects.filter(_captures_about(subject)).values_list("file", "offset"))
        latest = f"{end:%Y-%m-%dT%H:%M:%SZ}"

        def is_late(name: str, record: Record) -> bool:
            stray = (name, record.offset) not in indexed and record.fields.get("WARC-Date", "") <= latest
            return stray and _is_about(subject, record)

        recent = (name for hour, names in _stored_files() if start - 2 * _HOUR < hour <= end for name in names)
        return sum(min(1, _remove_records(name, partial(is_late, name))) for name in recent)

    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # the index hands out the pages


register(Index(Capture, "content", domain=_captures_about, name="stored pages and assets"))
register(WarcFiles())
