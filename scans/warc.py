"""Stored content: WARC files in the content store, one per task and hour, each record compressed on its own."""

import gzip
import hashlib
import io
import uuid
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from http.client import responses
from typing import NamedTuple

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone
from warcio.archiveiterator import ArchiveIterator
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from core import bulk
from scans import revisit_lists
from scans.host_keys import foreign_host_key
from scans.models import Capture, UnindexedFile
from scans.probes.connector import Outage
from scans.probes.contract import Document
from scans.probes.text import clean
from scans.revisit_lists import Revisit
from scans.warc_names import folder_of, new_file_name, start_of_hour

DOMAIN_HEADER = "Zonewatch-Domain"  # lets erasure find a domain's records without the index
# The body is stored decoded, so the headers that describe its form on the wire are set aside.
_WIRE_HEADERS = ("content-encoding", "transfer-encoding", "content-length")
_SET_ASIDE = "X-Archive-Orig-"
_SAME_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
_COMPRESSED_TYPES = ("image/avif", "image/gif", "image/jpeg", "image/png", "image/webp", "font/woff", "font/woff2")


class DomainDocument(NamedTuple):
    domain_id: int
    domain: str
    document: Document


class Original(NamedTuple):
    """A capture that a later fetch of its URL may revisit."""

    pk: int
    fingerprint: bytes
    collected_at: datetime


Originals = Mapping[tuple[int, str], Original]  # by domain id and URL


class IndexEntry(NamedTuple):
    """A record that has been written. The first fields are the columns of a capture."""

    domain: int
    collected_at: datetime
    url: str
    status: int
    content_type: str
    crawl: int | None
    file: str
    offset: int
    length: int
    fingerprint: bytes | None
    foreign_host: bytes | None
    records_in_file: int
    revisits: int | None  # the id of the capture that has its body, if this record has none


_COLUMNS = IndexEntry._fields[: IndexEntry._fields.index("records_in_file")]


def _collected_at(document: Document) -> datetime:
    return datetime.fromtimestamp(document.fetched_at, UTC) if document.fetched_at else timezone.now()


def _is_ours(document: Document) -> bool:
    """Is it something that no server sent, such as a screenshot?"""
    return document.url.startswith("urn:")


def _media_type(document: Document) -> str:
    return clean(document.header("content-type").partition(";")[0].strip().lower(), 100)


def _fingerprint(document: Document, body_digest: str) -> bytes:
    """Sums up the body, and all that says how it is read."""
    text = f"{body_digest} {document.status} {document.truncated} {document.header('content-type')!a}"
    return hashlib.sha256(text.encode()).digest()[:16]


def _record(domain: str, document: Document, body_digest: str, is_revisit: bool) -> bytes:
    headers = [
        (_SET_ASIDE + name if name.lower() in _WIRE_HEADERS else clean(name), clean(value, 65536))
        for name, value in document.headers
    ]
    status = f"{document.status} {responses.get(document.status, 'Unknown')}"
    http = StatusAndHeaders(status, [*headers, ("Content-Length", str(len(document.body)))], "HTTP/1.1")
    fields = {
        "WARC-Date": f"{_collected_at(document):%Y-%m-%dT%H:%M:%SZ}",
        "WARC-Payload-Digest": f"sha256:{body_digest}",
        DOMAIN_HEADER: domain,
    }
    if document.address:
        fields["WARC-IP-Address"] = document.address
    if document.truncated:
        fields["WARC-Truncated"] = "length"
    is_ours = _is_ours(document)
    kind, body = "resource" if is_ours else "response", document.body
    if is_revisit:
        # It names no date of the original, which expires sooner and is then replaced: the digest finds the body.
        fields |= {"WARC-Profile": _SAME_PAYLOAD, "WARC-Refers-To-Target-URI": document.url}
        kind, body = "revisit", b""
    plain = io.BytesIO()
    writer = WARCWriter(plain, gzip=False, warc_version="1.1")
    writer.write_record(
        writer.create_warc_record(
            document.url,
            kind,
            payload=io.BytesIO(body),
            length=len(body),
            warc_headers_dict=fields,
            warc_content_type=document.header("content-type") if is_ours else "",
            http_headers=None if is_ours else http,
        )
    )
    is_compressed = len(body) > 4096 and _media_type(document) in _COMPRESSED_TYPES
    return gzip.compress(plain.getvalue(), 0 if is_compressed else 2, mtime=0)  # 9 costs four times the CPU


