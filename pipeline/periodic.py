"""Keeps beat's table in line with the periodic tasks, and runs them for `tick`."""

import logging
from datetime import timedelta

from celery import current_app
from django.db import transaction
from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from core.periodic import REGISTERED, PeriodicTaskSpec
from pipeline.clock_repair import repair_future_times

log = logging.getLogger(__name__)

DISPATCH = "zonewatch.dispatch"


def registered_tasks() -> list[PeriodicTaskSpec]:
    current_app.loader.import_default_modules()
    return REGISTERED


def install_periodic_tasks() -> None:
    """Adds beat's missing entries. One that exists is left as the admin has edited it."""
    known = set(PeriodicTask.objects.values_list("task", flat=True))
    for spec in registered_tasks():
        if spec.task.name not in known:
            seconds = int(spec.every.total_seconds())
            period, unit = ("minutes", 60) if seconds % 60 == 0 else ("seconds", 1)
            every = {"every": seconds // unit, "period": period}
            with transaction.atomic():
                interval = IntervalSchedule.objects.filter(**every).first() or IntervalSchedule.objects.create(**every)
                # A copy that no worker took in time is dropped: the next one does the same.
                entry = {"task": spec.task.name, "interval": interval, "expire_seconds": max(seconds, 120)}
                PeriodicTask.objects.get_or_create(name=spec.title, defaults=entry)


def run_at_start_up() -> None:
    repair_future_times()
    for spec in registered_tasks():
        if spec.first:
            _run(spec)


def run_due(after_scans: bool) -> None:
    """Runs the periodic tasks that are due, all but dispatch, which the caller does itself."""
    wanted = (spec for spec in registered_tasks() if not spec.first and spec.after_scans == after_scans)
    by_task = {spec.task.name: spec for spec in wanted if spec.task.name != DISPATCH}
    entries = PeriodicTask.objects.filter(task__in=by_task, enabled=True)
    # In the order of their registration, so that one can count on what an earlier one has done.
    for entry in sorted(entries, key=lambda entry: list(by_task).index(entry.task)):
        # Cron's own timing wavers, and must not make a daily periodic task skip a day.
        last = entry.last_run_at and entry.last_run_at - timedelta(minutes=5)
        if last is None or entry.schedule.is_due(last).is_due:
            PeriodicTask.objects.filter(pk=entry.pk).update(last_run_at=timezone.now())
            _run(by_task[entry.task])


def _run(spec: PeriodicTaskSpec) -> None:
    try:
        spec.task()
    except Exception:
        log.exception("%s failed", spec.title)
