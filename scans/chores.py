"""Periodic work. Beat runs each chore on its interval, and `tick` runs those that are due."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Chore:
    title: str
    task: Any  # a Celery task without arguments, which is safe to run twice at once
    every: timedelta
    first: bool


CHORES: list[Chore] = []


def chore(title: str, *, every: timedelta, first: bool = False) -> Callable[[T], T]:
    """Put it above `@shared_task` in an app's tasks. A `first` chore also runs at start-up, before any scan."""

    def register(task: T) -> T:
        CHORES.append(Chore(title, task, every, first))
        return task

    return register
