"""Adds the domains up by zone, registrar and bar, and turns the sums into rows of Tally."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from reports.counts.bars import Bar, BarFinder, Numbers
from reports.counts.measures import VERSION, as_text
from reports.counts.vocabulary import is_known
from reports.counts.zone_reader import StoredDomain, ZoneReader
from reports.models.counts import TallyState

MAX_VALUES = 200  # of one label, and versions of one product; the rarer ones are counted together
_MAX_LENGTH = 200
_MAX_PENDING = 2_000_000  # pairs that wait to be added up
_SHIFT = 32  # a pair is one integer, with the scope above this many bits
_LOW_BITS = 2**_SHIFT - 1


class Key(NamedTuple):
    measure: str
    product: str
    state: str
    value: str


Level = tuple[int | None, str | None]  # zone and registrar


def _added_up(pairs: Numbers, counts: Numbers) -> tuple[Numbers, Numbers]:
    """Gives each pair once, in order, with the sum of its counts."""
    order = np.argsort(pairs, kind="stable")  # which is quick for parts that are sorted already
    pairs = pairs[order]
    firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
    return pairs[firsts], np.add.reduceat(counts[order], firsts)


class Tallies:
    def __init__(self, reader: ZoneReader) -> None:
        self.reader = reader
        self.finder = BarFinder(reader)
        self.domains = 0
        self.without_profile: Counter[tuple[int, frozenset[str]]] = Counter()  # by scope and opt-outs
        self.pending: list[Numbers] = []
        self.pairs: Numbers = np.zeros(0, np.int64)  # of scope and bar
        self.counts: Numbers = np.zeros(0, np.int64)  # of each pair
        self.newest: Numbers = np.zeros(0, np.int64)  # by bar: when its value was last collected

    def add(self, domains: list[StoredDomain]) -> None:
        self.domains += len(domains)
        self.without_profile.update(
            (self.finder.scope(each), self.reader.opted_out(each.name)) for each in domains if not each.has_profile
        )
        if not (scanned := [each for each in domains if each.has_profile]):
            return
        scopes, bars, times = self.finder.place(scanned)
        if bars.max() >= len(self.newest):
            self.newest = np.pad(self.newest, (0, bars.max() + 1))
        np.maximum.at(self.newest, bars, times)
        self.pending.append(scopes << _SHIFT | bars)
        if sum(map(len, self.pending)) > _MAX_PENDING:
            self._add_pending()

    def _add_pairs(self, pairs: Numbers, counts: Numbers) -> None:
        self.pairs, self.counts = _added_up(np.concatenate([self.pairs, pairs]), np.concatenate([self.counts, counts]))

    def _add_pending(self) -> None:
        if self.pending:
            self._add_pairs(*np.unique(np.concatenate(self.pending), return_counts=True))
            self.pending = []

    def _add_domains_without_profile(self) -> None:
        pairs = []
        counts = []
        for (scope, opted_out), count in self.without_profile.items():
            for bar in self.finder.bars_without_profile(opted_out):
                pairs.append(scope << _SHIFT | bar)
                counts.append(count)
        self._add_pairs(np.array(pairs, np.int64), np.array(counts, np.int64))
        self.without_profile.clear()

    def _keys(self) -> dict[int, Key]:
        """Gives the tally of each bar that has domains in it, by number."""
        sums = np.bincount(self.pairs & _LOW_BITS, self.counts).astype(np.int64).tolist()
        bars = {number: bar for number, bar in self.finder.numbers.bars() if number < len(sums) and sums[number]}
        totals: dict[Bar, int] = defaultdict(int)
        for number, bar in bars.items():
            totals[bar] += sums[number]
        kept = _kept_keys(totals)
        return {number: kept[bar] for number, bar in bars.items()}

    def _collected_at(self, keys: dict[int, Key]) -> dict[Key, datetime]:
        """Dates the tallies that have to expire."""
        newest: dict[Key, int] = defaultdict(int)
        for number, at in enumerate(self.newest.tolist()):
            if at and number in keys:
                newest[keys[number]] = max(at, newest[keys[number]])
        return {key: datetime.fromtimestamp(at, UTC) for key, at in newest.items() if _holds_foreign_text(key)}

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """Gives each tally's zone, registrar, key, time of collection and count."""
        if not self.domains:
            return
        self._add_pending()
        self._add_domains_without_profile()
        keys = self._keys()
        collected = self._collected_at(keys)
        as_found = dict.fromkeys(keys.values())  # values with equal counts are listed in this order
        in_order = sorted(as_found, key=lambda key: key.measure)
        key_numbers = {key: number for number, key in enumerate(in_order)}
        tallies = [(*key, collected.get(key)) for key in key_numbers]

        bars = self.pairs & _LOW_BITS
        key_of_bar = np.full(bars.max() + 1, -1)
        key_of_bar[list(keys)] = [key_numbers[key] for key in keys.values()]
        has_key = key_of_bar[bars] >= 0
        pair_keys = key_of_bar[bars[has_key]]
        pair_scopes = self.pairs[has_key] >> _SHIFT

        scopes = list(self.finder.scopes)
        by_zone: list[Level] = [(zone, None) for zone, _ in scopes]
        in_all: list[Level] = [(None, None)] * len(scopes)
        for level_of_scope in (scopes, by_zone, in_all):
            numbers = {level: number for number, level in enumerate(dict.fromkeys(level_of_scope))}
            levels = list(numbers)
            pair_levels = np.array([numbers[level] for level in level_of_scope])[pair_scopes]
            pairs, counts = _added_up(pair_levels << _SHIFT | pair_keys, self.counts[has_key])
            for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
                yield *levels[pair >> _SHIFT], *tallies[pair & _LOW_BITS], count


def _kept_keys(totals: dict[Bar, int]) -> dict[Bar, Key]:
    """Chooses the tally that each value goes to. All scopes keep the same values, so that they add up."""
    keys = {bar: _as_key(bar) for bar in totals}
    taken: Counter[tuple[str, str]] = Counter()
    products = set()
    # Products are settled before their versions.
    for bar in sorted(totals, key=lambda bar: (bool(keys[bar].product), -totals[bar], keys[bar])):
        key = keys[bar]
        if key.product and (key.measure.removesuffix(VERSION), key.product) not in products:
            keys[bar] = Key(key.measure, "", TallyState.OTHER, "")
        elif key.state == TallyState.VALUE:
            taken[key.measure, key.product] += 1
            if taken[key.measure, key.product] > MAX_VALUES or len(key.value) > _MAX_LENGTH:
                keys[bar] = key._replace(state=TallyState.OTHER, value="")
            else:
                products.add((key.measure, key.value))
    return keys


def _as_key(bar: Bar) -> Key:
    return Key(bar.measure, as_text(bar.product), bar.state.value, as_text(bar.value))


def _holds_foreign_text(key: Key) -> bool:
    """Is its product or value a server's own text, which has to expire?"""
    if key.product and not is_known(key.measure.removesuffix(VERSION), key.product):
        return True
    return key.state == TallyState.VALUE and not is_known(key.measure, key.value)
