"""Stored content: WARC files in the content store, one per task and hour, each record compressed on its own."""

import gzip
import io
import uuid
from collections.abc import Sequence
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
from scans.models import Capture
from scans.probes.connector import Outage
from scans.probes.contract import Document
from scans.probes.text import clean

PREFIX = "warc"
DOMAIN_HEADER = "Zonewatch-Domain"  # lets erasure find a domain's records without the index
# The body is stored decoded, so the headers that describe its form on the wire are set aside.
_WIRE_HEADERS = ("content-encoding", "transfer-encoding", "content-length")
_SET_ASIDE = "X-Archive-Orig-"


class DomainDocument(NamedTuple):
    domain_id: int
    domain: str
    document: Document


class IndexEntry(NamedTuple):
    """A row of the index."""

    domain: int
    collected_at: datetime
    url: str
    status: int
    content_type: str
    crawl: int | None
    file: str
    offset: int
    length: int


def _collected_at(document: Document) -> datetime:
    return datetime.fromtimestamp(document.fetched_at, UTC) if document.fetched_at else timezone.now()


def _record(domain: str, document: Document) -> bytes:
    headers = [
        (_SET_ASIDE + name if name.lower() in _WIRE_HEADERS else clean(name), clean(value, 65536))
        for name, value in document.headers
    ]
    status = f"{document.status} {responses.get(document.status, 'Unknown')}"
    fields = {"WARC-Date": f"{_collected_at(document):%Y-%m-%dT%H:%M:%SZ}", DOMAIN_HEADER: domain}
    if document.address:
        fields["WARC-IP-Address"] = document.address
    if document.truncated:
        fields["WARC-Truncated"] = "length"
    plain = io.BytesIO()
    writer = WARCWriter(plain, gzip=False, warc_version="1.1")
    http = StatusAndHeaders(status, [*headers, ("Content-Length", str(len(document.body)))], "HTTP/1.1")
    is_ours = document.url.startswith("urn:")  # such as a screenshot, which no server sent
    writer.write_record(
        writer.create_warc_record(
            document.url,
            "resource" if is_ours else "response",
            payload=io.BytesIO(document.body),
            length=len(document.body),
            warc_headers_dict=fields,
            warc_content_type=document.header("content-type") if is_ours else "",
            http_headers=None if is_ours else http,
        )
    )
    return gzip.compress(plain.getvalue(), 2, mtime=0)  # warcio's own level costs four times the CPU


def write_file(fetched: Sequence[DomainDocument], crawl: int | None = None) -> list[IndexEntry]:
    """Writes documents to WARC files. Raises Outage when the store fails. Until `index` has run, they are orphans."""
    # A folder says when its files must go, so a page that was fetched in another hour gets a file of its own.
    by_hour: dict[str, list[DomainDocument]] = {}
    for each in fetched:
        by_hour.setdefault(f"{_collected_at(each.document):%Y-%m-%d/%H}", []).append(each)
    return [entries for hour, some in by_hour.items() for entries in _write_hour(hour, some, crawl)]


def _write_hour(hour: str, fetched: Sequence[DomainDocument], crawl: int | None) -> list[IndexEntry]:
    name = f"{PREFIX}/{hour}/{uuid.uuid4().hex}.warc.gz"
    content = ContentFile(b"")
    entries = []
    for domain_id, domain, document in fetched:
        offset = content.tell()
        length = content.write(_record(domain, document))
        kind = clean(document.header("content-type").partition(";")[0].strip().lower(), 100)
        entries.append(
            IndexEntry(
                domain_id, _collected_at(document), document.url, document.status, kind, crawl, name, offset, length
            )
        )
    try:
        default_storage.save(name, content)
    except Exception as error:  # each storage backend has exceptions of its own
        raise Outage(f"the content store cannot be written: {error}") from error
    return entries


def index(entries: Sequence[IndexEntry]) -> None:
    bulk.insert(Capture, IndexEntry._fields, entries)


def read_capture(capture: Capture) -> Document:
    """Reads a stored document, whose age the caller has checked. Raises FileNotFoundError if it has been purged."""
    with default_storage.open(capture.file) as file:
        file.seek(capture.offset)
        record = next(ArchiveIterator(io.BytesIO(file.read(capture.length))))
    sent = record.http_headers.headers[:-1] if record.http_headers else [("Content-Type", record.content_type)]
    headers = tuple((name.removeprefix(_SET_ASIDE), value) for name, value in sent)
    return Document(
        capture.url,
        capture.status,
        headers,
        record.raw_stream.read(),
        record.rec_headers.get_header("WARC-IP-Address", ""),
        capture.collected_at.timestamp(),
        record.rec_headers.get_header("WARC-Truncated") is not None,
    )


def check_store() -> None:
    """Writes and removes a file where the next pages will go. Raises Outage if that fails."""
    # The hour's folder stays, since a task may be about to write there. The purge removes it with its day.
    name = f"{PREFIX}/{timezone.now():%Y-%m-%d/%H}/check-{uuid.uuid4().hex}"
    try:
        default_storage.delete(default_storage.save(name, ContentFile(b"check")))
    except Exception as error:
        raise Outage(f"the content store cannot be written: {error}") from error
