"""Turns a campaign's counts into what a template draws: a stacked column for the start, and for each day."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from abuse.models import CampaignCount
from abuse.models.campaigns import Status

_FEWEST_COLUMNS = 14


@dataclass(frozen=True, slots=True)
class Segment:
    status: Status
    domains: int
    top: float  # in percent of the chart's height
    height: float


@dataclass(frozen=True, slots=True)
class Column:
    at: datetime
    place: int  # 0 for the start, and then a place for each day. A day without a count is a gap
    segments: list[Segment]


@dataclass(frozen=True, slots=True)
class Chart:
    columns: list[Column]
    highest: int  # domains

    @property
    def width(self) -> int:
        return max(_FEWEST_COLUMNS, self.columns[-1].place + 1)

    @property
    def latest(self) -> Column:
        return self.columns[-1]


def _segments(count: CampaignCount, highest: int) -> list[Segment]:
    segments = []
    top = 100.0
    for status in Status:
        height = 100 * count.domains[status] / max(highest, 1)
        top -= height
        segments.append(Segment(status, count.domains[status], top, height))
    return segments


def chart(counts: Sequence[CampaignCount]) -> Chart | None:
    """Builds the chart from counts in the order in which they were made."""
    if not counts:
        return None
    highest = max(sum(count.domains.values()) for count in counts)
    start, *later = counts
    columns = [Column(start.at, 0, _segments(start, highest))]
    for count in later:
        days = (count.at.date() - start.at.date()).days
        columns.append(Column(count.at, days + 1, _segments(count, highest)))
    return Chart(columns, highest)
