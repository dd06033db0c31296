"""Imports on a schedule."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from scans.importers import uploads
from scans.importers.fetching import NeedsConfirming, fetch_due, opened
from scans.importers.importing import State, new_import, run_import
from scans.importers.rows import Hints, Unreadable
from scans.importers.streams import MAX_BYTES
from scans.list_services import czds_login_url
from scans.models import Import, Source

DATABASE_SCHEMES = ("postgresql://", "postgres://")
DOWNLOAD_SECONDS = 3600


def import_due_sources(*, use_network: bool) -> None:
    fetch_due(Source.objects.all(), import_source, use_network=use_network)


def import_source(source: Source) -> None:
    hints = Hints(source.encoding, source.date_order, source.column)
    with _contents(source) as file:
        record = new_import(source.name, "the schedule", zone=source.zone, hints=hints, source=source)
        run_import(record, file)
        if record.state != State.FAILED:
            source.imports.filter(state=State.REFUSED).exclude(pk=record.pk).update(state=State.DISCARDED)
        if record.state == State.REFUSED:  # what gets confirmed is this very file, not a later fetch
            file.seek(0)
            Import.objects.filter(pk=record.pk).update(stored_file=uploads.store(file))
    uploads.remove_settled_files()
    if record.state != State.DONE:
        raise (NeedsConfirming if record.state == State.REFUSED else Unreadable)(record.message)


@contextmanager
def _contents(source: Source) -> Iterator[IO[bytes]]:
    if source.address.startswith(DATABASE_SCHEMES):
        from scans.importers.queries import export_query

        with tempfile.TemporaryFile() as result:
            export_query(source.address, source.query, result, source.column)
            result.seek(0)
            yield result
    elif source.czds_user and (login_url := czds_login_url(source.address)):
        from scans.importers import czds

        account = czds.Account(login_url, source.czds_user, source.czds_password)
        with tempfile.TemporaryFile() as zone:
            czds.download_zone(source.address, account, zone, max_bytes=MAX_BYTES, seconds=DOWNLOAD_SECONDS)
            zone.seek(0)
            yield zone
    else:
        with opened(source, max_bytes=MAX_BYTES, seconds=DOWNLOAD_SECONDS) as file:
            yield file


def last_import() -> Import | None:
    """Returns the latest import that went through; `updated_at` is when."""
    return Import.objects.filter(state=State.DONE).order_by("-started_at").first()
