"""A task's hold on a batch. A message whose token or stage is out of date finds nothing to hold."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from pipeline import shutdown
from scans.scan_types import types_of_stage
from schedules.models import Batch, GroupResult, Job, Run
from schedules.operations import controls

CLASSIFY = "classify"  # the stage after the probes
_CHECK_EVERY = 2  # seconds between a running probe's looks at the pauses


class Stale(Exception):
    """The batch is not this task's to work on, or no longer."""


def lease_end(start: datetime | None = None) -> datetime:
    return (start or timezone.now()) + timedelta(seconds=settings.ZONEWATCH_LEASE)


def dissolve(batch_id: int, crashed: bool = False) -> None:
    """Its jobs keep their progress, and wait for a later batch."""
    jobs = Job.objects.filter(batch_id=batch_id)
    with transaction.atomic():
        GroupResult.objects.filter(job__in=jobs).delete()
        if crashed:  # spread out, so that whichever job is to blame does not take the same neighbours down again
            wake_at = timezone.now() + timedelta(seconds=random.uniform(0, min(6, settings.ZONEWATCH_LEASE / 20)))
            jobs.update(batch=None, crashes=F("crashes") + 1, wake_at=wake_at)
        else:
            jobs.update(batch=None)
        Batch.objects.filter(pk=batch_id).delete()


class Lease:
    def __init__(self, batch_id: int, token: str, stage: str, round_number: int | None = None) -> None:
        """Raises Stale. One task at a time may probe; classifying twice does no harm."""
        self._row: QuerySet[Batch] = Batch.objects.filter(pk=batch_id, token=token, stage=stage, parked=False)
        free = self._row if stage == CLASSIFY else self._row.filter(busy=0)
        if round_number is not None:
            free = free.filter(round=round_number)
        taken = free.update(busy=F("busy") + 1, host=settings.ZONEWATCH_HOST_NAME, lease_until=lease_end())
        if not taken or not (batch := self._row.select_related("run").first()):
            raise Stale
        self.batch = batch
        self._checked_at = self._renewed_at = time.monotonic()
        self._paused = controls.paused_scopes()
        self._go_on = True

    @property
    def jobs(self) -> QuerySet[Job]:
        return Job.objects.filter(batch_id=self.batch.pk)

    def may_probe(self) -> bool:
        run = Run.objects.filter(pk=self.batch.run_id, state=Run.State.RUNNING).first()
        if shutdown.stopping.is_set() or not run or controls.everything_paused():
            return False
        return not controls.unavailable_reason(controls.this_host(), controls.manual_host(run))

    def renew(self) -> None:
        """Cheap enough to call for every domain."""
        if time.monotonic() - self._renewed_at > settings.ZONEWATCH_LEASE / 5:
            self._renewed_at = time.monotonic()
            self._go_on &= bool(self._row.update(lease_until=lease_end()))

    def checkpoint(self) -> bool:
        """False once the probe should start nothing new."""
        self.renew()
        if self._go_on and time.monotonic() - self._checked_at > _CHECK_EVERY:
            self._checked_at = time.monotonic()
            newly_paused = (controls.paused_scopes() - self._paused) & types_of_stage(self.batch.stage)
            self._go_on = not newly_paused and self.may_probe() and self._row.exists()
        return self._go_on and not shutdown.stopping.is_set()

    @contextmanager
    def writing(self) -> Iterator[set[int]]:
        """A transaction in which the batch is still ours. Gives the ids of the jobs that have not been erased."""
        with transaction.atomic():
            if not self._row.select_for_update().values_list("pk"):
                raise Stale
            yield set(self.jobs.select_for_update().order_by("pk").values_list("pk", flat=True))

    def end(self, wait: float = 0, **changes: Any) -> None:
        wake_at = timezone.now() + timedelta(seconds=wait)
        self._row.update(busy=F("busy") - 1, wake_at=wake_at, lease_until=lease_end(wake_at), **changes)

    def park(self) -> None:
        self.end(parked=True)

    def give_up(self, crashed: bool = False) -> None:
        with self.writing():
            dissolve(self.batch.pk, crashed)


@contextmanager
def leased(batch_id: int, token: str, stage: str, round_number: int | None = None) -> Iterator[Lease]:
    """A fault of our own counts against the batch's jobs at once, as a dead worker does when its lease runs out."""
    lease = Lease(batch_id, token, stage, round_number)
    try:
        yield lease
    except Stale:
        raise
    except Exception:
        lease.give_up(crashed=True)
        raise
