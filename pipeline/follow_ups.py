"""What follows from new labels: cases, the map and the counts. A fault in one of them undoes nothing else."""

import logging
from collections.abc import Callable, Sequence
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from classification.judged import Judged
from core.alarms import clear_alarm, raise_alarm
from core.models import Alarm

log = logging.getLogger(__name__)

_ALARM_LASTS = timedelta(days=1)  # the next batch may succeed within seconds, but it holds other domains

Step = Callable[[Sequence[Judged]], None]


def _succeeds(name: str, step: Step, judged: Sequence[Judged]) -> bool:
    try:
        with transaction.atomic():
            step(judged)
    except Exception:
        if transaction.get_rollback():  # the savepoint could not be restored, so the database is gone
            raise
        log.exception("updating the %s failed", name)
        return False
    return True


def run_isolated(name: str, step: Step, judged: Sequence[Judged]) -> None:
    """Runs a step under a savepoint. If it fails, it is run for each scan alone, so that one scan costs only itself."""
    if not judged:
        return
    failed = 0
    if not _succeeds(name, step, judged):
        failed = sum(not _succeeds(name, step, [each]) for each in judged)
    key = f"updating the {name}"
    if failed:
        message = f"The {name} could not be updated for {failed:,} of a batch's scans. The log has the cause."
        raise_alarm(key, f"{message} Their labels are stored, and their next scans try again.")
    elif Alarm.objects.filter(key=key, cleared_at=None, raised_at__lt=timezone.now() - _ALARM_LASTS).exists():
        clear_alarm(key)
