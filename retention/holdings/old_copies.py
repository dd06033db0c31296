"""What `move` leaves behind: SQLite's file, and the old content store. Nothing edits that copy, so it goes whole."""

import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage, storages
from django.utils import timezone

from core.audit import audit
from retention import files
from retention.holdings import Absent, Attachment, Due, Holding, Subject, register
from retention.models import OldCopy
from retention.versions import CONTENT_FOLDERS, folder_of

KEEP = timedelta(hours=10)  # less than the purge runs ahead of the default limits
_FORGET = "and run `zonewatch purge --forget-old-copy`"


def note_old_copy(database: Path, content_store: dict[str, Any] | None) -> None:
    """Tells the new installation what is left on this machine."""
    if content_store and "bucket_name" not in content_store["OPTIONS"]:
        content_store = content_store | {"OPTIONS": {"location": os.path.abspath(content_store["OPTIONS"]["location"])}}
    OldCopy.objects.create(
        host=settings.ZONEWATCH_HOST_NAME,
        database=str(database.absolute()),
        modified_ns=database.stat().st_mtime_ns,
        content_store=content_store,
    )


def forget_old_copies(actor: str) -> None:
    for copy in OldCopy.objects.all():
        audit(actor, "old copy forgotten", str(copy))
        copy.delete()


def _check_database(copy: OldCopy) -> None:
    """Raises Absent unless SQLite's file is here as it was left, or is certainly gone."""
    path, log = Path(copy.database), Path(f"{copy.database}-wal")
    if not os.path.exists(path):
        if copy.host != settings.ZONEWATCH_HOST_NAME or not os.access(path.parent, os.R_OK | os.X_OK):
            raise Absent(
                f"the copy that `move` left in {copy} is out of reach; run `zonewatch purge` there, "
                f"or delete it {_FORGET}"
            )
    elif path.stat().st_mtime_ns != copy.modified_ns or (log.exists() and log.stat().st_size):
        raise Absent(f"the copy that `move` left in {copy} has been used since, so it is kept; delete it yourself")


def _remove(copy: OldCopy) -> None:
    _check_database(copy)
    for suffix in ("-wal", "-shm", ""):
        Path(copy.database + suffix).unlink(missing_ok=True)
    if copy.content_store:
        _empty_store(copy.content_store)
    copy.delete()


def _empty_store(configuration: dict[str, Any]) -> None:
    store = storages.create_storage(configuration)
    if files.is_same_store(store, default_storage):
        raise Absent(
            f"`move` copied the content store, but the old one is in use; switch to the new one, "
            f"or delete the new one {_FORGET}"
        )
    for folder in CONTENT_FOLDERS:
        for name in files.walk(store, folder):
            store.delete(name)
        files.remove_empty(store, folder)
    if bucket_folder := folder_of(store):
        bucket_folder.remove_old_versions()


class OldCopies(Holding):
    name = "copies left by a move"
    data_class = "content"
    models = (OldCopy,)
    keep = KEEP

    def _expired(self, due: Due) -> list[OldCopy]:
        return list(OldCopy.objects.filter(moved_at__lt=due.before))

    def oldest(self) -> datetime | None:
        copies = list(OldCopy.objects.order_by("moved_at"))
        for copy in copies:
            if timezone.now() - copy.moved_at > KEEP:
                _check_database(copy)
        return copies[0].moved_at if copies else None

    def count(self, due: Due) -> int:
        return len(self._expired(due))

    def purge(self, due: Due) -> int:
        copies = self._expired(due)
        for copy in copies:
            _remove(copy)
        return len(copies)

    def erase(self, subject: Subject) -> Iterator[int]:
        for copy in OldCopy.objects.all():
            _remove(copy)
            yield 1

    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # copies of what the database holds


register(OldCopies())
