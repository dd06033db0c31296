"""Opens the operator's MMDB files, which may be replaced at any moment."""

import os
import shutil
import tempfile
import threading
import time
from dataclasses import dataclass
from functools import cache

import maxminddb

UNREADABLE = (OSError, ValueError, maxminddb.InvalidDatabaseError)
GRACE = 600  # seconds for which the last good copy stands in for a file that is missing or half written


@dataclass(frozen=True)
class _Version:
    inode: int
    size: int
    changed_at: int


def _version(path: str) -> _Version:
    status = os.stat(path)
    return _Version(status.st_ino, status.st_size, status.st_ctime_ns)


def _open_copy(path: str, version: _Version) -> maxminddb.Reader:
    """Opens a private copy. The reader maps its file, and a mapped file that shrinks kills the process."""
    with open(path, "rb") as original, tempfile.NamedTemporaryFile(prefix="zonewatch-", suffix=".mmdb") as copy:
        shutil.copyfileobj(original, copy)
        copy.flush()
        if _version(path) != version:
            raise OSError("it is being written")
        return maxminddb.open_database(copy.name)


class MmdbFile:
    def __init__(self, path: str) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._reader: maxminddb.Reader | None = None
        self._version: _Version | None = None
        self._failing_since: float | None = None

    def reader(self) -> maxminddb.Reader:
        """Gives a reader of the newest whole version, which later changes leave alone. Raises one of UNREADABLE."""
        with self._lock:
            try:
                version = _version(self._path)
                if self._reader is None or version != self._version:
                    self._reader = _open_copy(self._path, version)
                    self._version = version
                self._failing_since = None
            except UNREADABLE:
                self._failing_since = self._failing_since or time.monotonic()
                if self._reader is None or time.monotonic() - self._failing_since >= GRACE:
                    raise
            return self._reader


@cache
def mmdb_file(path: str) -> MmdbFile:
    return MmdbFile(path)
