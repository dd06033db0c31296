"""How far ahead of a limit the purge runs. A limit is a maximum, so data goes before it, but never by much."""

from collections.abc import Callable
from datetime import datetime, timedelta

from retention.holding import Due, Holding
from scans.limits import Period, cutoff, data_classes

_LONGEST_LEAD = timedelta(days=1)


def margin(data_class: str, days: int) -> timedelta:
    """Nothing goes earlier than this. Under a short limit it shrinks to a quarter of the limit."""
    return timedelta(days=min(data_classes()[data_class].margin_days, days / 4))


def lead(data_class: str, days: int) -> timedelta:
    """Everything goes at least this early, so a few missed purges do no harm. A partition fits in the rest."""
    return min(margin(data_class, days) / 2, _LONGEST_LEAD)


def due_for(holding: Holding, history: list[Period], now: datetime) -> Due:
    def ahead_by(distance: Callable[[str, int], timedelta]) -> datetime:
        moment = max(cutoff([each], now + distance(holding.data_class, each.days)) for each in history)
        return moment if holding.keep is None else max(moment, now - holding.keep)

    return Due(ahead_by(lead), ahead_by(margin))
