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
    """The limits that each class has had up to `now`; the last is in force."""
    found = {name: [Period(each.days, None)] for name, each in data_classes().items()}
    for limit in Limit.objects.filter(starts_at__lte=now, data_class__in=found).order_by("starts_at", "id"):
        history = found[limit.data_class]
        history[-1:] = [Period(history[-1].days, limit.starts_at), Period(limit.days, None)]
    return found


def cutoff(history: list[Period], now: datetime) -> datetime:
    """A limit binds everything that was collected before it ended, so a longer one spares only later data."""
    return max(min(now - timedelta(days=period.days), period.ends_at or now) for period in history)


def cutoffs(now: datetime | None = None) -> dict[str, datetime]:
    """By class. What was collected before its cutoff must be neither served nor stored."""
    now = now or timezone.now()
    return {name: cutoff(history, now) for name, history in periods(now).items()}
