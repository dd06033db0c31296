"""Beat's scheduler, which rests while the clock is wrong and starts afresh when it has been set back."""

from typing import Any

from django.utils import timezone
from django_celery_beat.schedulers import DatabaseScheduler

from core.clock import is_ahead, watch_clock


class ClockSetBack(Exception):
    """Beat must be started again, which repairs the stored times. It would wait until its own times come again."""


class Scheduler(DatabaseScheduler):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self._ticked_at = timezone.now()
        super().__init__(*arguments, **options)

    def tick(self, *arguments: Any, **options: Any) -> Any:
        if watch_clock():  # workers would drop its messages as expired, or take its last runs for the truth
            return self.max_interval
        if is_ahead(self._ticked_at):
            raise ClockSetBack("the clock was set back")
        self._ticked_at = timezone.now()
        return super().tick(*arguments, **options)
