"""Periodic work. Beat runs each periodic task on its interval, and `tick` runs those that are due."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class PeriodicTaskSpec:
    title: str
    task: Any  # a Celery task without arguments, which is safe to run twice at once
    every: timedelta
    first: bool
    after_scans: bool
    only_if: Callable[[], bool] | None = None


REGISTERED: list[PeriodicTaskSpec] = []


def periodic_task(
    title: str,
    *,
    every: timedelta,
    first: bool = False,
    after_scans: bool = False,
    only_if: Callable[[], bool] | None = None,
) -> Callable[[T], T]:
    """Registers a Celery task to run on an interval. Put it above `@shared_task` in an app's tasks.

    With `first`, it also runs at start-up, before any scan. `tick` runs it before the scans, unless it works on
    their results and says `after_scans`. Beat sends it only when `only_if`, a quick look, finds that it may have work.
    """

    def register(task: T) -> T:
        REGISTERED.append(PeriodicTaskSpec(title, task, every, first, after_scans, only_if))
        return task

    return register
