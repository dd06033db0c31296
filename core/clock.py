"""Checks this host's clock, and finds stored times that a wrong clock wrote."""

import time
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.db import connection
from django.dispatch import Signal
from django.utils import timezone

from core.alarms import clear_alarm, raise_alarm
from core.models import Alarm

TOLERANCE = 30  # seconds; well under the minute after which a host counts as silent
ALARM = "clock:"  # and the host's name
_LEEWAY = timedelta(minutes=5)
_EARLIEST = datetime(2025, 1, 1, tzinfo=UTC)  # zonewatch is younger; a machine that has lost its clock starts earlier
_UNITS = {"days": 86400, "hours": 3600, "minutes": 60}

# Sent at start-up and when the clock has been set back, for apps to correct times that `is_ahead` finds.
repair_requested = Signal()


class WrongClock(Exception):
    """This host's clock is wrong. The message says how."""


def database_time() -> float:
    """Reads the database's clock, the one clock that all workers share, as Unix seconds."""
    is_postgresql = connection.vendor == "postgresql"
    now = "date_part('epoch', clock_timestamp())" if is_postgresql else "(julianday('now') - 2440587.5) * 86400"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {now}")
        return float(cursor.fetchone()[0])


def horizon() -> datetime:
    """Gives the latest time that a past event can have, allowing for other hosts' clocks."""
    return timezone.now() + _LEEWAY


def is_ahead(moment: datetime) -> bool:
    """Was this time of a past event written by a clock that was ahead?"""
    return moment > horizon()


def is_later(stored: datetime, than: datetime) -> bool:
    """Did the stored event really come later? One that is dated in the future did not."""
    return than < stored <= timezone.now()


def _offset() -> float:
    """Measures how many seconds this host is ahead of the database. A slow answer does not count as a difference."""
    before = time.time()
    theirs = database_time()
    after = time.time()
    if theirs < before:
        return before - theirs
    return min(0, after - theirs)


def _amount(seconds: float) -> str:
    for unit, length in _UNITS.items():
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} seconds"


def clock_problem() -> str:
    """Says why this host must neither scan nor purge by its clock; empty if it may."""
    subject = f"the clock of {settings.ZONEWATCH_HOST_NAME}"
    if (now := timezone.now()) < _EARLIEST:
        return f"{subject} is not set: it says {now:%Y-%m-%d}"
    if settings.ZONEWATCH_EMBEDDED or connection.vendor != "postgresql":
        return ""
    offset = _offset()
    if abs(offset) <= TOLERANCE:
        return ""
    return f"{subject} is {_amount(abs(offset))} {'ahead of' if offset > 0 else 'behind'} the database's"


def watch_clock() -> str:
    """Gives `clock_problem`, and raises or clears this host's alarm to match."""
    key = ALARM + settings.ZONEWATCH_HOST_NAME
    if not (problem := clock_problem()):
        clear_alarm(key)
        return ""
    raise_alarm(key, f"A host neither scans nor purges, because {problem}. It goes on by itself once that is right.")
    now = datetime.fromtimestamp(database_time(), UTC)
    misdated = Alarm.objects.filter(key=key, cleared_at=None).exclude(raised_at__range=(_EARLIEST, now))
    misdated.update(raised_at=now)
    return problem


def check_clock() -> str:
    """Says that the clock is in order, as `doctor` prints it. Raises WrongClock."""
    if problem := watch_clock():
        raise WrongClock(problem)
    if settings.ZONEWATCH_EMBEDDED:
        return f"{timezone.now():%Y-%m-%d %H:%M} UTC; embedded, there is nothing to compare it with"
    return f"within {TOLERANCE} seconds of the database's"


def clock_alarms() -> list[str]:
    """Lists the messages about all hosts whose clocks are wrong."""
    return list(Alarm.objects.filter(key__startswith=ALARM, cleared_at=None).values_list("message", flat=True))
