"""Stored pages: the WARC files, in a folder per hour of collection, and their index."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from core import bulk
from core.locks import exclusively
from retention import files
from retention.carrying import carry_forward, last_revisits
from retention.holding import SLICE
from retention.holdings import Attachment, Due, Holding, Rows, Subject, exempt, register
from retention.models import Inventory
from retention.warc_editing import Record, records, without
from retention.warc_files import (
    HOUR,
    distrust_inventory,
    indexed_offsets,
    note_unindexed,
    stored_files,
    unindexed_files,
)
from scans import revisit_lists
from scans.limits import cutoffs
from scans.models import Capture, RevisitList, UnindexedFile
from scans.probes.render.facts import stored_url
from scans.revisit_lists import Revisit
from scans.revisits import with_revisits
from scans.warc_names import PREFIX, hour_of, start_of_hour

_FILES_PER_SLICE = 200
_LISTS_PER_SLICE = 500
_WRITER_PAUSE = 0.5  # seconds in which a file that is still being written would grow

Unwanted = Callable[[Record], bool]


def copies_elsewhere(subject: Subject) -> list[Capture]:
    """Lists its pages and assets that were stored for other domains, which lead to it or lie above it."""
    candidates = Capture.objects.filter(subject.maybe_elsewhere).only("domain", "url", "collected_at").iterator()
    return [each for each in candidates if each.domain_id not in subject.ids and subject.owns_url(each.url)]


def renderings_that_frame(subject: Subject) -> Q:
    """Selects, by domain and time, what was made of other domains' pages that showed it in a frame."""
    frames = [each for each in copies_elsewhere(subject) if each.url.startswith("urn:frame-")]
    return Q(domain__in={each.domain_id for each in frames}, collected_at__in={each.collected_at for each in frames})


def _captures_about(subject: Subject) -> dict[int, int]:
    """Finds its captures, the copies elsewhere, and pictures that show it. Gives their domains' ids, by capture id."""
    is_picture = Q(url__startswith=stored_url("screenshot", "")) | Q(url__startswith=stored_url("thumbnail", ""))
    found = {each.pk: each.domain_id for each in copies_elsewhere(subject)}
    found.update(Capture.objects.filter(domain__in=subject.ids).values_list("pk", "domain"))
    found.update(Capture.objects.filter(is_picture, renderings_that_frame(subject)).values_list("pk", "domain"))
    return found


def _load(ids: Collection[int]) -> list[Capture]:
    return [each for chunk in bulk.chunks(ids, SLICE) for each in Capture.objects.filter(pk__in=chunk)]


def _revisits_of(captures: dict[int, int]) -> list[Revisit]:
    return revisit_lists.find(captures.values(), captures=captures)


def _read(name: str) -> bytes:
    try:
        with default_storage.open(name) as file:
            content: bytes = file.read()
    except FileNotFoundError:
        return b""
    return content


def _remove_records(name: str, unwanted: Unwanted) -> int:
    """Removes the unwanted records from a WARC file, and gives their number."""
    with exclusively("warc"):
        content = _read(name)
        found = list(records(content))
        if any(record.torn for record in found):
            time.sleep(_WRITER_PAUSE)
            content = _read(name)
            found = list(records(content, indexed_offsets(name)))
        to_remove = [record for record in found if not record.is_filler and unwanted(record)]
        if to_remove and len(to_remove) == sum(not record.is_filler for record in found):
            default_storage.delete(name)
        elif to_remove:
            edited = without(content, to_remove, f"{timezone.now():%Y-%m-%dT%H:%M:%SZ}")
            files.replace(default_storage, name, edited)
    return len(to_remove)


def _is_about(subject: Subject, record: Record) -> bool:
    return record.domain in subject.names or subject.owns_url(record.url)


def _lock(ids: Collection[int]) -> dict[int, int]:
    """Locks captures in the order in which a scan that revisits them does. Gives their domains' ids, by capture id."""
    return dict(Capture.objects.filter(pk__in=ids).order_by("pk").select_for_update().values_list("pk", "domain"))


