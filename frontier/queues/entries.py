"""What goes into the store and what comes out, and the limits on it."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

DEFAULT_CRAWL = "DEFAULT"
OWN_PREFIX = "zonewatch:"
COMPLETED = 0

MAX_URL_BYTES = 2600  # an entry of a PostgreSQL index holds 2,704
MAX_NAME_UNITS = 255  # of a key or a crawl id, in UTF-16 units
MAX_METADATA_BYTES = 64 * 1024  # as JSON

Metadata = Mapping[str, Sequence[str]]

_HOST = re.compile(r"(?:.*?://)?([^:/?&]*)", re.DOTALL)


class Entry(msgspec.Struct, gc=False):
    """A URL to put. Without `due` it is discovered, and stored only if new; with it, it replaces what is stored."""

    url: str
    key: str = ""
    crawl: str = DEFAULT_CRAWL
    metadata: Metadata | None = None
    due: int | None = None


class StoredUrl(NamedTuple):
    crawl: str
    key: str
    url: str
    due: int
    created_at: int
    metadata: dict[str, list[str]]


def own_crawl(name: object) -> str:
    """Give the reserved id of one of our own crawls."""
    return f"{OWN_PREFIX}{name}"


def is_own(crawl: str) -> bool:
    return crawl.startswith(OWN_PREFIX)


def resolve_crawl(crawl: str) -> str:
    return crawl if crawl.strip() else DEFAULT_CRAWL


def default_key(url: str) -> str:
    host = _HOST.match(url)
    return host[1] if host else ""


def name_fits(name: str) -> bool:
    if not 0 < len(name) <= MAX_NAME_UNITS or "\0" in name:  # PostgreSQL cannot store NUL
        return False
    return name.isascii() or _size(name, "utf-16-le") <= 2 * MAX_NAME_UNITS


def url_fits(url: str) -> bool:
    return (len(url) if url.isascii() else _size(url, "utf-8")) <= MAX_URL_BYTES and "\0" not in url


def _size(text: str, encoding: str) -> float:
    try:
        return len(text.encode(encoding))
    except UnicodeEncodeError:  # a lone surrogate
        return float("inf")


def pack_metadata(metadata: Metadata) -> str | None:
    """Encode metadata as JSON. Gives None when it cannot be stored."""
    try:
        packed = msgspec.json.encode(metadata)
    except UnicodeEncodeError:
        return None
    return packed.decode() if len(packed) <= MAX_METADATA_BYTES else None


def pack_what_fits(metadata: Metadata) -> str:
    """Packs the metadata without its largest keys, so that small ones such as a depth or an error count stay."""
    sizes = {name: len(packed.encode()) for name in metadata if (packed := pack_metadata({name: metadata[name]}))}
    room = MAX_METADATA_BYTES - 1
    kept = {}
    for name in sorted(sizes, key=lambda name: (sizes[name], name)):
        room -= sizes[name] - 1  # a comma takes the place of its two braces
        if room < 0:
            break
        kept[name] = metadata[name]
    return msgspec.json.encode(kept).decode() if kept else ""


def unpack_metadata(packed: str) -> dict[str, list[str]]:
    return msgspec.json.decode(packed, type=dict[str, list[str]]) if packed else {}
