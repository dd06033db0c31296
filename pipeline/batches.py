"""Forms batches from a run's waiting jobs, and takes back those whose lease has run out."""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from core import bulk
from pipeline.batch_lease import CLASSIFY, dissolve, path_from
from pipeline.leases import lease_end
from scans.scan_types import stages
from schedules.models import Batch, Host, Job, Run

# A job that workers keep dying with is tried in ever smaller batches.
_SIZE_AFTER_CRASHES = {2: 14, 3: 1}
_FOLLOW_UP_SIZE = 20  # a rendered page takes seconds
_ACTIVE_PER_SLOT = 2
_IN_FLIGHT_PER_SLOT = 60  # most of them are waiting out a site's delay


def waiting(run: Run, follow_up: str = "") -> QuerySet[Job]:
    return Job.objects.filter(run=run, batch=None, judged=False, follow_up=follow_up, wake_at__lte=timezone.now())


def room(run: Run, slots: int, follow_up: str = "") -> int:
    """Says how many more batches would keep the workers busy without filling the queues.

    As many may be in line as are waiting out a delay. That keeps the line about one delay long, and starts a run's last
    scans while there is still other work to do during their waits. A follow-up's batches have a line of their own.
    """
    now = timezone.now()
    in_line = Q(stage=follow_up) if follow_up else ~Q(stage__in=[each.name for each in stages() if each.follows])
    counts = Batch.objects.filter(in_line, run=run).aggregate(
        in_flight=Count("pk"),
        active=Count("pk", filter=Q(Q(busy__gt=0) | Q(wake_at__lte=now), parked=False)),
        resting=Count("pk", filter=Q(busy=0, wake_at__gt=now, parked=False)),
    )
    usual = slots * _ACTIVE_PER_SLOT
    room_in_line = max(usual, counts["resting"]) - counts["active"]
    room_in_flight = slots * _IN_FLIGHT_PER_SLOT - counts["in_flight"]
    return int(max(0, min(usual, room_in_line, room_in_flight)))


def _size(crashes: int, follow_up: str) -> int:
    size: int = settings.ZONEWATCH_BATCH_SIZE
    if follow_up:
        size = min(size, _FOLLOW_UP_SIZE)
    return min([size, *(small for least, small in _SIZE_AFTER_CRASHES.items() if crashes >= least)])


def form(run: Run, count: int, follow_up: str = "") -> list[Batch]:
    """Makes about `count` batches. The caller sends them; if it dies first, their leases run out."""
    if not count or not waiting(run, follow_up).exists():
        return []
    by_size = defaultdict(list)
    with transaction.atomic():
        # The latest to wake come first, so that stragglers go before scans that have not begun.
        chosen = waiting(run, follow_up).select_for_update(skip_locked=True).order_by("-wake_at")
        for job in chosen.values_list("pk", "todo", "crashes", named=True)[: count * _size(0, follow_up)]:
            by_size[_size(job.crashes, follow_up)].append(job)
        return [_batch(run, chunk, follow_up) for size, jobs in by_size.items() for chunk in bulk.chunks(jobs, size)]


def _batch(run: Run, jobs: list[Any], follow_up: str) -> Batch:
    stage = follow_up or (path_from()[0] if any(job.todo for job in jobs) else CLASSIFY)
    now = timezone.now()
    batch = Batch.objects.create(run=run, token=uuid.uuid4().hex, stage=stage, wake_at=now, lease_until=lease_end())
    Job.objects.filter(pk__in=[job.pk for job in jobs]).update(batch=batch)
    return batch


def recover(runs: Iterable[Run]) -> list[Batch]:
    """Gives the batches whose message was lost, to be sent again. One whose worker died is dissolved."""
    # A task that is killed after parking its batch leaves no outage on record whose end would release it.
    parking_hosts = Host.objects.filter(~Q(trouble="") | Q(state__in=(Host.State.PAUSED, Host.State.BLOCKED)))
    kept = Q(parked=True, host__in=parking_hosts.values("name"))
    expired = Batch.objects.filter(~kept, run__in=runs, lease_until__lte=timezone.now())
    if not expired.exists():
        return []
    with transaction.atomic():
        found = list(expired.select_for_update(skip_locked=True, of=["self"]).select_related("run"))
        for batch in found:
            if batch.busy:
                dissolve(batch.pk, crashed=True)
        # The token stays: the message may only be stuck in a long queue, and whichever copy comes first does the work.
        lost = [batch for batch in found if not batch.busy]
        Batch.objects.filter(pk__in=[batch.pk for batch in lost]).update(parked=False, lease_until=lease_end())
    return lost


def expire_idle_leases() -> None:
    """Has idle batches sent again, when an embedded process ends and takes its messages with it."""
    Batch.objects.exclude(run__kind=Run.Kind.HAND).filter(busy=0, parked=False).update(lease_until=timezone.now())


def expire_unattended_leases() -> None:
    """Has all batches taken up again, when an embedded process starts and the last one's messages are gone."""
    Batch.objects.exclude(run__kind=Run.Kind.HAND).update(lease_until=timezone.now())
