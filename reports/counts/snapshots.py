"""Takes a day's snapshot: one pass over the current profiles, in which each domain counts once."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from classification.versions import versions_of
from core import bulk
from core.clock import is_later
from reports.counts.measures import VERSION, Measure, as_text
from reports.counts.vocabulary import is_known
from reports.counts.zone_reader import CountedDomain, ZoneReader, coverage, gap, status_measures
from reports.models import Snapshot, Tally
from reports.models.counts import TallyState
from reports.public.editions import publish
from scans import revision

MAX_VALUES = 200  # of one label, and versions of one product; the rarer ones are counted together
_MAX_LENGTH = 200
_SCALARS = {str, bool, int, float}
_COLUMNS = ["day", "zone_id", "registrar", "measure", "product", "state", "value", "count", "collected_at"]


class Key(NamedTuple):
    measure: str
    product: str
    state: str
    value: str


Raw = tuple[str, Any, TallyState, Any]  # a Key whose values are not yet text; a plain tuple, because millions are made
Level = tuple[int | None, str | None]  # zone and registrar


class _Tallies:
    """Adds domains up, and turns the sums into rows of Tally."""

    def __init__(self, reader: ZoneReader) -> None:
        self.measures = list(reader.measures.values())
        self.statuses = status_measures()
        self.scopes: dict[Level, Counter[Raw]] = defaultdict(Counter)
        self.newest: dict[Raw, int] = {}  # when each value was last collected

    def add(self, entry: CountedDomain) -> None:
        labels = entry.labels
        results = entry.results
        newest = self.newest
        has_value = TallyState.VALUE  # looked up once: this runs for every domain of the zone
        state = coverage(entry, self.statuses)
        keys: list[Raw] = [(Tally.DOMAINS, "", state, "scanned" if state is has_value else "")]
        keys += [(Tally.FINDINGS, "", has_value, code) for code in entry.codes]
        if not entry.codes:
            keys.append((Tally.FINDINGS, "", TallyState.ABSENT if state is has_value else state, ""))
        for measure in self.measures:
            value = labels.get(measure.name)
            if value is None or measure.classifier not in results:
                keys.append((measure.name, "", gap(entry, measure), ""))
            elif measure.many:
                keys += self._product_keys(measure, entry)
            elif type(value) not in _SCALARS:
                keys.append((measure.name, "", TallyState.OTHER, ""))
            else:
                _, at = results[measure.classifier]
                key: Raw = (measure.name, "", has_value, value)
                keys.append(key)
                if newest.get(key, 0) < at:
                    newest[key] = at
                if measure.versions:
                    version = labels.get(measure.versions)
                    version_state = has_value if type(version) in _SCALARS else TallyState.ABSENT
                    key = (measure.versions, value, version_state, version or "")
                    keys.append(key)
                    newest[key] = max(at, newest.get(key, 0))
        self.scopes[entry.zone_id, entry.registrar].update(keys)

    def _product_keys(self, measure: Measure, entry: CountedDomain) -> list[Raw]:
        """Gives a key for each name in a list, and one for its version."""
        keys: list[Raw] = []
        for product, version in versions_of(measure.name, entry.labels).items():
            keys.append((measure.name, "", TallyState.VALUE, product))
            if measure.versions:
                state = TallyState.VALUE if version else TallyState.ABSENT
                keys.append((measure.versions, product, state, version or ""))
        _, at = entry.results[measure.classifier]
        for key in keys:
            self.newest[key] = max(at, self.newest.get(key, 0))
        return keys

    def kept_keys(self) -> dict[Raw, Key]:
        """Chooses the tally that each value goes to. All scopes keep the same values, so that they add up."""
        totals: Counter[Raw] = Counter()
        for counts in self.scopes.values():
            totals.update(counts)
        keys = {raw: _as_key(raw) for raw in totals}
        taken: Counter[tuple[str, str]] = Counter()
        products = set()
        # Products are settled before their versions.
        for raw in sorted(totals, key=lambda raw: (bool(keys[raw].product), -totals[raw], keys[raw])):
            key = keys[raw]
            if key.product and (key.measure.removesuffix(VERSION), key.product) not in products:
                keys[raw] = Key(key.measure, "", TallyState.OTHER, "")
            elif key.state == TallyState.VALUE:
                taken[key.measure, key.product] += 1
                if taken[key.measure, key.product] > MAX_VALUES or len(key.value) > _MAX_LENGTH:
                    keys[raw] = key._replace(state=TallyState.OTHER, value="")
                else:
                    products.add((key.measure, key.value))
        return keys

    def rows(self) -> Iterator[tuple[Any, ...]]:
        keys = self.kept_keys()
        collected: dict[Key, datetime] = {}
        for raw, at in sorted(self.newest.items(), key=lambda item: item[1]):
            if _holds_foreign_text(keys[raw]):
                collected[keys[raw]] = datetime.fromtimestamp(at, UTC)
        levels: dict[Level, Counter[Key]] = defaultdict(Counter)
        for (zone, registrar), counts in self.scopes.items():
            for scope in ((zone, registrar), (zone, None), (None, None)):
                level = levels[scope]
                for raw, count in counts.items():
                    level[keys[raw]] += count
        for scope, level in levels.items():
            for key, count in level.items():
                yield *scope, *key, count, collected.get(key)


def _as_key(raw: Raw) -> Key:
    measure, product, state, value = raw
    return Key(measure, as_text(product), state.value, as_text(value))


def _holds_foreign_text(key: Key) -> bool:
    """Is its product or value a server's own text, which has to expire?"""
    if key.product and not is_known(key.measure.removesuffix(VERSION), key.product):
        return True
    return key.state == TallyState.VALUE and not is_known(key.measure, key.value)


def take_snapshot(day: date | None = None) -> Snapshot:
    """Count the domains as they are now, and file that under `day` (today), in place of any earlier count."""
    now = timezone.now()
    started = time.monotonic()
    counted_revision = revision.current()
    day = day or now.date()
    reader = ZoneReader(now)
    count = _Tallies(reader)
    domains = 0
    for entries in reader.slices():
        domains += len(entries)
        for entry in entries:
            count.add(entry)
    rows = [(day.isoformat(), *row) for row in count.rows()]
    with transaction.atomic():
        first = {"taken_at": now, "domains": domains}
        snapshot, _ = Snapshot.objects.select_for_update().get_or_create(day=day, defaults=first)
        if is_later(snapshot.taken_at, now):  # a count that began later has finished sooner
            return snapshot
        Tally.objects.filter(day=day).delete()
        bulk.insert(Tally, _COLUMNS, rows)
        snapshot.taken_at = now
        snapshot.domains = domains
        snapshot.revision = counted_revision
        snapshot.seconds = time.monotonic() - started
        snapshot.save()
        publish(snapshot)
    return snapshot
