"""Gives one task at a time the right to work on a batch or a crawl.

A message names a row and its token. The task takes the lease by updating that row, renews it while it works, and
releases it at the end. A lease that runs out while the row is busy shows that a worker died. One that runs out while
the row is idle shows that a message was lost.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from core import bulk

MAX_CRASHES = 5  # work that has been in this many deaths is recorded as failed
MAX_COUNTDOWN = 60  # seconds that a message may wait, so that a lost one is soon noticed


class LeaseNotHeld(Exception):
    """The task does not hold the lease: its message is out of date, or the lease has passed to another task."""


def lease_end(start: datetime | None = None) -> datetime:
    return (start or timezone.now()) + timedelta(seconds=settings.ZONEWATCH_LEASE)


class Lease:
    ON_RELEASE: Mapping[str, Any]  # the changes that mark the row as no longer busy

    def __init__(self, offered: QuerySet[Any], held: QuerySet[Any], **changes: Any) -> None:
        """Takes the lease on the row in `offered`. `held` finds that row for as long as the lease is ours."""
        if not offered.update(lease_until=lease_end(), **changes):
            raise LeaseNotHeld
        self._row = held

    def renew(self, **conditions: Any) -> bool:
        """Extends the lease. Gives False if it is lost, or the row no longer meets the conditions."""
        return bool(self._row.filter(**conditions).update(lease_until=lease_end()))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Opens a transaction throughout which the lease is ours. Raises LeaseNotHeld."""
        with bulk.atomic():
            if not self._row.select_for_update().values_list("pk"):
                raise LeaseNotHeld
            yield

    def release(self, lease_until: datetime, **changes: Any) -> None:
        """Ends this task's work. The work is sent again if no task has taken it up by `lease_until`."""
        self._row.update(lease_until=lease_until, **self.ON_RELEASE, **changes)
