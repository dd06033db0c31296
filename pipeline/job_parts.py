"""Reads and saves the parts of jobs: what their probes have fetched, and the pages that wait for the classifiers."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import msgspec
from django.db import connection

from core import bulk
from scans.probes.contract import Document
from scans.probes.parts import NOTES, Parts, key_of, unpack
from schedules.models import Job, JobPart

# A round may ask this for each of its jobs, and the ORM would cost several times as much as the query.
_PIECES = f'SELECT "number", "data" FROM {JobPart._meta.db_table} WHERE "job_id" = %s AND "key" = %s'


@dataclass(frozen=True, slots=True)
class _HeldPage(Document):
    digest: str = ""  # of the body, if that is among the job's parts instead


_held_pages = msgspec.msgpack.Decoder(list[_HeldPage])


def _read_pieces(job_id: int, key: str) -> dict[int, bytes]:
    with connection.cursor() as cursor:
        cursor.execute(_PIECES, [job_id, key])
        return {number: bytes(data) for number, data in cursor.fetchall()}


def open_parts(stage: str, resumed: Sequence[int]) -> dict[int, Parts]:
    """Gives, by job, the parts of those that go on from a saved state. Any other job gets empty ones."""
    notes_key = key_of(stage, NOTES)
    notes = dict(JobPart.objects.filter(job__in=resumed, key=notes_key).values_list("job_id", "data"))

    def read(job_id: int, key: str) -> dict[int, bytes]:
        if key == notes_key and job_id in notes:
            return {0: bytes(notes[job_id])}
        return _read_pieces(job_id, key)

    return defaultdict(partial(Parts, stage), {job_id: Parts(stage, partial(read, job_id)) for job_id in resumed})


def save_parts(by_job: Mapping[int, Parts]) -> None:
    rows = [
        (job_id, key, number, data)
        for job_id, parts in by_job.items()
        for key, pieces in parts.unsaved.items()
        for number, data in pieces.items()
    ]
    bulk.upsert(JobPart, ["job", "key", "number"], ["data"], rows)


def _without_body(page: Document) -> dict[str, Any]:
    return {field.name: getattr(page, field.name) for field in fields(Document) if field.name != "body"}


def hold_pages(pages: Sequence[Document], parts: Parts) -> bytes:
    """Gives the value for `Job.pages`. The bodies go to the job's parts, unless the probe has put them there."""
    held = []
    for page in pages:
        digest = hashlib.sha256(page.body).hexdigest()
        parts.keep_body(digest, page.body)
        held.append(_HeldPage(body=b"", digest=digest, **_without_body(page)))
    return msgspec.msgpack.encode(held)


def read_pages(job_ids: list[int]) -> dict[int, list[Document]]:
    """Gives, by job, the pages that its web probe left for the classifiers."""
    rows = Job.objects.filter(pk__in=job_ids, pages__isnull=False).values_list("pk", "pages")
    held = {job_id: _held_pages.decode(pages) for job_id, pages in rows if pages}
    digests = {page.digest for pages in held.values() for page in pages}
    stored = JobPart.objects.filter(job__in=held, key__in=digests).values_list("key", "data")
    bodies = {digest: unpack(bytes(data)) for digest, data in dict(stored).items()}
    found = defaultdict(list)
    for job_id, pages in held.items():
        for page in pages:
            body = bodies.get(page.digest) if page.digest else page.body
            if body is not None:  # or else the job has been erased just now
                found[job_id].append(Document(body=body, **_without_body(page)))
    return found
