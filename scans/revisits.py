"""Stores a body once for all the scans that find it unchanged, and gives each scan's own reply back."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from django.core.files.storage import default_storage
from django.db.models import QuerySet

from core import bulk
from scans import revisit_lists, warc
from scans.models import Capture
from scans.probes.connector import Outage
from scans.probes.contract import Document
from scans.revisit_lists import Revisit
from scans.warc import DomainDocument, IndexEntry, Original, Originals

_AT_ONCE = 2000


class Fetch(NamedTuple):
    """One stored reply: a capture, or a revisit of it."""

    capture: Capture
    revisit: Revisit | None = None

    @property
    def url(self) -> str:
        return self.capture.url

    @property
    def collected_at(self) -> datetime:
        return (self.revisit or self.capture).collected_at

    def read(self) -> Document:
        """Raises FileNotFoundError if it has been purged."""
        return warc.read_capture(self.capture, self.revisit)


def with_revisits(own: Sequence[Capture], revisits: Sequence[Revisit], among: QuerySet[Capture]) -> list[Fetch]:
    """Joins captures and those revisits whose capture is among the given ones. The oldest comes first."""
    originals = among.in_bulk({each.capture for each in revisits})
    found = [Fetch(capture) for capture in own]
    for revisit in revisits:
        original = originals.get(revisit.capture)
        # A capture that has been carried forward stands for the revisit whose time it took.
        if original and original.collected_at != revisit.collected_at:
            found.append(Fetch(original, revisit))
    return sorted(found, key=lambda each: (each.collected_at, each.capture.pk))


def fetches(
    domain_id: int,
    since: datetime,
    until: datetime | None = None,
    *,
    among: QuerySet[Capture] | None = None,
    latest: int | None = None,
) -> list[Fetch]:
    """Lists what was stored for a domain in this time, the oldest first.

    `among` narrows the captures by anything but their time. `latest` is the most that is wanted.
    """
    captures = (Capture.objects.all() if among is None else among).filter(domain=domain_id)
    own = captures.filter(collected_at__gte=since).order_by("-collected_at")
    revisits = revisit_lists.find([domain_id], since)
    if until:
        own = own.filter(collected_at__lte=until)
        revisits = [each for each in revisits if each.collected_at <= until]
    found = with_revisits(list(own[:latest]), revisits, captures)
    return found[-latest:] if latest else found


def latest_by_url(
    domain_id: int, since: datetime, until: datetime | None = None, *, among: QuerySet[Capture] | None = None
) -> dict[str, Fetch]:
    """Gives what was stored last of each URL. Ids decide before times, which a wrong clock may have given."""
    found = fetches(domain_id, since, until, among=among)
    return {fetch.url: fetch for fetch in sorted(found, key=lambda each: (each.capture.pk, each.collected_at))}


def _exists(name: str) -> bool:
    """Says whether a file is there, which it may not be after a restore."""
    try:
        return default_storage.exists(name)
    except Exception as error:  # each storage backend has exceptions of its own
        raise Outage(f"the content store cannot be read: {error}") from error


def _originals(fetched: Sequence[DomainDocument]) -> Originals:
    """Finds each URL's latest capture. Only that is revisited, so a URL's captures stay in the order of their ids."""
    latest: dict[tuple[int, str], Any] = {}
    for chunk in bulk.chunks(fetched, _AT_ONCE):
        domains, urls = {each.domain_id for each in chunk}, {each.document.url for each in chunk}
        captures = Capture.objects.filter(domain__in=domains, url__in=urls).order_by("pk")
        rows = captures.values_list("domain_id", "url", "pk", "fingerprint", "collected_at", "file", named=True)
        latest |= {(row.domain_id, row.url): row for row in rows}
    exists = cache(_exists)
    return {
        key: Original(each.pk, bytes(each.fingerprint), each.collected_at)
        for key, each in latest.items()
        if each.fingerprint and exists(each.file)
    }


def write(fetched: Sequence[DomainDocument]) -> list[IndexEntry]:
    """Writes a scan's documents to WARC files, without the bodies that are there already. Raises Outage."""
    return warc.write_file(fetched, originals=_originals(fetched))


def index(entries: Sequence[IndexEntry], fetched: Sequence[DomainDocument]) -> None:
    """Indexes what `write` gave for these documents. Call it in a transaction. Raises Outage.

    A document whose original has been purged or erased meanwhile is written again, whole.
    """
    held: set[int] = set()
    for chunk in bulk.chunks(sorted({each.revisits for each in entries if each.revisits}), _AT_ONCE):
        originals = Capture.objects.filter(pk__in=chunk, fingerprint__isnull=False).order_by("pk")
        held.update(originals.select_for_update().values_list("pk", flat=True))
    lost = {(each.domain, each.url) for each in entries if each.revisits and each.revisits not in held}
    again = warc.write_file([each for each in fetched if (each.domain_id, each.document.url) in lost])
    warc.index([*(each for each in entries if (each.domain, each.url) not in lost), *again])
