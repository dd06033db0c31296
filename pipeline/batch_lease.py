"""A task's lease on a batch."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from pipeline import shutdown
from pipeline.leases import Lease, LeaseNotHeld, lease_end
from scans.scan_types import scan_types, stages, types_of_stage
from schedules.models import Batch, GroupResult, Job, Run
from schedules.operations import controls

CLASSIFY = "classify"  # the stage after the probes
_CHECK_EVERY = 2  # seconds between a running probe's looks at the pauses


def path_from(stage: str = "") -> list[str]:
    """Lists the stages that a batch goes through from this one, or from the start. A follow-up has its own path."""
    if stage in scan_types() and scan_types()[stage].follows:
        return [stage, CLASSIFY]
    usual = [*(each.name for each in stages() if not each.follows), CLASSIFY]
    return usual[usual.index(stage) :] if stage else usual


def dissolve(batch_id: int, crashed: bool = False) -> None:
    """Ends a batch. Its jobs keep their progress, and wait for a later batch."""
    jobs = Job.objects.filter(batch_id=batch_id)
    with transaction.atomic():
        GroupResult.objects.filter(job__in=jobs).delete()
        if crashed:  # spread out, so that whichever job is to blame does not take the same neighbours down again
            pause = random.uniform(0, min(6, settings.ZONEWATCH_LEASE / 20))
            wake_at = timezone.now() + timedelta(seconds=pause)
            jobs.update(batch=None, crashes=F("crashes") + 1, wake_at=wake_at)
        else:
            jobs.update(batch=None)
        Batch.objects.filter(pk=batch_id).delete()


class BatchLease(Lease):
    """One task at a time may probe a batch. The classifier groups share the lease, so `busy` is a count."""

    ON_RELEASE = {"busy": F("busy") - 1}

    def __init__(self, batch_id: int, token: str, stage: str, round_number: int | None = None) -> None:
        held = Batch.objects.filter(pk=batch_id, token=token, stage=stage, parked=False)
        offered = held if stage == CLASSIFY else held.filter(busy=0)
        if round_number is not None:
            offered = offered.filter(round=round_number)
        super().__init__(offered, held, busy=F("busy") + 1, host=settings.ZONEWATCH_HOST_NAME)
        if not (batch := held.select_related("run").first()):
            raise LeaseNotHeld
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

    def keep_alive(self) -> None:
        """Renews the lease now and then. It is cheap enough to call for every domain."""
        if time.monotonic() - self._renewed_at > settings.ZONEWATCH_LEASE / 5:
            self._renewed_at = time.monotonic()
            self._go_on &= self.renew()

    def checkpoint(self) -> bool:
        """Keeps the lease alive, and gives False once the probe should start nothing new."""
        self.keep_alive()
        if self._go_on and time.monotonic() - self._checked_at > _CHECK_EVERY:
            self._checked_at = time.monotonic()
            newly_paused = (controls.paused_scopes() - self._paused) & types_of_stage(self.batch.stage)
            self._go_on = not newly_paused and self.may_probe() and self._row.exists()
        return self._go_on and not shutdown.stopping.is_set()

    @contextmanager
    def writing(self) -> Iterator[set[int]]:
        """Opens a transaction under the lease, and gives the ids of the jobs that have not been erased meanwhile."""
        with self.transaction():
            yield set(self.jobs.select_for_update().order_by("pk").values_list("pk", flat=True))

    def pass_on(self, wait: float = 0, **changes: Any) -> None:
        """Releases the batch to the next task, which starts after `wait` seconds."""
        wake_at = timezone.now() + timedelta(seconds=wait)
        self.release(lease_end(wake_at), wake_at=wake_at, **changes)

    def park(self) -> None:
        """Keeps the batch on this host until its outage is over."""
        self.pass_on(parked=True)

    def give_up(self, crashed: bool = False) -> None:
        with self.writing():
            dissolve(self.batch.pk, crashed)


@contextmanager
def leased(batch_id: int, token: str, stage: str, round_number: int | None = None) -> Iterator[BatchLease]:
    """Takes a batch's lease. A fault of our own counts against its jobs at once, as a worker's death would later."""
    lease = BatchLease(batch_id, token, stage, round_number)
    try:
        yield lease
    except LeaseNotHeld:
        raise
    except Exception:
        lease.give_up(crashed=True)
        raise
