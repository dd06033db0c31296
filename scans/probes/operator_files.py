"""Reads files that the operator supplies, and may replace at any moment."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

GRACE = 600  # seconds for which the last good copy stands in for a file that is missing or half written


@dataclass(frozen=True)
class _Version:
    inode: int
    size: int
    changed_at: int  # nanoseconds


def _version(path: str) -> _Version:
    status = os.stat(path)
    return _Version(status.st_ino, status.st_size, status.st_ctime_ns)


class OperatorFile(Generic[T]):
    """Keeps what `load` makes of the file, which must not depend on the file afterwards.

    `unreadable` are the errors that a bad file raises. Where a file's first half would load too, give `settles_in`:
    the seconds for which one that was overwritten in place must have stayed the same.
    """

    def __init__(
        self, path: str, load: Callable[[str], T], unreadable: tuple[type[Exception], ...], settles_in: float = 0
    ) -> None:
        self._path = path
        self._load = load
        self._unreadable = unreadable
        self._settles_in = settles_in
        self._lock = threading.Lock()
        self._loaded: T | None = None
        self._version: _Version | None = None
        self._failing_since: float | None = None

    def current(self) -> T:
        """Gives the newest whole version, which later changes leave alone. Raises one of `unreadable`."""
        with self._lock:
            try:
                version = _version(self._path)
                if self._loaded is None or version != self._version:
                    self._loaded = self._load_whole(version)
                    self._version = version
                self._failing_since = None
            except self._unreadable:
                self._failing_since = self._failing_since or time.monotonic()
                if self._loaded is None or time.monotonic() - self._failing_since >= GRACE:
                    raise
            return self._loaded

    def _load_whole(self, version: _Version) -> T:
        is_overwritten = self._version is not None and self._version.inode == version.inode
        if is_overwritten and 0 <= time.time() - version.changed_at / 1e9 < self._settles_in:
            raise OSError("it is being written")
        loaded = self._load(self._path)
        if _version(self._path) != version:
            raise OSError("it is being written")
        return loaded
