"""How far ahead of a limit the purge runs. A limit is a maximum, so data goes before it, but never by much."""

from collections.abc import Callable
from datetime import datetime, timedelta

from retention.holding import Due, Holding
from scans.limits import Period, cutoff, data_classes

_LONGEST_LEAD = timedelta(days=1)


def margin(data_class: str, days: int) -> timedelta:
    """Gives the longest time before its limit that data may be purged: at most a quarter of the limit."""
    return timedelta(days=min(data_classes()[data_class].margin_days, days / 4))


def lead(data_class: str, days: int) -> timedelta:
    """Gives the shortest time before its limit that data is purged, so that a few missed purges do no harm."""
    return min(margin(data_class, days) / 2, _LONGEST_LEAD)


def due_for(holding: Holding, history: list[Period], now: datetime) -> Due:
    """Works out what a purge removes from a holding now. A partition fits between the lead and the margin."""

    def ahead_by(distance: Callable[[str, int], timedelta]) -> datetime:
        moment = max(cutoff([each], now + distance(holding.data_class, each.days)) for each in history)
        return moment if holding.keep is None else max(moment, now - holding.keep)

    return Due(before=ahead_by(lead), at_most=ahead_by(margin))
