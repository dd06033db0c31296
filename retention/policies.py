"""Changing a class's maximum age. A shorter one holds at once; a longer one is announced first."""

from datetime import UTC, date, datetime, time

from django.db import transaction
from django.utils import timezone

from core.audit import audit
from core.locks import exclusively
from scans.limits import LimitChange, Period, data_classes, limits_in_force, periods
from scans.models import Limit

LONGEST = 36500


class InvalidLimit(ValueError):
    """A change of a limit is not allowed. The message is for the user, and `field` is the input at fault."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


def plan_change(data_class: str, days: int, starts_on: date | None = None) -> LimitChange:
    """Checks a change without making it. Raises InvalidLimit."""
    if data_class not in data_classes():
        raise InvalidLimit("data_class", f"There is no data class {data_class!r}.")
    if not 1 <= days <= LONGEST:
        raise InvalidLimit("days", f"A limit is from 1 to {LONGEST:,} days.")
    now = timezone.now()
    current = limits_in_force()[data_class]
    holds = data_classes()[data_class].holds
    if days == current:
        raise InvalidLimit("days", "That is the limit already.")
    if days < current:
        if starts_on:
            raise InvalidLimit("starts_on", "A shorter limit applies at once, so leave this empty.")
        return LimitChange(data_class, holds, current, days, now)
    if not starts_on or starts_on <= now.date():
        raise InvalidLimit("starts_on", "A longer limit is announced first, so it needs a start date after today.")
    # Midnight is also where a folder of WARC files ends, so none holds pages under both limits.
    return LimitChange(data_class, holds, current, days, datetime.combine(starts_on, time(), UTC))


def periods_after(change: LimitChange) -> dict[str, list[Period]]:
    """Gives the class's limits as they would be right after the change, for a preview."""
    history = periods(timezone.now())[change.data_class]
    if not change.is_longer:
        history[-1:] = [Period(history[-1].days, change.starts_at), Period(change.days, None)]
    return {change.data_class: history}


def set_limit(data_class: str, days: int, actor: str, starts_on: date | None = None) -> LimitChange:
    """Sets or announces a limit, in place of any that was announced and has not started. Raises InvalidLimit."""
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
