"""Adds up a month's cases: in all, and by kind, source, registrar and outcome."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from statistics import median
from typing import Any

from django.utils.text import capfirst

from abuse.models.cases import Abuse, Outcome, Source, Verdict
from abuse.monthly.entries import ERASED, NO_VERDICT, STILL_UP, WAITING, Entry, entries_of

CSV_HEADINGS = [
    "Month",
    "Breakdown",
    "Group",
    "Cases",
    "Confirmed",
    "Dismissed",
    "Mitigated",
    "Median hours to verdict",
    "90th percentile of hours to verdict",
    "Median hours to mitigation",
    "90th percentile of hours to mitigation",
]
_KINDS = dict(Abuse.choices)
_SOURCES = dict(Source.choices)
_OUTCOMES = dict(Outcome.choices) | {
    WAITING: "waiting for a verdict",
    STILL_UP: "confirmed, not yet mitigated",
    NO_VERDICT: "ended without a verdict",
    ERASED: "erased before it was closed",
}
_BREAKDOWNS: dict[str, Callable[[Entry], str]] = {
    "kind": lambda entry: capfirst(_KINDS.get(entry.abuse, entry.abuse) or "not confirmed"),
    "source": lambda entry: capfirst(_SOURCES.get(entry.source, entry.source)),
    "outcome": lambda entry: capfirst(_OUTCOMES.get(entry.outcome, entry.outcome)),
    "registrar": lambda entry: entry.registrar or "Not known",
}


def _in_words(minutes: float | None) -> str:
    if minutes is None:
        return "–"
    if minutes < 60:
        return f"{minutes:.0f} min"
    hours = minutes / 60
    return f"{hours:.1f} h" if hours < 96 else f"{hours / 24:.1f} days"


@dataclass(frozen=True, slots=True)
class Times:
    """How many minutes a step took, among the cases that have reached it."""

    median: float | None
    percentile_90: float | None

    @property
    def in_words(self) -> list[str]:
        return [_in_words(self.median), _in_words(self.percentile_90)]


@dataclass(frozen=True, slots=True)
class Figures:
    group: str
    cases: int
    confirmed: int
    dismissed: int
    mitigated: int
    to_verdict: Times
    to_mitigation: Times


@dataclass(frozen=True, slots=True)
class MonthlyReport:
    month: date
    total: Figures
    breakdowns: dict[str, list[Figures]]  # each with its largest group first


def _times(minutes: Iterable[int | None]) -> Times:
    known = sorted(each for each in minutes if each is not None)
    if not known:
        return Times(None, None)
    nearest_rank = math.ceil(len(known) * 9 / 10)
    return Times(median(known), known[nearest_rank - 1])


def _figures(group: str, entries: Sequence[Entry]) -> Figures:
    return Figures(
        group=group,
        cases=len(entries),
        confirmed=sum(each.verdict == Verdict.CONFIRMED for each in entries),
        dismissed=sum(each.verdict == Verdict.DISMISSED for each in entries),
        mitigated=sum(each.minutes_to_mitigation is not None for each in entries),
        to_verdict=_times(each.minutes_to_verdict for each in entries),
        to_mitigation=_times(each.minutes_to_mitigation for each in entries),
    )


def _breakdown(entries: Sequence[Entry], group_of: Callable[[Entry], str]) -> list[Figures]:
    groups = defaultdict(list)
    for entry in entries:
        groups[group_of(entry)].append(entry)
    rows = [_figures(group, members) for group, members in groups.items()]
    return sorted(rows, key=lambda row: (-row.cases, row.group))


def monthly_report(month: date) -> MonthlyReport:
    entries = entries_of(month)
    breakdowns = {name: _breakdown(entries, group_of) for name, group_of in _BREAKDOWNS.items()}
    return MonthlyReport(month, _figures("All cases", entries), breakdowns)


def _hours(times: Times) -> list[float | None]:
    return [None if minutes is None else round(minutes / 60, 2) for minutes in (times.median, times.percentile_90)]


def csv_rows(months: Iterable[date]) -> Iterator[list[Any]]:
    for report in map(monthly_report, months):
        for breakdown, rows in ({"total": [report.total]} | report.breakdowns).items():
            for row in rows:
                key = [f"{report.month:%Y-%m}", breakdown, row.group]
                counts = [row.cases, row.confirmed, row.dismissed, row.mitigated]
                yield [*key, *counts, *_hours(row.to_verdict), *_hours(row.to_mitigation)]
