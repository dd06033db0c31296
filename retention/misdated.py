"""Pages that were stored while the clock was ahead, and by their dates would be kept far too long.

Removing them at sight would destroy good data whenever the clock is behind. They count as collected when a purge
first saw them, which is true whichever clock is right.
"""

from datetime import datetime, timedelta

from abuse.models import EvidencePage
from classification.models import Profile
from retention.holding import Due
from retention.models import Purge
from scans.models import Capture, RevisitList

DATA_CLASS = "content"


def _start_of_future(now: datetime) -> datetime:
    """Gives the time from which a date counts as wrong: a whole hour, since WARC files go by the hour."""
    return now.replace(minute=0, second=0, microsecond=0) + timedelta(hours=2)


def first_seen(previous: Purge | None, now: datetime) -> datetime | None:
    """Says since when purges have found content that is dated in the future. None if there is none."""
    start = _start_of_future(now)
    found = (
        Capture.objects.filter(collected_at__gte=start),
        RevisitList.objects.filter(collected_at__gte=start),
        EvidencePage.objects.filter(collected_at__gte=start),
        Profile.objects.filter(quoted_at__gte=start),
    )
    if not any(rows.exists() for rows in found):
        return None
    if previous and previous.misdated_since:
        return min(now, previous.misdated_since)
    return now


def extend(due: Due, data_class: str, since: datetime | None, now: datetime) -> Due:
    """Adds the misdated content to what is due, once that has reached its limit."""
    if data_class == DATA_CLASS and since and since < due.before:
        return due._replace(future=_start_of_future(now))
    return due
