"""Opens the operator's MMDB files, which may be replaced at any moment."""

import shutil
import tempfile
from functools import cache

import maxminddb

from scans.probes.operator_files import OperatorFile

UNREADABLE = (OSError, ValueError, maxminddb.InvalidDatabaseError)


def _open_copy(path: str) -> maxminddb.Reader:
    """Opens a private copy. The reader maps its file, and a mapped file that shrinks kills the process."""
    with open(path, "rb") as original, tempfile.NamedTemporaryFile(prefix="zonewatch-", suffix=".mmdb") as copy:
        shutil.copyfileobj(original, copy)
        copy.flush()
        return maxminddb.open_database(copy.name)


@cache
def mmdb_file(path: str) -> OperatorFile[maxminddb.Reader]:
    return OperatorFile(path, _open_copy, UNREADABLE)
