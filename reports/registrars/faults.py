"""A registrar's faults: errors, then warnings, then notes, and within each by domain."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Q, QuerySet

from classification import profiles
from classification.models.profiles import has_finding
from classification.search import profiled_after
from reports.registrars.domains import Fault, faults_of, portfolio
from reports.registrars.shown import Results, fault_kinds
from scans.models import Domain

WINDOW = 20_000  # domains that one query searches, so that it is short however rare the fault is
TIME_LIMIT = 2.0  # seconds, after which a page ends with what it has found
_CHUNK = 1000
_DOMAIN_IDS = 2**47
_PLACES = 2**8


class Position(NamedTuple):
    """A place in the list. As one number it is the cursor of a page."""

    rank: int = 0  # of the severity
    domain_id: int = 0
    place: int = 0  # among that domain's faults of that severity

    @classmethod
    def from_number(cls, number: int) -> "Position":
        rest, place = divmod(number, _PLACES)
        rank, domain_id = divmod(rest, _DOMAIN_IDS)
        return cls(rank, domain_id, place)

    @property
    def number(self) -> int:
        return (self.rank * _DOMAIN_IDS + self.domain_id) * _PLACES + self.place


@dataclass(frozen=True, slots=True)
class FaultPage:
    faults: list[Fault]
    next: int | None  # where the next page starts, if there may be one


@dataclass(frozen=True, slots=True)
class FaultList:
    registrar: str
    severity: str = ""
    code: str = ""

    def all(self) -> Iterator[Fault]:
        return (fault for _, fault in self._walk(Position(), _CHUNK) if fault)

    def page(self, start: int, limit: int) -> FaultPage:
        found: list[Fault] = []
        deadline = time.monotonic() + TIME_LIMIT
        for position, fault in self._walk(Position.from_number(start), limit + 2):
            if fault is None:
                if time.monotonic() > deadline:
                    return FaultPage(found, position.number)
            elif len(found) == limit:
                return FaultPage(found, position.number)
            else:
                found.append(fault)
        return FaultPage(found, None)

    def _walk(self, start: Position, chunk: int) -> Iterator[tuple[Position, Fault | None]]:
        """Yields the faults from `start` on. Between two windows it yields only the position, to stop at."""
        shown = Results()
        for rank, (severity, kinds) in enumerate(fault_kinds().items()):
            codes = [kind.code for kind in kinds if self.code in ("", kind.code)]
            if rank < start.rank or self.severity not in ("", severity) or not codes:
                continue
            first = start.domain_id if rank == start.rank else 0
            for window, following in _windows(portfolio(self.registrar), first):
                for domain, current in _with_findings(window, codes, chunk):
                    faults = [fault for fault in faults_of(domain, current, shown) if fault.code in codes]
                    for place, fault in enumerate(faults):
                        if (position := Position(rank, domain.pk, place)) >= start:
                            yield position, fault
                if following:
                    yield Position(rank, following), None


def _windows(domains: QuerySet[Domain], first: int) -> Iterator[tuple[QuerySet[Domain], int | None]]:
    """Yields the profiled domains from the id `first` on, a window at a time, with the id that starts the next."""
    ids = domains.order_by("pk").values_list("pk", flat=True)
    while following := min(ids.filter(pk__gte=first)[WINDOW : WINDOW + 1], default=None):
        yield domains.filter(profiled_after(first - 1), pk__lt=following, profile__pk__lt=following), following
        first = following
    yield domains.filter(profiled_after(first - 1)), None


def _with_findings(
    domains: QuerySet[Domain], codes: list[str], chunk: int
) -> Iterator[tuple[Domain, profiles.Current]]:
    has_any = Q(*(has_finding(code, "profile__") for code in codes), _connector=Q.OR)
    matching = domains.filter(has_any).order_by("pk")
    found = list(matching[:chunk])
    while found:
        stored = profiles.load([domain.pk for domain in found])
        yield from ((domain, stored[domain.pk]) for domain in found if domain.pk in stored)
        found = list(matching.filter(profiled_after(found[-1].pk))[:chunk]) if len(found) == chunk else []
