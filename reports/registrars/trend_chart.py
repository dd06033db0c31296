"""Lays out the score's trend for a template. Places are percentages of the chart's width and height."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from reports.registrars.scorecard import TrendPoint

_STEP = 10  # the scale starts and ends at a multiple of this


@dataclass(frozen=True, slots=True)
class TrendChart:
    own: str  # the points of a polyline
    zone: str
    scale: list[int]  # from top to bottom


def trend_chart(trend: Sequence[TrendPoint]) -> TrendChart | None:
    if len(trend) < 2:
        return None
    first, last = trend[0].day, trend[-1].day
    values = [value for point in trend for value in (point.own, point.zone) if value is not None]
    low = min(math.floor(min(values) / _STEP) * _STEP, 100 - _STEP)
    high = max(math.ceil(max(values) / _STEP) * _STEP, low + _STEP)

    def polyline(scores: Sequence[float | None]) -> str:
        points = []
        for point, score in zip(trend, scores, strict=True):
            if score is not None:
                x = 100 * ((point.day - first) / (last - first))
                y = 100 * (high - score) / (high - low)
                points.append(f"{x:.1f},{y:.1f}")
        return " ".join(points)

    own = polyline([point.own for point in trend])
    zone = polyline([point.zone for point in trend])
    return TrendChart(own, zone, [high, (high + low) // 2, low])
