"""Turns a domain's query counts into what a template draws: a column for each day."""

from dataclasses import dataclass
from datetime import date, timedelta

from scans.traffic.weeks import Daily

_FEWEST_DAYS = 30
_LEAST_HEIGHT = 1.5  # percent, so that a day with few queries differs from one with no count


@dataclass(frozen=True, slots=True)
class Column:
    day: date
    queries: int
    place: int  # days from the start of the chart
    height: float  # in percent

    @property
    def top(self) -> float:
        return 100 - self.height


@dataclass(frozen=True, slots=True)
class QueryChart:
    first_day: date
    last_day: date
    columns: list[Column]

    @property
    def days(self) -> int:
        return (self.last_day - self.first_day).days + 1

    @property
    def peak(self) -> Column:
        return max(self.columns, key=lambda column: column.queries)


def query_chart(daily: Daily, today: date) -> QueryChart:
    """Builds the chart up to today. A day without a count is a gap."""
    first_day = min(*daily, today - timedelta(days=_FEWEST_DAYS - 1))
    most = max(*daily.values(), 1)
    columns = [
        Column(day, queries, (day - first_day).days, max(_LEAST_HEIGHT, 100 * queries / most))
        for day, queries in daily.items()
    ]
    return QueryChart(first_day, today, columns)
