"""Works out which category a domain is in, and when each of its scans is due."""

import math
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import msgspec

from core import bulk
from core.clock import horizon
from scans.models import Domain, Zone
from scans.scan_types import ScanType, carrier_of, scan_types
from schedules.models import Category, Interval, Membership
from schedules.models.outages import postponed_types
from schedules.operations.controls import paused_scopes

DAY = 86400
RETRY_AFTER = (3600, 5 * 3600)  # one hour after the failure, and six
# Between the scans of a new name that the zone does not publish yet. After them it is left to its schedule.
UNDELEGATED_MINUTES = (15, 30, 45, 60, 120, 240, 480)

_WATCH_STARTS = {
    Category.Rule.REPORTED: "reported_at",
    Category.Rule.REDELEGATED: "redelegated_at",
    Category.Rule.NEW: "new_at",
}


@dataclass(slots=True)
class History:
    """A domain's past scans, by scan type, as far as its schedule depends on them. Times are Unix seconds."""

    last: dict[str, float] = field(default_factory=dict)
    retries: dict[str, tuple[int, float]] = field(default_factory=dict)  # which try is next, and when
    failing: set[str] = field(default_factory=set)  # failed on every try, and not tried again until they recover
    undelegated: dict[str, tuple[int, float]] = field(default_factory=dict)  # scans that missed a new name; the last

    @staticmethod
    def of(domain: Domain) -> "History":
        """Reads a domain's history, without the scans that were made while the clock was ahead."""
        history = _history.decode(domain.history) if domain.history else History()
        limit = horizon().timestamp()
        for kind in [kind for kind, at in history.last.items() if at > limit]:
            del history.last[kind]
            history.retries.pop(kind, None)
            history.failing.discard(kind)
            history.undelegated.pop(kind, None)
        return history

    def will_retry(self, kind: str, at: float) -> bool:
        """Would a failure of this scan, begun at that time, be followed by another try?"""
        number, due = self.retries.get(kind, (0, 0))
        return kind not in self.failing and (at < due or number < len(RETRY_AFTER))

    def note(self, kind: str, at: float, failed: bool, undelegated: bool = False) -> None:
        self._note_delegation(kind, at, undelegated)
        self.last[kind] = max(at, self.last.get(kind, 0))
        number, due = self.retries.get(kind, (0, 0))
        if not failed:
            self.retries.pop(kind, None)
            self.failing.discard(kind)
        elif not self.will_retry(kind, at):
            self.retries.pop(kind, None)
            self.failing.add(kind)
        elif at >= due:
            self.retries[kind] = (number + 1, at + RETRY_AFTER[number])

    def _note_delegation(self, kind: str, at: float, undelegated: bool) -> None:
        if not undelegated:
            self.undelegated.pop(kind, None)
        elif kind not in self.undelegated:
            self.undelegated[kind] = (1, at)
        elif at >= self.next_look(kind):  # a scan by hand in between does not use up a try
            self.undelegated[kind] = (self.undelegated[kind][0] + 1, at)

    def next_look(self, kind: str) -> float:
        """Gives the time at which to look again for a new name that was not in the DNS, or infinity."""
        misses, last = self.undelegated.get(kind, (0, 0))
        if not 0 < misses <= len(UNDELEGATED_MINUTES):
            return math.inf
        return last + UNDELEGATED_MINUTES[misses - 1] * 60


_history = msgspec.json.Decoder(History)


@dataclass(frozen=True, slots=True)
class Plan:
    category: Category | None  # None: the domain has no schedule
    since: datetime | None = None  # the start and end of a time of watching
    until: datetime | None = None
    due: dict[str, datetime] = field(default_factory=dict)  # by scan type; one that is never due is left out

    def due_by(self, moment: datetime) -> set[str]:
        return with_carriers(kind for kind, at in self.due.items() if at <= moment)

    @property
    def look_again_at(self) -> datetime | None:
        return min(filter(None, [*self.due.values(), self.until]), default=None)


def with_carriers(kinds: Iterable[str]) -> set[str]:
    """Adds the scan types whose probes do these types' work, as `web` does that of `content`."""
    return {name for kind in kinds for name in (kind, carrier_of(kind))}


def default_days(category: Category, scan_type: ScanType) -> int:
    return scan_type.watched_days if category.rule in _WATCH_STARTS else scan_type.usual_days


def schedule_table() -> dict[Category, dict[str, float | None]]:
    """Gives the days between scans, by category and scan type. None is never."""
    cells = {(each.category_id, each.scan_type): each.days for each in Interval.objects.all()}
    return {
        category: {
            name: cells.get((category.pk, name), default_days(category, scan_type))
            for name, scan_type in scan_types().items()
        }
        for category in Category.objects.all()
    }


def next_slot(name: str, last: float, days: float) -> float:
    """Gives a domain's next time after `last`. Its fixed place in every period spreads the work evenly.

    All periods count from one moment, so a scan every 28 days falls on one of the weekly scans.
    """
    period = max(1, round(days * DAY))
    whole = int(last)
    return whole + period - (whole - zlib.crc32(name.encode())) % period


class Planner:
    """Reads the schedule once, for these domains."""

    def __init__(self, domain_ids: Collection[int]) -> None:
        self.table = schedule_table()
        self.paused = paused_scopes() | postponed_types()
        rules = {category.rule for category in self.table}
        self.zones = dict(Zone.objects.values_list("pk", "name")) if Category.Rule.ZONE in rules else {}
        self.lists: dict[int, set[int]] = defaultdict(set)
        for chunk in bulk.chunks(domain_ids if Category.Rule.LISTED in rules else (), 5000):
            for domain, category in Membership.objects.filter(domain__in=chunk).values_list("domain", "category"):
                self.lists[domain].add(category)

    def plan(self, domain: Domain, now: datetime, history: History | None = None) -> Plan:
        place = self._place(domain, now)
        if place.category:
            history = history or History.of(domain)
            row = self.table[place.category]
            for kind, days in row.items():
                follows_nothing = row.get(scan_types()[kind].follows, days) is None
                if days is not None and not follows_nothing and kind not in self.paused:
                    place.due[kind] = _due(domain.name, history, kind, days) or now
        return place

    def _place(self, domain: Domain, now: datetime) -> Plan:
        for category in self.table if domain.active else ():
            if column := _WATCH_STARTS.get(Category.Rule(category.rule)):
                since = getattr(domain, column)
                if since and now < (until := since + timedelta(days=category.watch_days)):
                    return Plan(category, since, until)
            elif self._fits(category, domain):
                return Plan(category)
        return Plan(None)

    def _fits(self, category: Category, domain: Domain) -> bool:
        if category.rule == Category.Rule.LISTED:
            return category.pk in self.lists[domain.pk]
        if domain.zone_id is None:
            return False
        if category.rule == Category.Rule.ZONE:
            return self.zones.get(domain.zone_id) == category.value
        if category.rule == Category.Rule.REGISTRAR:
            return domain.registrar.casefold() == category.value.casefold()
        return True


def _due(name: str, history: History, kind: str, days: float) -> datetime | None:
    if scan_types()[kind].follows:  # its turn passes with the scan that it follows, whether there was cause or not
        kind = carrier_of(kind)
    if kind not in history.last:
        return None
    slot = next_slot(name, history.last[kind], days)
    _, retry_at = history.retries.get(kind, (0, slot))
    return datetime.fromtimestamp(min(slot, retry_at, history.next_look(kind)), UTC)
