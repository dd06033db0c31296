"""Keeps beat's table in line with the chores, and runs them for `tick`."""

import logging
from datetime import timedelta

from celery import current_app
from django.db import transaction
from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from scans.chores import CHORES, Chore
from schedules.clock import mend_future_times

log = logging.getLogger(__name__)

DISPATCH = "zonewatch.dispatch"


def chores() -> list[Chore]:
    current_app.loader.import_default_modules()
    return CHORES


def install_chores() -> None:
    """An entry that exists is left as the admin has edited it."""
    known = set(PeriodicTask.objects.values_list("task", flat=True))
    for chore in chores():
        if chore.task.name not in known:
            seconds = int(chore.every.total_seconds())
            period, unit = ("minutes", 60) if seconds % 60 == 0 else ("seconds", 1)
            every = {"every": seconds // unit, "period": period}
            with transaction.atomic():
                interval = IntervalSchedule.objects.filter(**every).first() or IntervalSchedule.objects.create(**every)
                # A copy that no worker took in time is dropped: the next one does the same.
                entry = {"task": chore.task.name, "interval": interval, "expire_seconds": max(seconds, 120)}
                PeriodicTask.objects.get_or_create(name=chore.title, defaults=entry)


def run_first_chores() -> None:
    mend_future_times()
    for chore in chores():
        if chore.first:
            _run(chore)


def run_due_chores(after_scans: bool) -> None:
    """All but dispatch, which the caller does itself."""
    wanted = (chore for chore in chores() if not chore.first and chore.after_scans == after_scans)
    by_task = {chore.task.name: chore for chore in wanted if chore.task.name != DISPATCH}
    for entry in list(PeriodicTask.objects.filter(task__in=by_task, enabled=True)):
        # Cron's own timing wavers, and must not make a daily chore skip a day.
        last = entry.last_run_at and entry.last_run_at - timedelta(minutes=5)
        if last is None or entry.schedule.is_due(last).is_due:
            PeriodicTask.objects.filter(pk=entry.pk).update(last_run_at=timezone.now())
            _run(by_task[entry.task])


def _run(chore: Chore) -> None:
    try:
        chore.task()
    except Exception:
        log.exception("%s failed", chore.title)
