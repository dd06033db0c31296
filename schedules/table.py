"""Reading and changing the cells of the schedule table."""

import re
from collections.abc import Mapping

from django.db import transaction

from core.audit import audit
from schedules.models import Category, Interval
from schedules.operations.controls import request_replan
from schedules.planning import schedule_table

_CELL = re.compile(r"(?:every )?([0-9]{1,6}(?:\.[0-9]{1,6})?) ?(d|days?|h|hours?|w|weeks?)?")
_WORDS = {"never": None, "hourly": 1 / 24, "daily": 1.0, "weekly": 7.0, "monthly": 28.0}
_DAYS_IN = {"d": 1, "h": 1 / 24, "w": 7}


def read_cell(text: str) -> float | None:
    """Parses an interval into days, or None for never. Raises ValueError."""
    if (text := text.strip().lower()) in _WORDS:
        return _WORDS[text]
    if not (match := _CELL.fullmatch(text)):
        raise ValueError("Write a number of days, or something like 12 hours, 2 weeks or never.")
    number, unit = match.groups(default="days")
    days = float(number) * _DAYS_IN[unit[0]]
    if not 1 / 24 <= days <= 3650:
        raise ValueError("An interval is from 1 hour to 3650 days. To stop these scans, write never.")
    return days


def write_cell(days: float | None) -> str:
    if days is None:
        return "never"
    in_hours = days < 1 or (days < 10 and days % 1)
    number = f"{days * 24:g}" if in_hours else f"{days:g}"
    unit = "hour" if in_hours else "day"
    return f"1 {unit}" if number == "1" else f"{number} {unit}s"


@transaction.atomic
def set_intervals(cells: Mapping[tuple[Category, str], float | None], actor: str) -> int:
    """Saves cells of the schedule, and gives the number that changed."""
    table = schedule_table()
    changes = []
    for (category, kind), days in cells.items():
        if category in table and (before := write_cell(table[category][kind])) != write_cell(days):
            Interval.objects.update_or_create(category=category, scan_type=kind, defaults={"days": days})
            changes.append(f"{category}, {kind}: from {before} to {write_cell(days)}")
    if changes:
        request_replan()
        audit(actor, "changed the schedule", "; ".join(changes))
    return len(changes)
