"""Data classes, and the moment before which each one's data has expired."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone

from scans.models import Limit
from scans.scan_types import DataClass, scan_types


@dataclass(frozen=True, slots=True)
class Period:
    days: int
    ends_at: datetime | None  # when the next limit took over


def data_classes() -> dict[str, DataClass]:
    return {each.data_class.name: each.data_class for each in scan_types().values()}


def periods(now: datetime) -> dict[str, list[Period]]:
    """Lists the limits that each class has had up to `now`; the last is in force."""
    found = {name: [Period(each.days, None)] for name, each in data_classes().items()}
    for limit in Limit.objects.filter(starts_at__lte=now, data_class__in=found).order_by("starts_at", "id"):
        history = found[limit.data_class]
        history[-1:] = [Period(history[-1].days, limit.starts_at), Period(limit.days, None)]
    return found


def cutoff(history: list[Period], now: datetime) -> datetime:
    """Gives the time before which data has expired under these limits.

    A limit binds everything that was collected before it ended, so a longer one spares only later data.
    """
    return max(min(now - timedelta(days=period.days), period.ends_at or now) for period in history)


def cutoffs(now: datetime | None = None) -> dict[str, datetime]:
    """Gives each class's cutoff. What was collected before its cutoff must be neither served nor stored."""
    now = now or timezone.now()
    return {name: cutoff(history, now) for name, history in periods(now).items()}


@dataclass(frozen=True, slots=True)
class LimitChange:
    data_class: str
    holds: str
    current_days: int
    days: int
    starts_at: datetime

    @property
    def is_longer(self) -> bool:
        return self.days > self.current_days


def limits_in_force() -> dict[str, int]:
    """Gives each class's present limit, in days."""
    return {name: history[-1].days for name, history in periods(timezone.now()).items()}


def announced_changes() -> list[LimitChange]:
    """Lists the longer limits that have not started, soonest first. Each covers only data collected from its start."""
    classes = data_classes()
    current = limits_in_force()
    coming = Limit.objects.filter(starts_at__gt=timezone.now(), data_class__in=classes).order_by("starts_at", "id")
    return [
        LimitChange(
            each.data_class, classes[each.data_class].holds, current[each.data_class], each.days, each.starts_at
        )
        for each in coming
    ]