def _refuse_revisits(ids: Collection[int]) -> None:
    for chunk in bulk.chunks(sorted(ids), SLICE):
        with transaction.atomic():
            Capture.objects.filter(pk__in=_lock(chunk)).update(fingerprint=None)


def _clean_file(name: str, places: Sequence[Capture | Revisit], also: Unwanted | None) -> None:
    offsets = {each.offset for each in places}
    _remove_records(name, lambda record: record.offset in offsets or bool(also and also(record)))


def _remove_captures(captures: dict[int, int], also: Unwanted | None = None) -> Iterator[int]:
    """Removes captures and their revisits from files and index. `also` picks further records in the same files."""
    _refuse_revisits(captures)
    # A file is cleaned before its rows go, and revisits before their capture: that is how another attempt finds them.
    revisits: dict[str, list[Revisit]] = defaultdict(list)
    for revisit in _revisits_of(captures):
        revisits[revisit.file].append(revisit)
    for name, in_file in revisits.items():
        _clean_file(name, in_file, None)
        revisit_lists.remove(in_file)
        yield len(in_file)
    whole: dict[str, list[Capture]] = defaultdict(list)
    for capture in _load(captures):
        whole[capture.file].append(capture)
    for name, rows in whole.items():
        if not default_storage.exists(name):  # after a restore, its bodies may have been carried to any hour
            distrust_inventory()
        _clean_file(name, rows, also)
        ids = (each.pk for each in rows)
        yield sum(Capture.objects.filter(pk__in=chunk).delete()[0] for chunk in bulk.chunks(ids, SLICE))


def _by_the_hour(due: Due) -> Due:
    """Files go by the hour, and no row may be left that points at one."""
    hour = start_of_hour(due.before)
    return due._replace(before=hour if hour == due.before else hour + HOUR)


def _sparing_captures(due: Due) -> Due:
    """Keeps the files of captures that a purge failed to carry forward, for as long as their limit allows."""
    oldest = Capture.objects.order_by("collected_at").values_list("collected_at", flat=True).first()
    if not oldest:
        return due
    cannot_wait = cutoffs()["content"] + 2 * HOUR  # the purge is hourly
    spared_from = max(start_of_hour(oldest), cannot_wait)
    return due._replace(before=min(due.before, spared_from))


class Index(Rows):
    def expired(self, due: Due) -> QuerySet[Any]:
        return super().expired(_by_the_hour(due))

    def purge(self, due: Due) -> int:
        """Removes a slice of captures. Those that a later scan has revisited are carried forward instead."""
        if not (picked := list(self.expired(due).values_list("pk", flat=True)[:SLICE])):
            return 0
        due = _by_the_hour(due)
        with transaction.atomic():
            captures = _lock(picked)
            note_unindexed(Capture.objects.filter(pk__in=picked).values_list("file", flat=True).distinct())
            revisited = {pk: captures[pk] for pk in last_revisits(captures, due)}
            Capture.objects.filter(pk__in=captures.keys() - revisited.keys()).delete()
        if revisited:
            with exclusively("erasure"):  # or a body could be copied just as it is erased
                unreadable = carry_forward(last_revisits(revisited, due))
                sum(_remove_captures({pk: captures[pk] for pk in unreadable}))
        return len(picked)

    def erase(self, subject: Subject) -> Iterator[int]:
        return _remove_captures(_captures_about(subject), partial(_is_about, subject))

    def erase_late_arrivals(self, subject: Subject, start: datetime, end: datetime) -> int:
        captures = _load(_captures_about(subject))
        # The erasure may have emptied a record that was indexed only afterwards.
        _refuse_revisits([each.pk for each in captures if each.collected_at <= end])
        return sum(_remove_captures({each.pk: each.domain_id for each in captures if each.collected_at < start}))

    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any] | Attachment]:
        captures = _captures_about(subject)
        own = [each for each in _load(captures) if each.collected_at >= cutoff]
        revisits = revisit_lists.find(captures.values(), cutoff, captures)
        seen, attached = set(), set()
        for fetch in with_revisits(own, revisits, Capture.objects.all()):
            if (fetch.url, fetch.collected_at) in seen:  # one fetch, stored for several domains
                continue
            seen.add((fetch.url, fetch.collected_at))
            capture = fetch.capture
            row = {
                "collected_at": fetch.collected_at,
                "url": capture.url,
                "status": capture.status,
                "content_type": capture.content_type,
            }
            try:
                document = fetch.read()
            except FileNotFoundError:
                yield row | {"file": None}
                continue
            # Without an extension, so that a hostile page is not opened in a browser by a double click.
            yield row | {"file": f"pages/{capture.pk}", "headers": document.headers}
            if capture.pk not in attached:
                attached.add(capture.pk)
                yield Attachment(f"pages/{capture.pk}", document.body)


