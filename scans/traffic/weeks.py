"""Reads the stored query counts. Nothing that has expired is among them."""

from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, date, datetime, time, timedelta

from django.utils import timezone

from scans.limits import cutoffs
from scans.models import QueryWeek
from scans.models.traffic import WEEKDAYS

DATA_CLASS = "dns"
KEEP = timedelta(weeks=14)  # so that a quarter is always there
Daily = dict[date, int]  # queries, for the days that have a count, in order


def week_of(day: date) -> datetime:
    return datetime.combine(day - timedelta(days=day.weekday()), time.min, UTC)


def kept_from() -> datetime:
    """Gives the time before which a week's start makes that week expired."""
    return max(cutoffs()[DATA_CLASS], timezone.now() - KEEP)


def daily_queries(domain_ids: Collection[int]) -> dict[int, Daily]:
    """Gives the counts of those domains that have any."""
    weeks = QueryWeek.objects.filter(domain_id__in=domain_ids, starts_at__gte=kept_from()).order_by("starts_at")
    found: dict[int, Daily] = defaultdict(dict)
    for domain_id, starts_at, *counts in weeks.values_list("domain_id", "starts_at", *WEEKDAYS):
        for weekday, queries in enumerate(counts):
            if queries is not None:
                found[domain_id][starts_at.date() + timedelta(days=weekday)] = queries
    return dict(found)
