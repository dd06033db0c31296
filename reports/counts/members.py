"""The domains behind a bar, found by the same rules that counted them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from django.db.models import QuerySet

from classification.versions import versions_of
from reports.counts.measures import Measure, as_text
from reports.counts.reading import Cell, Scope, figures
from reports.counts.zone_reader import CountedDomain, ZoneReader, coverage, gap, status_measures
from reports.models import Tally
from reports.models.counts import TallyState
from scans.models import Domain

PAGE = 100
_TIME_LIMIT = 3.0  # seconds, after which a page ends with what it has found


@dataclass(frozen=True, slots=True)
class Members:
    entries: list[CountedDomain]
    after: int | None  # where the next page starts, if there may be one


class BarFilter:
    """Tells whether a domain is counted in one bar. With `product`, the bars are that product's versions."""

    def __init__(self, measure: Measure, cell: Cell, day: date, product: str = "") -> None:
        self.measure = measure
        self.cell = cell
        self.product = product
        self.statuses = status_measures()
        self.label = measure.versions if product else measure.name
        self.listed: set[str] = set()  # the values that have a bar of their own
        if cell.state == TallyState.OTHER:
            cells = figures(Scope(), [self.label], [day], product)[self.label][day]
            self.listed = {each.value for each in cells if each.state == TallyState.VALUE}

    def detail(self, entry: CountedDomain) -> str:
        """Gives the domain's value, or the reason why it has none."""
        _, reason = entry.notes.get(self.measure.classifier, ("", ""))
        if self.measure.many and self.measure.name in entry.labels:
            return ", ".join(self._listed_values(entry))
        return as_text(entry.labels.get(self.label, reason))

    def _listed_values(self, entry: CountedDomain) -> list[str]:
        """Gives the names in a list, or the product's version."""
        versions = versions_of(self.measure.name, entry.labels)
        if not self.product:
            return list(versions)
        version = versions.get(self.product)
        return [version] if version else []

    def _holds_list(self, entry: CountedDomain) -> bool:
        state, value = self.cell
        if self.product and self.product not in entry.labels.get(self.measure.name, ()):
            return False
        if not (values := self._listed_values(entry)):
            return gap(entry, self.measure) == state
        if state == TallyState.OTHER:
            return not self.listed.issuperset(values)
        return state == TallyState.VALUE and value in values

    def holds(self, entry: CountedDomain) -> bool:
        state, value = self.cell
        if self.label == Tally.DOMAINS:
            return coverage(entry, self.statuses) == state
        if self.label == Tally.FINDINGS:
            if entry.codes:
                return state == TallyState.VALUE and value in entry.codes
            found = coverage(entry, self.statuses)
            return state == (TallyState.ABSENT if found == TallyState.VALUE else found)
        if self.measure.many:
            return self._holds_list(entry)
        if self.product and as_text(entry.labels.get(self.measure.name, "")) != self.product:
            return False
        if self.label not in entry.labels:
            return gap(entry, self.measure) == state
        text = as_text(entry.labels[self.label])
        if state == TallyState.OTHER:
            return text not in self.listed
        return state == TallyState.VALUE and value == text


def _domains(scope: Scope) -> QuerySet[Domain]:
    domains = Domain.objects.all()
    if scope.zone == Tally.NO_ZONE:
        domains = domains.filter(zone=None)
    elif scope.zone is not None:
        domains = domains.filter(zone_id=scope.zone)
    if scope.registrar is not None:
        domains = domains.filter(registrar=scope.registrar)
    return domains


def all_members(bar_filter: BarFilter, scope: Scope) -> Iterator[CountedDomain]:
    for entries in ZoneReader().slices(_domains(scope)):
        yield from filter(bar_filter.holds, entries)


def members(bar_filter: BarFilter, scope: Scope, after: int = 0) -> Members:
    found: list[CountedDomain] = []
    deadline = time.monotonic() + _TIME_LIMIT
    for entries in ZoneReader().slices(_domains(scope), after):
        found += filter(bar_filter.holds, entries)
        if len(found) > PAGE:
            return Members(found[:PAGE], found[PAGE - 1].domain_id)
        if time.monotonic() > deadline:
            return Members(found, entries[-1].domain_id)
    return Members(found, None)
