"""Merges small batches that have only the slow rest of a stage to do, since a round costs much the same at any size."""

from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from pipeline.stage_jobs import StageJob
from scans.scan_types import scan_types
from schedules.models import Batch, Job, Run

_CANDIDATES = 20  # batches that one round looks at
_NEARLY = 2  # seconds; a batch that is due so little later counts as due with this one


def absorb_smaller_batches(batch: Batch, jobs: Sequence[StageJob], wait: float) -> None:
    """Moves into a batch that rests for `wait` seconds the jobs of smaller ones, whose messages then die out.

    A moved job waits for this batch's next round. That seldom happens to it, since its batch at least doubles each
    time. Jobs that have yet to give a first result are never held up, and those that crashed stay apart.
    """
    room = settings.ZONEWATCH_BATCH_SIZE - len(jobs)
    if room <= 0 or batch.run.kind == Run.Kind.URGENT or scan_types()[batch.stage].follows:
        return
    if any(job.crashes or batch.stage not in job.done for job in jobs):
        return
    resting = Batch.objects.filter(run=batch.run_id, stage=batch.stage, busy=0, parked=False)
    due = resting.filter(wake_at__lte=timezone.now() + timedelta(seconds=wait + _NEARLY)).exclude(pk=batch.pk)
    chosen = []
    for batch_id, size in _sizes(list(due.order_by("-pk").values_list("pk", flat=True)[:_CANDIDATES])):
        if size <= min(len(jobs), room):
            chosen.append(batch_id)
            room -= size
    if chosen:
        _move_jobs(resting, chosen, batch)


def _sizes(batch_ids: list[int]) -> list[tuple[int, int]]:
    """Gives the id and size of each of these batches whose jobs have all been judged, and have not crashed."""
    if not batch_ids:
        return []
    by_batch = Job.objects.filter(batch__in=batch_ids).values("batch")
    counted = by_batch.annotate(size=Count("pk"), unfit=Count("pk", filter=Q(previous="") | Q(crashes__gt=0)))
    return list(counted.filter(unfit=0).values_list("batch", "size"))


@transaction.atomic
def _move_jobs(resting: QuerySet[Batch], sources: list[int], target: Batch) -> None:
    """Leaves alone any batch that a task, a cancel or another merge has taken meanwhile."""
    free = resting.filter(pk__in=[target.pk, *sources]).select_for_update(skip_locked=True)
    locked = set(free.values_list("pk", flat=True))
    if target.pk not in locked:
        return
    locked.remove(target.pk)
    jobs = Job.objects.filter(batch__in=locked)
    list(jobs.select_for_update().order_by("pk").values_list("pk"))  # in the order in which others lock them
    jobs.update(batch=target)
    Batch.objects.filter(pk__in=locked).delete()
