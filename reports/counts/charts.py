"""Turns figures into what a template draws: a bar for today, and a line for the trend of its share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

from reports.counts.measures import caption
from reports.counts.reading import Cell, Figures
from reports.models import Tally
from reports.models.counts import TallyState

_WIDTH, _HEIGHT = 100, 24  # of a trend's viewBox
_LEAST_RANGE = 2.0  # percentage points, so that a tiny change does not fill the chart


@dataclass(slots=True)
class Bar:
    cell: Cell
    caption: str
    count: int
    share: float  # in percent, of all domains in the scope
    points: str = ""  # of the trend's polyline; empty with only one day
    trend: str = ""  # the same in words
    change: float = 0.0  # of the share over the period, in percentage points
    url: str = ""
    versions_url: str = ""

    @property
    def is_gap(self) -> bool:
        return self.cell.state not in (TallyState.VALUE, TallyState.OTHER)


@dataclass(slots=True)
class Chart:
    measure: str
    title: str
    bars: list[Bar]
    more: int = 0  # values that are not shown
    url: str = ""
    gaps: list[Bar] = field(default_factory=list)


def _caption(measure: str, cell: Cell) -> str:
    if cell.state == TallyState.VALUE:
        return caption(measure, cell.value)
    if measure == Tally.FINDINGS and cell.state == TallyState.ABSENT:
        return "no findings"
    return str(TallyState(cell.state).label)


def _polyline(shares: Mapping[date, float]) -> str:
    first, last = min(shares), max(shares)
    low, high = min(shares.values()), max(shares.values())
    middle = (low + high) / 2
    span = max(high - low, _LEAST_RANGE)
    points = []
    for day, share in shares.items():
        x = (day - first) / (last - first) * _WIDTH
        y = (0.5 - (share - middle) / span) * _HEIGHT
        points.append(f"{x:.1f},{y:.1f}")
    return " ".join(points)


def _bar(measure: str, cell: Cell, figures: Figures, totals: Mapping[date, int], today: date) -> Bar:
    counts = {day: figures.get(day, Counter())[cell] for day in totals}
    shares = {day: min(100, 100 * counts[day] / total) for day, total in totals.items() if total}
    bar = Bar(cell, _caption(measure, cell), counts[today], shares.get(today, 0))
    if len(shares) > 1:
        first = min(shares)
        bar.points = _polyline(shares)
        bar.change = round(bar.share - shares[first], 1)
        bar.trend = f"From {counts[first]:,} ({shares[first]:.1f}%) on {first} to {bar.count:,} ({bar.share:.1f}%)"
    return bar


def chart(measure: str, title: str, figures: Figures, totals: Mapping[date, int], limit: int | None = None) -> Chart:
    """Builds one measure's chart. A value that no domain has any more keeps its bar.

    `totals` has the number of domains on each day, in order.
    """
    today = max(totals)
    now = figures.get(today, Counter())
    cells = {cell for day in totals for cell in figures.get(day, ())}
    values = sorted((cell for cell in cells if cell.state == TallyState.VALUE), key=lambda cell: (-now[cell], cell))

    def bars(chosen: Sequence[Cell]) -> list[Bar]:
        return [_bar(measure, cell, figures, totals, today) for cell in chosen if cell in cells]

    shown = values[:limit]
    if measure.startswith("standards."):  # scores and their bands read best from the highest down
        shown.sort(key=lambda cell: -int(cell.value.partition("-")[0]))
    gaps = [
        Cell(state) for state in (TallyState.ABSENT, TallyState.FAILED, TallyState.OPTED_OUT, TallyState.NOT_SCANNED)
    ]
    return Chart(measure, title, bars([*shown, Cell(TallyState.OTHER)]), len(values) - len(shown), gaps=bars(gaps))
