"""The journal: small files outside the database, which say what a restore must not undo or repeat.

Each file has a row in the database, written before it. So a file without a row is from after the backup.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, storages

_TIME = "%Y%m%dT%H%M%S.%fZ"


class JournalError(OSError):
    """The journal cannot be read or written. The message is for the user."""


def entry_name(at: datetime, *parts: str) -> str:
    """Makes a file's name. Names sort by time."""
    return "-".join([at.astimezone(UTC).strftime(_TIME), *parts])


def time_of(name: str) -> datetime:
    return datetime.strptime(name.partition("-")[0], _TIME).replace(tzinfo=UTC)


@contextmanager
def _as_journal_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each storage backend has exceptions of its own
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise JournalError(0, f"the journal cannot be used ({cause})") from error


class Journal:
    """One folder of the journal. Its files are never changed. Each method raises JournalError."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.storage = storages.create_storage(settings.ZONEWATCH_JOURNAL)

    def names(self) -> set[str]:
        with _as_journal_error():
            try:
                _, files = self.storage.listdir(self.folder)
            except FileNotFoundError:
                return set()
        return {name for name in files if name[:8].isdecimal()}

    def has(self, name: str) -> bool:
        with _as_journal_error():
            return self.storage.exists(f"{self.folder}/{name}")

    def read(self, name: str) -> bytes:
        with _as_journal_error(), self.storage.open(f"{self.folder}/{name}") as file:
            return bytes(file.read())

    def write(self, name: str, content: bytes = b"") -> None:
        with _as_journal_error():
            if isinstance(self.storage, FileSystemStorage):
                _write_whole(Path(self.storage.path(self.folder)) / name, content)
            else:
                self.storage.save(f"{self.folder}/{name}", ContentFile(content))

    def delete(self, name: str) -> None:
        with _as_journal_error():
            self.storage.delete(f"{self.folder}/{name}")


def _write_whole(path: Path, content: bytes) -> None:
    """Writes a file so that a crash never leaves half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".draft-", delete=False) as draft:
        draft.write(content)
        draft.flush()
        os.fchmod(draft.fileno(), 0o644)
        os.fsync(draft.fileno())
    os.replace(draft.name, path)
