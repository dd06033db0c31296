"""Zeroes the unused space in the pages of an SQLite file that is in use, a slice at a time.

SQL cannot reach that space, and a rebuild makes writers wait for the whole file. So this writes to the file itself,
which is safe under three rules:

- Only bytes that SQLite never reads are changed, so a reader, or a crash in the middle of a write, sees no difference.
- A slice holds the write lock while the whole log is in the file, so no checkpoint writes a page at the same time.
- A slice ends with a commit, which makes other connections drop their cached pages instead of writing them back.

It runs as a process of its own, because closing a file drops all of a process's SQLite locks on it.
The page layout is that of https://www.sqlite.org/fileformat2.html, section 1.6.
"""

import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

# Other kinds of page start with a page number, whose first byte looks like a b-tree page's type from here on.
MAX_PAGES = 1 << 25
LOG_IN_USE = 3  # the exit code

_HEADER_SIZES = {0x02: 12, 0x05: 12, 0x0A: 8, 0x0D: 8}  # by the type of b-tree page
_SLICE = 8 << 20  # bytes
_ATTEMPTS = 10
_READER_WAIT = 1.0  # seconds
_PAUSE = 0.12  # longer than a waiting writer sleeps between its attempts


class LogInUse(Exception):
    """A long read keeps the write-ahead log from being copied to the file."""


def without_remains(page: bytes) -> bytes:
    """Gives the page with zeroes between its cell pointers and its cells. Other pages come back as they are."""
    header_size = _HEADER_SIZES.get(page[0])
    if not header_size:
        return page
    start = header_size + 2 * int.from_bytes(page[3:5])
    end = int.from_bytes(page[5:7]) or 65536
    if not start < end <= len(page):
        return page
    return page[:start] + bytes(end - start) + page[end:]


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return int(database.execute(f"PRAGMA {name}").fetchone()[0])


class Wiper:
    def __init__(self, descriptor: int, writer: sqlite3.Connection, checkpointer: sqlite3.Connection) -> None:
        self.descriptor = descriptor
        self.writer = writer
        self.checkpointer = checkpointer  # a connection cannot checkpoint within its own transaction
        self.page_size = _pragma(writer, "page_size")

    def run(self) -> None:
        version = _pragma(self.writer, "data_version")
        self._pass_over_file()
        if _pragma(self.writer, "data_version") != version:
            self._pass_over_file()  # a writer may have swapped a page into the part that was done

    def _pass_over_file(self) -> None:
        with self._sole_writer():
            size = os.fstat(self.descriptor).st_size
        found = []
        # This search takes no lock. The first page holds only the schema.
        for offset in range(self.page_size, size, self.page_size):
            page = os.pread(self.descriptor, self.page_size, offset)
            if page and without_remains(page) != page:
                found.append(offset)
            if len(found) * self.page_size >= _SLICE:
                self._wipe(found)
                found = []
        if found:
            self._wipe(found)

    def _wipe(self, offsets: list[int]) -> None:
        with self._sole_writer():
            for offset in offsets:
                if page := os.pread(self.descriptor, self.page_size, offset):
                    os.pwrite(self.descriptor, without_remains(page), offset)
        os.fsync(self.descriptor)
        time.sleep(_PAUSE)

    @contextmanager
    def _sole_writer(self) -> Iterator[None]:
        """Holds the write lock, with every page's latest version in the file. Raises LogInUse."""
        for _ in range(_ATTEMPTS):
            self.writer.execute("BEGIN IMMEDIATE")
            if self._copy_log():
                yield
                self.writer.execute(f"PRAGMA user_version = {_pragma(self.writer, 'user_version')}")
                self.writer.execute("COMMIT")
                return
            self.writer.execute("ROLLBACK")
            time.sleep(_READER_WAIT)
        raise LogInUse

    def _copy_log(self) -> bool:
        deadline = time.monotonic() + _READER_WAIT
        while time.monotonic() < deadline:
            busy, frames, copied = self.checkpointer.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            if not busy and frames == copied:
                return True
            time.sleep(0.01)
        return False


def main(path: str) -> None:
    with (
        open(path, "r+b", buffering=0) as file,
        closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as writer,
        closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as checkpointer,
    ):
        try:
            Wiper(file.fileno(), writer, checkpointer).run()
        except LogInUse:
            sys.exit(LOG_IN_USE)


if __name__ == "__main__":
    main(sys.argv[1])
