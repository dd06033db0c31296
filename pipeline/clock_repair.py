"""Repairs what was written before the clock was set back, and would be waited for until its time comes again.

It may also be that the clock is wrong now, so nothing that was collected is removed or given another date.
"""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from abuse.models import Disclosure, Fault, Feed, Notice, Registrar
from abuse.models.notices import Delivery
from core import clock
from scans.models import Domain, Import, Observation, SharedMeasurement, Source
from scans.models.imports import LONGEST_WAIT
from schedules import due_times
from schedules.models import Batch, Crawl, Job, Run, Worker
from schedules.operations.controls import request_replan

_LONGEST_WAIT = timedelta(days=1, hours=1)  # that a site can ask for, or that lies between two tries of a notice


def _update(rows: QuerySet[Any], **changes: Any) -> int:
    return rows.update(**changes) if rows.exists() else 0  # a read takes no lock


def repair_future_times() -> None:
    """Brings stored times back from the future, at start-up and when the clock has been set back.

    The gate repairs its own rows as it meets them.
    """
    if clock.clock_problem():  # what the other hosts have written only seems to be ahead
        return
    now, ahead = timezone.now(), clock.horizon()
    for rows in (Worker.objects.filter(seen_at__gt=ahead), SharedMeasurement.objects.filter(collected_at__gt=now)):
        if rows.exists():
            rows.delete()
    _repair_work_under_way(now, ahead)
    _repair_due_times(now, ahead)
    _repair_periodic_work(now, ahead)
    _repair_notices(now, ahead)
    clock.repair_requested.send(None)


def _repair_work_under_way(now: datetime, ahead: datetime) -> None:
    longest_lease = ahead + timedelta(seconds=settings.ZONEWATCH_LEASE)
    _update(Batch.objects.filter(lease_until__gt=longest_lease), lease_until=now, wake_at=now)
    _update(Crawl.objects.filter(finished_at=None, lease_until__gt=longest_lease), lease_until=now)
    # A probe's saved state holds such times too, so it starts that stage again.
    asleep = Q(wake_at__gt=ahead + _LONGEST_WAIT)
    begun_ahead = Q(wake_at__gt=ahead) & (Q(started_at=None) | Q(started_at__gt=ahead))
    open_runs = Run.objects.filter(finished_at=None)
    for place in (Q(run__in=open_runs, batch=None, judged=False), Q(batch__in=Batch.objects.all())):
        _update(Job.objects.filter(asleep | begun_ahead, place), wake_at=now, state=None)
    crawls = Crawl.objects.filter(asleep | Q(robots_since__gt=ahead), finished_at=None)
    _update(crawls, wake_at=now, robots_since=now, journal=None)


def _repair_due_times(now: datetime, ahead: datetime) -> None:
    scans = Observation.objects.filter(data_class="web", kind=Observation.LABELS, collected_at__gt=ahead)
    if scans.exists():
        misdated = Domain.objects.filter(pk__in=scans.values("domain"), profile__scanned_at__gt=ahead)
        due_times.reschedule(list(misdated.filter(due_at__gt=now).values_list("pk", flat=True)))
    # These set due times without leaving a scan. Each is repaired once, and so asks for one pass over the zone.
    imports = _update(Import.objects.filter(updated_at__gt=ahead), updated_at=now)
    runs = _update(Run.objects.filter(fed_at__gt=ahead), fed_at=now)
    if imports or runs:
        request_replan()


def _repair_periodic_work(now: datetime, ahead: datetime) -> None:
    # Beat counts from the last change where there is no last run.
    tasks = PeriodicTask.objects.filter(Q(last_run_at__gt=ahead) | Q(date_changed__gt=ahead))
    _update(tasks, last_run_at=None, date_changed=now)
    for model in (Source, Feed):
        _update(model.objects.filter(succeeded_at__gt=ahead), succeeded_at=now, due_at=now, not_before=None)
        _update(model.objects.filter(not_before__gt=ahead + LONGEST_WAIT), not_before=None)
        for item in model.objects.all():
            if item.due_at > max(ahead + 2 * item.interval, item.not_before or ahead):
                model.objects.filter(pk=item.pk).update(due_at=now)


def _repair_notices(now: datetime, ahead: datetime) -> None:
    for model in (Notice, Disclosure):
        unsent = model.objects.filter(state__in=(Delivery.QUEUED, Delivery.SENDING))
        _update(unsent.filter(queued_at__gt=ahead), queued_at=now, attempt_at=now)
        _update(unsent.filter(attempt_at__gt=ahead + _LONGEST_WAIT), attempt_at=now)
    _update(Registrar.objects.filter(last_digest_at__gt=ahead), last_digest_at=now)
    _update(Fault.objects.filter(ended_at=None, mended_at__gt=ahead), mended_at=now)