def write_file(
    fetched: Sequence[DomainDocument], crawl: int | None = None, originals: Originals | None = None
) -> list[IndexEntry]:
    """Writes documents to WARC files, as revisit records where they equal their originals. Call `index` next.

    Raises Outage when the store fails.
    """
    # A folder says when its files must go, so a page that was fetched in another hour gets a file of its own.
    by_hour: dict[datetime, list[DomainDocument]] = defaultdict(list)
    for each in fetched:
        at = _collected_at(each.document)
        by_hour[start_of_hour(at)].append(each._replace(document=replace(each.document, fetched_at=at.timestamp())))
    return [entry for hour, some in by_hour.items() for entry in _write_hour(hour, some, crawl, originals or {})]


def _write_hour(
    hour: datetime, fetched: Sequence[DomainDocument], crawl: int | None, originals: Originals
) -> list[IndexEntry]:
    name = new_file_name(hour)
    content = ContentFile(b"")
    entries = []
    for domain_id, domain, document in fetched:
        at = _collected_at(document)
        body_digest = hashlib.sha256(document.body).hexdigest()
        # Crawls and screenshots point at captures of their own.
        fingerprint = None if crawl or _is_ours(document) else _fingerprint(document, body_digest)
        original = originals.get((domain_id, document.url))
        is_same = original and original.fingerprint == fingerprint and original.collected_at <= at
        offset = content.tell()
        length = content.write(_record(domain, document, body_digest, bool(is_same)))
        entry = IndexEntry(
            domain=domain_id,
            collected_at=at,
            url=document.url,
            status=document.status,
            content_type=_media_type(document),
            crawl=crawl,
            file=name,
            offset=offset,
            length=length,
            fingerprint=fingerprint,
            foreign_host=foreign_host_key(domain, document.url),
            records_in_file=len(fetched),
            revisits=original.pk if original and is_same else None,
        )
        entries.append(entry)
    # Noted first, so that an erasure finds the file whatever becomes of this task.
    bulk.insert(UnindexedFile, ["name", "collected_at"], [(name, hour)])
    try:
        default_storage.save(name, content)
    except Exception as error:  # each storage backend has exceptions of its own
        raise Outage(f"the content store cannot be written: {error}") from error
    return entries


def index(entries: Sequence[IndexEntry]) -> None:
    bulk.insert(Capture, _COLUMNS, [each[: len(_COLUMNS)] for each in entries if not each.revisits])
    revisit_lists.add(
        Revisit(each.domain, each.revisits, each.collected_at, each.file, each.offset)
        for each in entries
        if each.revisits
    )
    mark_indexed(entries)


def mark_indexed(entries: Sequence[IndexEntry]) -> None:
    """Takes the files that hold only these records off the list of unindexed ones."""
    counts = Counter(each.file for each in entries)
    if complete := {each.file for each in entries if counts[each.file] == each.records_in_file}:
        UnindexedFile.objects.filter(name__in=complete).delete()


def _read_record(capture: Capture, place: Capture | Revisit) -> Document:
    with default_storage.open(place.file) as file:
        file.seek(place.offset)
        record = next(ArchiveIterator(file))
        body = record.raw_stream.read()
    sent = record.http_headers.headers[:-1] if record.http_headers else [("Content-Type", record.content_type)]
    headers = tuple((name.removeprefix(_SET_ASIDE), value) for name, value in sent)
    return Document(
        capture.url,
        capture.status,
        headers,
        body,
        record.rec_headers.get_header("WARC-IP-Address", ""),
        place.collected_at.timestamp(),
        record.rec_headers.get_header("WARC-Truncated") is not None,
    )


def read_capture(capture: Capture, revisit: Revisit | None = None) -> Document:
    """Reads a stored document, as it was when it was captured or revisited. The caller has checked its age.

    Raises FileNotFoundError if it has been purged.
    """
    document = _read_record(capture, capture)
    return replace(_read_record(capture, revisit), body=document.body) if revisit else document


def check_store() -> None:
    """Writes and removes a file where the next pages will go. Raises Outage if that fails."""
    # The hour's folder stays, since a task may be about to write there. The purge removes it with its day.
    name = f"{folder_of(timezone.now())}/check-{uuid.uuid4().hex}"
    try:
        default_storage.delete(default_storage.save(name, ContentFile(b"check")))
    except Exception as error:
        raise Outage(f"the content store cannot be written: {error}") from error
