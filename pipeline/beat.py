"""Beat's scheduler. It rests while the clock is wrong, starts afresh when that has been set back, and idles cheaply."""

import logging
import time
from typing import Any

from django.db import Error as DatabaseError
from django.db import connection
from django.utils import timezone
from django_celery_beat.models import PeriodicTask, PeriodicTasks
from django_celery_beat.schedulers import DatabaseScheduler

from core import bulk
from core.clock import clock_problem, is_ahead, watch_clock
from pipeline.periodic import registered_tasks

log = logging.getLogger(__name__)

_LOOK_FOR_EDITS_EVERY = 5  # seconds
_SAVE_EVERY = 20  # seconds; well under the minute after which beat counts as stopped


class ClockSetBack(Exception):
    """Beat must be started again, which repairs the stored times. It would wait until its own times come again."""


class Scheduler(DatabaseScheduler):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._ticked_at = timezone.now()
        self._may_have_clock_alarm = True
        self._look_for_edits_at = 0.0
        self._edited_at = PeriodicTasks.last_change()
        self._save_at = 0.0
        self._have_run: set[str] = set()
        self._conditions = {spec.task.name: spec.only_if for spec in registered_tasks()}
        super().__init__(*arguments, **options)

    def tick(self, *arguments: Any, **options: Any) -> Any:
        if self._may_have_clock_alarm or clock_problem():
            self._may_have_clock_alarm = bool(watch_clock())
        if self._may_have_clock_alarm:  # workers would drop its messages as expired, or trust its last runs
            return self.max_interval
        if is_ahead(self._ticked_at):
            raise ClockSetBack("the clock was set back")
        self._ticked_at = timezone.now()
        return super().tick(*arguments, **options)

    def schedule_changed(self) -> bool:
        """Looks for the admin's edits. The base class would do that on every tick, and over a new connection."""
        if time.monotonic() < self._look_for_edits_at:
            return False
        self._look_for_edits_at = time.monotonic() + _LOOK_FOR_EDITS_EVERY
        seen, self._edited_at = self._edited_at, PeriodicTasks.last_change()
        return bool(self._edited_at != seen)

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        """Sends a task that is due, unless it is known to have nothing to do."""
        if entry.name not in self._have_run:  # so that the admin sees at once that beat has started
            self._have_run.add(entry.name)
            self._save_at = 0
        has_work = self._conditions.get(entry.task)
        if has_work is None or has_work():
            super().apply_entry(entry, producer)

    def should_sync(self) -> bool:
        return time.monotonic() >= self._save_at

    def sync(self) -> None:
        """Saves the last runs in one statement. If beat is killed before that, a task runs once more than it had to."""
        self._save_at = time.monotonic() + _SAVE_EVERY
        tasks = [self._schedule[name].model for name in sorted(self._dirty) if name in self._schedule]
        if not tasks:
            return
        try:
            bulk.save(PeriodicTask, tasks, ["last_run_at", "total_run_count"])
        except DatabaseError as error:
            log.warning("beat's last runs are not saved: %s", " ".join(str(error).split()))
            connection.close()
        else:
            self._dirty.clear()
