"""Mends what was written before the clock was set back, and would be waited for until its time comes again."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from scans.models import SharedMeasurement
from schedules.models import Batch, Crawl, Job, Run, Worker

_LEEWAY = timedelta(hours=1)
_LONGEST_WAIT = timedelta(days=1)  # that a site can ask for


def _update(rows: QuerySet[Any], **changes: Any) -> None:
    if rows.exists():  # a read takes no lock
        rows.update(**changes)


def mend_future_times() -> None:
    """Call it at start-up. The gate mends its own rows as it meets them."""
    now = timezone.now()
    ahead = now + _LEEWAY
    for rows in (Worker.objects.filter(seen_at__gt=ahead), SharedMeasurement.objects.filter(collected_at__gt=ahead)):
        if rows.exists():
            rows.delete()
    longest_lease = ahead + timedelta(seconds=settings.ZONEWATCH_LEASE)
    _update(Batch.objects.filter(lease_until__gt=longest_lease), lease_until=now, wake_at=now)
    _update(Crawl.objects.filter(finished_at=None, lease_until__gt=longest_lease), lease_until=now)
    # A probe's saved state holds such times too, so it starts that stage again.
    asleep = Q(wake_at__gt=ahead + _LONGEST_WAIT)
    open_runs = Run.objects.filter(finished_at=None)
    for place in (Q(run__in=open_runs, batch=None, judged=False), Q(batch__in=Batch.objects.all())):
        _update(Job.objects.filter(asleep, place), wake_at=now, state=None)
    _update(Crawl.objects.filter(asleep, finished_at=None), wake_at=now, robots_since=now, journal=None)
    # Beat counts from the last change where there is no last run.
    chores = PeriodicTask.objects.filter(Q(last_run_at__gt=ahead) | Q(date_changed__gt=ahead))
    _update(chores, last_run_at=None, date_changed=now)
