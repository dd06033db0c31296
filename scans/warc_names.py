"""The names of WARC files. A file lies in the folder of the hour in which its records were collected."""

import re
import secrets
from datetime import UTC, datetime

PREFIX = "warc"
FILE_ID_BYTES = 8
_SUFFIX = ".warc.gz"


def start_of_hour(at: datetime) -> datetime:
    return at.replace(minute=0, second=0, microsecond=0)


def folder_of(at: datetime) -> str:
    return f"{PREFIX}/{at:%Y-%m-%d/%H}"


def file_name(at: datetime, identifier: bytes) -> str:
    return f"{folder_of(at)}/{identifier.hex()}{_SUFFIX}"


def new_file_name(at: datetime) -> str:
    return file_name(at, secrets.token_bytes(FILE_ID_BYTES))


def file_id(name: str) -> bytes:
    return bytes.fromhex(name.rpartition("/")[2].removesuffix(_SUFFIX))


def hour_of(path: str) -> datetime | None:
    """Gives the hour of a file or folder, or None if it lies in no hour's folder."""
    found = re.match(rf"{PREFIX}/(\d{{4}}-\d\d-\d\d/\d\d)(/|$)", path)
    try:
        return datetime.strptime(found[1], "%Y-%m-%d/%H").replace(tzinfo=UTC) if found else None
    except ValueError:
        return None
