"""Carries a body forward when its capture expires, but a later scan has found it unchanged.

The capture becomes that scan's: a whole record with its headers and time, in the folder of its hour.
"""

import zlib
from collections.abc import Collection, Mapping

from django.db import transaction
from warcio.exceptions import ArchiveLoadFailed

from core import bulk
from retention.holding import Due
from scans import revisit_lists, warc
from scans.models import Capture
from scans.revisit_lists import Revisit
from scans.warc_names import start_of_hour

_PER_FILE = 50  # they are in memory together


def last_revisits(captures: Mapping[int, int], due: Due) -> dict[int, Revisit]:
    """Finds each capture's last revisit that is not due. It takes the domain ids, by capture id."""
    found = revisit_lists.find(captures.values(), due.before, captures)
    return {each.capture: each for each in found if not due.future or start_of_hour(each.collected_at) < due.future}


def carry_forward(revisits: Mapping[int, Revisit]) -> list[int]:
    """Moves each capture to its revisit. Gives the ids of those that cannot be read any more. Raises Outage."""
    unreadable: list[int] = []
    by_time = sorted(revisits.values(), key=lambda each: (start_of_hour(each.collected_at), each.domain))
    for chunk in bulk.chunks(by_time, _PER_FILE):
        unreadable += _carry(chunk)
    return unreadable


def _carry(revisits: Collection[Revisit]) -> list[int]:
    captures = Capture.objects.select_related("domain").in_bulk([each.capture for each in revisits])
    documents, unreadable = {}, []
    for revisit in revisits:
        capture = captures[revisit.capture]
        try:
            document = warc.read_capture(capture, revisit)
        except (FileNotFoundError, ArchiveLoadFailed, StopIteration, zlib.error):
            unreadable.append(capture.pk)
        else:
            documents[capture.pk] = warc.DomainDocument(capture.domain_id, capture.domain.name, document)
    entries = warc.write_file(list(documents.values()))  # in the same order, since they are sorted by hour
    rows = [
        (pk, entry.collected_at, entry.file, entry.offset, entry.length)
        for pk, entry in zip(documents, entries, strict=True)
    ]
    with transaction.atomic():
        list(Capture.objects.filter(pk__in=documents).order_by("pk").select_for_update().values("pk"))  # as scans do
        bulk.update(Capture, ["collected_at", "file", "offset", "length"], rows)
        warc.mark_indexed(entries)
    return unreadable
