"""Changing a class's maximum age. A shorter one holds at once; a longer one is announced first."""

from datetime import UTC, date, datetime, time

from django.db import transaction
from django.utils import timezone

from core.audit import audit
from core.locks import exclusively
from scans.limits import Change, Period, data_classes, limits_in_force, periods
from scans.models import Limit

LONGEST = 36500


class Refused(ValueError):
    """Its message is for the person who asked for the change. `field` is the input at fault."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def plan_change(data_class: str, days: int, starts_on: date | None = None) -> Change:
    """Checks a change without making it. Raises Refused."""
    if data_class not in data_classes():
        raise Refused("data_class", f"There is no data class {data_class!r}.")
    if not 1 <= days <= LONGEST:
        raise Refused("days", f"A limit is from 1 to {LONGEST:,} days.")
    now, current = timezone.now(), limits_in_force()[data_class]
    if days == current:
        raise Refused("days", "That is the limit already.")
    if days < current:
        if starts_on:
            raise Refused("starts_on", "A shorter limit applies at once, so leave this empty.")
        return Change(data_class, data_classes()[data_class].holds, current, days, now)
    if not starts_on or starts_on <= now.date():
        raise Refused("starts_on", "A longer limit is announced first, so it needs a start date after today.")
    # Midnight is also where a folder of WARC files ends, so none holds pages under both limits.
    return Change(data_class, data_classes()[data_class].holds, current, days, datetime.combine(starts_on, time(), UTC))


def periods_after(change: Change) -> dict[str, list[Period]]:
    """The class's limits as they would be right after the change, for a preview."""
    history = periods(timezone.now())[change.data_class]
    if not change.is_longer:
        history[-1:] = [Period(history[-1].days, change.starts_at), Period(change.days, None)]
    return {change.data_class: history}


def set_limit(data_class: str, days: int, actor: str, starts_on: date | None = None) -> Change:
    """It replaces any change of that class that was announced but has not started. Raises Refused."""
    with exclusively("limits"), transaction.atomic():
        change = plan_change(data_class, days, starts_on)
        withdraw_announcement(data_class, actor)
        Limit.objects.create(data_class=data_class, days=days, starts_at=change.starts_at, set_by=actor[:150])
        detail = (
            f"{data_class}: from {change.current_days} to {days} days, starting {change.starts_at:%Y-%m-%d %H:%M} UTC"
        )
        audit(actor, "limit announced" if change.is_longer else "limit shortened", detail)
    return change


@transaction.atomic
def withdraw_announcement(data_class: str, actor: str) -> bool:
    coming = list(Limit.objects.filter(data_class=data_class, starts_at__gt=timezone.now()))
    for limit in coming:
        audit(actor, "limit withdrawn", str(limit))
        limit.delete()
    return bool(coming)
