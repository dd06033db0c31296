"""What import sources and abuse feeds share: whose turn it is, getting the file, and the alarm."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO, TypeVar

from django.db import models
from django.db.models import QuerySet
from django.utils import timezone

from core.alarms import clear_alarm, raise_alarm
from core.encryption import WrongKey
from scans.importers.rows import BadStatus, Unreadable
from scans.list_services import PHISHTANK_INTERVAL, is_phishtank_without_key
from scans.models.imports import Fetched

log = logging.getLogger(__name__)
F = TypeVar("F", bound=Fetched)

RETRY_AFTER = timedelta(hours=1)


class NeedsConfirming(Exception):
    """The import was refused until a person confirms it, so an early retry would not help."""


def fetch_due(items: QuerySet[F], fetch: Callable[[F], object], *, use_network: bool) -> None:
    """Fetches the items that are due. Each is claimed by moving its due time, so two workers never share one."""
    due = items.filter(enabled=True, due_at__lte=timezone.now()).exclude(not_before__gt=timezone.now())
    for item in due.order_by("due_at"):
        try:
            is_local = item.is_local
        except WrongKey as error:  # it stays due, for a worker that has the key
            raise_alarm(item.alarm_key, f'The {item._meta.verbose_name} "{item.name}" cannot be fetched. {error}')
            continue
        if not (use_network or is_local):
            continue
        now = timezone.now()
        every = item.interval
        row = items.filter(pk=item.pk)
        # Counted from the due time, or a daily fetch would drift, and a daily `tick` miss every other one.
        due_at = item.due_at + every if item.due_at + every > now + every / 2 else now + every
        if not row.filter(due_at=item.due_at).update(due_at=due_at):
            continue
        if is_phishtank_without_key(item.address):  # a failed download counts there too
            row.update(not_before=now + PHISHTANK_INTERVAL)
        try:
            fetch(item)
        except Exception as error:  # one failure must not keep the others from their turn
            expected = isinstance(error, Unreadable | NeedsConfirming)
            if not expected:
                log.exception("Fetching %s failed", item.name)
            row.update(error=str(error) if expected else f"It was stopped by {type(error).__name__}; see the log.")
            if not isinstance(error, NeedsConfirming):
                row.filter(due_at__gt=now + RETRY_AFTER).update(due_at=now + RETRY_AFTER)
            if isinstance(error, BadStatus) and error.wait:
                until = timezone.now() + error.wait
                row.exclude(not_before__gt=until).update(not_before=until)
            trouble = "was refused, and waits to be confirmed" if isinstance(error, NeedsConfirming) else "failed"
            raise_alarm(item.alarm_key, f'The {item._meta.verbose_name} "{item.name}" {trouble}. Its page says why.')
        else:
            row.update(succeeded_at=now, error="")
            clear_alarm(item.alarm_key)
        row.filter(due_at__lt=models.F("not_before")).update(due_at=models.F("not_before"))


@contextmanager
def opened(item: Fetched, *, max_bytes: int, seconds: float) -> Iterator[IO[bytes]]:
    """Opens the file at a path, or downloads the one at a URL."""
    if item.is_local:
        if not (os.path.isfile(item.address) and os.access(item.address, os.R_OK)):
            raise Unreadable("There is no readable file at this path on the worker's machine.")
        with open(item.address, "rb") as local:
            yield local
        return
    from scans.importers.downloads import download

    with tempfile.TemporaryFile() as file:
        download(item.address, item.header, file, max_bytes=max_bytes, seconds=seconds)
        file.seek(0)
        yield file
