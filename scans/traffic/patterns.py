"""What a domain's query counts say: that it is much visited, or that it burst into use when it was new."""

from collections.abc import Collection
from datetime import date, timedelta
from statistics import median_low
from typing import NamedTuple

from django.conf import settings
from django.utils import timezone

from scans.traffic.weeks import Daily, daily_queries

BURST_FROM = 500  # queries on one day
_BURST_WITHIN = 7  # days after the registration
_BURST_FACTOR = 10  # times the queries of a usual day before the registration
_RECENT = timedelta(days=30)


class Burst(NamedTuple):
    queries: int
    days_after: int  # the registration


def usual_queries(daily: Daily, today: date) -> int | None:
    """Gives the median of the last seven counts, so that one odd day changes nothing. None without recent counts."""
    recent = [queries for day, queries in daily.items() if day > today - _RECENT]
    return median_low(recent[-7:]) if recent else None


def is_much(queries: int | None) -> bool:
    return queries is not None and queries >= settings.ZONEWATCH_MUCH_VISITED


def much_visited(domain_ids: Collection[int]) -> dict[int, int]:
    """Gives the usual queries a day of those domains that are much visited, by id."""
    today = timezone.now().date()
    usual = {domain_id: usual_queries(daily, today) for domain_id, daily in daily_queries(domain_ids).items()}
    return {domain_id: queries for domain_id, queries in usual.items() if queries and is_much(queries)}


def queries_if_much_visited(domain_id: int) -> int | None:
    """Gives a much-visited domain's usual queries a day, and None for any other."""
    return much_visited([domain_id]).get(domain_id)


def find_burst(daily: Daily, registered_on: date) -> Burst | None:
    """Finds a busy day in a name's first week. The traffic that a name had under its last holder is no burst."""
    by_age = {(day - registered_on).days: queries for day, queries in daily.items()}
    peak = max((Burst(queries, age) for age, queries in by_age.items() if 0 <= age <= _BURST_WITHIN), default=None)
    before = median_low([queries for age, queries in by_age.items() if age < 0] or [0])
    return peak if peak and peak.queries >= max(BURST_FROM, _BURST_FACTOR * before) else None
