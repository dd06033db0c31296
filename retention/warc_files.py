"""Lists the WARC files, and keeps the list of those that the index does not name."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.utils import timezone

from core import bulk
from retention import files
from retention.models import Inventory
from scans import revisit_lists
from scans.models import Capture, RevisitList, UnindexedFile
from scans.revisit_lists import Revisit
from scans.warc_names import PREFIX, hour_of

HOUR = timedelta(hours=1)
_TRUSTED_FOR = 2 * HOUR  # the purge is hourly, so after a longer gap the database may have been restored
_LOOK_BACK = 25 * HOUR  # a scan stores what it fetched up to a day before


class FileGroup(NamedTuple):
    hour: datetime
    names: Iterator[str]
    is_stray: bool = False


def stored_files(before: datetime | None = None) -> Iterator[FileGroup]:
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
                yield FileGroup(hour, files.walk(default_storage, folder))
            else:
                strays += files.walk(default_storage, folder)
    for name in strays:
        yield FileGroup(default_storage.get_modified_time(name), iter([name]), is_stray=True)


def _captures_of(hour: datetime) -> QuerySet[Capture]:
    return Capture.objects.filter(collected_at__gte=hour, collected_at__lt=hour + HOUR)


def _revisits_of(hour: datetime) -> Iterator[Revisit]:
    for row in RevisitList.objects.filter(collected_at=hour).iterator():
        yield from revisit_lists.unpack(row)


def indexed_offsets(name: str) -> set[int]:
    """Gives the places in a file at which the index says that a record starts."""
    if not (hour := hour_of(name)):
        return set(Capture.objects.filter(file=name).values_list("offset", flat=True))
    offsets = set(_captures_of(hour).filter(file=name).values_list("offset", flat=True))
    return offsets | {each.offset for each in _revisits_of(hour) if each.file == name}


def note_unindexed(names: Iterable[str]) -> None:
    """Notes files that the index does not cover, or is about to lose."""
    rows = [(name, hour_of(name) or timezone.now()) for name in sorted(names)]
    bulk.insert(UnindexedFile, ["name", "collected_at"], rows, "DO NOTHING")


def _is_current() -> bool:
    now = timezone.now()
    return Inventory.objects.filter(taken_at__range=(now - _TRUSTED_FOR, now)).exists()


def distrust_inventory() -> None:
    """Has the next inventory go through all hours, and has it taken before an erasure relies on it."""
    Inventory.objects.all().delete()


def take_inventory() -> None:
    """Notes the files that this database has never heard of, such as those written after its backup was taken."""
    now = timezone.now()
    since = now - _LOOK_BACK if _is_current() else None
    for hour, names, is_stray in stored_files():
        if since and hour < since and not is_stray:
            continue
        if unknown := set(names):
            unknown -= set(_captures_of(hour).values_list("file", flat=True).distinct())
            unknown -= {each.file for each in _revisits_of(hour)}
            note_unindexed(unknown)
    bulk.upsert(Inventory, ["id"], ["taken_at"], [(1, now)])


def unindexed_files() -> list[str]:
    """Lists the files in which a domain may have records that the index does not name."""
    if not _is_current():
        take_inventory()
    return list(UnindexedFile.objects.order_by("name").values_list("name", flat=True))
