"""Ends a cancelled run: what it had measured gets its labels, and the rest is dropped."""

import uuid
from contextlib import suppress

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from classification.scan_inputs import GROUPS
from pipeline.batch_lease import CLASSIFY, dissolve
from pipeline.classify import classify_group
from pipeline.finalise import finalise_batch
from pipeline.leases import LeaseNotHeld, lease_end
from schedules import due_times
from schedules.models import Batch, Job, Run
from schedules.runs import if_empty

_SLICES = 4  # that one call takes, so that a large run does not hold up the dispatcher
_UNSTARTED_SLICE = 5000


@transaction.atomic
def _drop(run: Run, job_ids: list[int]) -> None:
    jobs = Job.objects.filter(pk__in=job_ids)
    domain_ids = list(jobs.values_list("domain_id", flat=True))
    jobs.only("pk").delete()
    if run.day:  # the dispatcher had counted on these scans
        due_times.reschedule(domain_ids)


def wind_up(run: Run) -> bool:
    """Judges a part of what a cancelled run had measured, on this thread. Gives True once nothing is left."""
    jobs = Job.objects.filter(run=run, judged=False)
    with transaction.atomic():
        idle = Batch.objects.filter(Q(busy=0) | Q(lease_until__lte=timezone.now()), run=run)
        for batch in idle.select_for_update():
            dissolve(batch.pk, crashed=batch.busy > 0)
    loose = jobs.filter(batch=None).values_list("pk", flat=True)
    for _ in range(_SLICES):
        if unstarted := list(loose.filter(done="")[:_UNSTARTED_SLICE]):
            _drop(run, unstarted)
            continue
        if not (measured := list(loose[: settings.ZONEWATCH_BATCH_SIZE])):
            break
        lease = {"token": uuid.uuid4().hex, "wake_at": timezone.now(), "lease_until": lease_end()}
        batch = Batch.objects.create(run=run, stage=CLASSIFY, **lease)
        jobs.filter(pk__in=measured, batch=None).update(batch=batch)
        with suppress(LeaseNotHeld):
            for group in GROUPS:
                classify_group(batch.pk, batch.token, group)
            finalise_batch(batch.pk, batch.token)
    with if_empty(run) as empty:
        if empty:
            Run.objects.filter(pk=run.pk, finished_at=None).update(finished_at=timezone.now())
    return empty