class RevisitLists(Rows):
    """Revisits are erased and downloaded with their captures."""

    def remove_slice(self, rows: QuerySet[Any]) -> int:
        picked = list(rows[:_LISTS_PER_SLICE])
        note_unindexed({each.file for row in picked for each in revisit_lists.unpack(row)})
        for hour in {row.collected_at for row in picked}:
            domains = [row.domain_id for row in picked if row.collected_at == hour]
            RevisitList.objects.filter(collected_at=hour, domain__in=domains).delete()
        return len(picked)


class WarcFiles(Holding):
    """The files in the content store, whether the index names them or not, so half-written ones are covered too."""

    name = "WARC files"
    data_class = "content"
    position = 60

    def _expired(self, due: Due) -> Iterator[str]:
        for hour, names, _ in stored_files(None if due.future else due.before):
            if hour < due.before or (due.future and hour >= due.future):
                yield from names

    def oldest(self) -> datetime | None:
        oldest = None
        for hour, names, _ in stored_files():
            if (oldest is None or hour < oldest) and any(names):
                oldest = hour
        return oldest

    def count(self, due: Due) -> int:
        return sum(1 for _ in self._expired(due))

    def purge(self, due: Due) -> int:
        due = _sparing_captures(due)
        with exclusively("warc"):
            names = list(islice(self._expired(due), _FILES_PER_SLICE))
            for name in names:
                default_storage.delete(name)
            UnindexedFile.objects.filter(name__in=names).delete()
            if not names:
                UnindexedFile.objects.filter(collected_at__lt=due.before).delete()  # never written, or erased
                self._remove_empty_folders(due)
        return len(names)

    def _remove_empty_folders(self, due: Due) -> None:
        # Only old ones: a task may be about to write into a recent folder.
        for day in files.listing(default_storage, PREFIX)[0]:
            midnight = hour_of(f"{day}/00")
            if midnight and midnight + timedelta(days=1) <= due.before:
                files.remove_empty(default_storage, day)

    def erase(self, subject: Subject) -> Iterator[int]:
        for name in unindexed_files():
            yield min(1, _remove_records(name, partial(_is_about, subject)))

    def erase_late_arrivals(self, subject: Subject, start: datetime, end: datetime) -> int:
        """Removes unindexed records: a task writes its file before it learns that a job has been erased."""
        captures = _captures_about(subject)
        places: list[Capture | Revisit] = [*_load(captures), *_revisits_of(captures)]
        indexed = {(each.file, each.offset) for each in places}
        latest = f"{end:%Y-%m-%dT%H:%M:%SZ}"

        def is_late(name: str, record: Record) -> bool:
            stray = (name, record.offset) not in indexed and record.fields.get("WARC-Date", "") <= latest
            return stray and _is_about(subject, record)

        return sum(min(1, _remove_records(name, partial(is_late, name))) for name in unindexed_files())

    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # the index hands out the pages


register(Index(Capture, "content", name="stored pages and assets"))
# Before the captures, through which an erasure finds revisits.
register(RevisitLists(RevisitList, "content", domain=None, name="lists of unchanged pages and assets", position=49))
register(WarcFiles())
exempt(
    "Which WARC files the index does not cover. They name no domain.",
    Inventory,
    UnindexedFile,
)
