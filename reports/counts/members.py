"""The domains behind a bar, found by the same rules that counted them."""

import time
from dataclasses import dataclass
from datetime import date

from django.db.models import Q, QuerySet

from reports.counts.census import Census, Entry, coverage, gap, status_measures
from reports.counts.measures import Measure, as_text
from reports.counts.reading import Cell, Scope, figures
from reports.models import Tally
from reports.models.counts import State
from scans.models import Domain

PAGE = 100
_PATIENCE = 3.0  # seconds, after which a page ends with what it has found


@dataclass(frozen=True, slots=True)
class Members:
    entries: list[Entry]
    after: int | None  # where the next page starts, if there may be one


class Membership:
    """With `product`, the bars are that product's versions."""

    def __init__(self, measure: Measure, cell: Cell, day: date, product: str = "") -> None:
        self.measure, self.cell, self.product, self.statuses = measure, cell, product, status_measures()
        self.label = measure.versions if product else measure.name
        listed = figures(Scope(), [self.label], [day], product)[self.label][day] if cell.state == State.OTHER else ()
        self.listed = {each.value for each in listed if each.state == State.VALUE}

    def holds(self, entry: Entry) -> bool:
        state, value = self.cell
        if self.label == Tally.DOMAINS:
            return coverage(entry, self.statuses) == state
        if self.label == Tally.FINDINGS:
            if entry.codes:
                return state == State.VALUE and value in entry.codes
            found = coverage(entry, self.statuses)
            return state == (State.ABSENT if found == State.VALUE else found)
        if self.product and as_text(entry.labels.get(self.measure.name, "")) != self.product:
            return False
        if self.label not in entry.labels:
            return gap(entry, self.measure) == state
        text = as_text(entry.labels[self.label])
        return text not in self.listed if state == State.OTHER else (state, value) == (State.VALUE, text)


def _domains(scope: Scope) -> QuerySet[Domain]:
    zone = Q() if scope.zone is None else Q(zone_id=scope.zone or None)
    return Domain.objects.filter(zone, Q() if scope.registrar is None else Q(registrar=scope.registrar))


def members(membership: Membership, scope: Scope, after: int = 0) -> Members:
    found: list[Entry] = []
    deadline = time.monotonic() + _PATIENCE
    for entries in Census().slices(_domains(scope), after):
        found += filter(membership.holds, entries)
        if len(found) > PAGE:
            return Members(found[:PAGE], found[PAGE - 1].domain_id)
        if time.monotonic() > deadline:
            return Members(found, entries[-1].domain_id)
    return Members(found, None)
