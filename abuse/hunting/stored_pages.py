"""Reads stored pages in bulk. `warc.read_capture` costs several times as much as unpacking a page."""

import re
import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from django.core.files.storage import default_storage
from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet

from scans import revisit_lists
from scans.models import Capture

_GZIP = 16 + zlib.MAX_WBITS
_BLANK_LINE = b"\r\n\r\n"
_IS_ASSET = Q(
    *(Q(content_type__startswith=kind) for kind in ("image/", "font/", "audio/", "video/", "application/font")),
    content_type__in=("text/css", "text/javascript", "application/javascript", "application/x-javascript"),
    _connector=Q.OR,
)

Location = tuple[int, str, int, int]  # a capture's id, file, offset and length


class StoredPage(NamedTuple):
    capture_id: int
    head: bytes  # the status line and headers
    body: bytes

    def header(self, name: str) -> str:
        found = re.search(rb"(?im)^%b: *(.*?)\r?$" % name.encode(), self.head)
        return found[1].decode("latin-1") if found else ""


def captures(with_assets: bool) -> QuerySet[Capture]:
    return Capture.objects.all() if with_assets else Capture.objects.exclude(_IS_ASSET)


def unexpired(captures: QuerySet[Capture], cutoff: datetime) -> list[Location]:
    """Locates those that were collected or revisited from `cutoff` on, the last id first."""
    has_expired = ExpressionWrapper(Q(collected_at__lt=cutoff), BooleanField())
    rows = list(captures.order_by("-pk").values_list("pk", "file", "offset", "length", "domain", has_expired))
    expired = {pk: domain_id for pk, _, _, _, domain_id, is_expired in rows if is_expired}
    revisited = {each.capture for each in revisit_lists.find(expired.values(), cutoff, expired)}
    return [row[:4] for row in rows if row[0] not in expired or row[0] in revisited]


def _unpack(capture_id: int, packed: bytes) -> StoredPage | None:
    try:
        record = zlib.decompress(packed, _GZIP)
        head = record.index(_BLANK_LINE) + len(_BLANK_LINE)
        if record.find(b"\r\nWARC-Type: resource\r\n", 0, head) > 0:  # it has no HTTP headers
            return StoredPage(capture_id, record[:head], record[head : -len(_BLANK_LINE)])
        body = record.index(_BLANK_LINE, head) + len(_BLANK_LINE)
    except (zlib.error, ValueError):
        return None
    return StoredPage(capture_id, record[head:body], record[body : -len(_BLANK_LINE)])


def read(locations: Iterable[Location]) -> Iterator[StoredPage | None]:
    """Yields each page in turn, or None if its file is gone or damaged."""
    for name, in_file in groupby(locations, itemgetter(1)):
        try:
            file = default_storage.open(name)
        except FileNotFoundError:
            yield from (None for _ in in_file)
            continue
        with file:
            seek, read_bytes = file.seek, file.read
            for capture_id, _, offset, length in in_file:
                seek(offset)
                yield _unpack(capture_id, read_bytes(length))
