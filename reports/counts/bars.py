"""Says which bars of the charts each domain is in. Bars are numbered, so that NumPy and not Python adds them up."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count
from operator import attrgetter, getitem
from typing import Any, NamedTuple

import numpy as np
from msgspec import Raw
from numpy.typing import NDArray

from classification.versions import pair_versions
from reports.counts.measures import Measure
from reports.counts.profile_rows import NOT_COUNTABLE, ProfileRow, RowDecoder, decode_note
from reports.counts.zone_reader import StoredDomain, ZoneReader, coverage_of, status_measures, why_no_result
from reports.models import Tally
from reports.models.counts import TallyState

Numbers = NDArray[np.int64]
NO_BAR = 0  # is added up like a bar, and then left out
_STATES = list(TallyState)
_HAS_RESULT = _STATES.index(TallyState.ABSENT)  # as in `gap`: a label that is missing is then absent
_time_of = attrgetter("at")


class Bar(NamedTuple):
    """Its product and value are as the label has them, not yet text."""

    measure: str
    product: Any
    state: TallyState
    value: Any


class Placings(NamedTuple):
    """Each of the arrays has an item for each bar that a domain is in."""

    scopes: Numbers
    bars: Numbers
    times: Numbers  # at which the value was collected; 0 for none


class _Product(NamedTuple):
    """A label that has versions or holds a list, and where its parts are in a row."""

    measure: Measure
    value_place: int
    version_place: int | None
    stamp_place: int


def _array(numbers: list[int]) -> Numbers:
    return np.fromiter(numbers, np.int64, len(numbers))


def _gap_number(note: bytes, has_opted_out: bool) -> int:
    return _STATES.index(why_no_result(decode_note(note), has_opted_out))


class BarNumbers:
    """Numbers each bar when a domain is first found in it."""

    def __init__(self) -> None:
        next_number = count(NO_BAR + 1).__next__
        self.of_value: dict[str, dict[Any, int]] = defaultdict(lambda: defaultdict(next_number))  # by measure
        self.of_version: dict[str, dict[tuple[Any, Any], int]] = defaultdict(lambda: defaultdict(next_number))
        self.of_state: dict[tuple[str, TallyState], int] = defaultdict(next_number)

    def bars(self) -> Iterator[tuple[int, Bar]]:
        """Gives each number's bar. A bar may have several numbers."""
        for (measure, state), number in self.of_state.items():
            yield number, Bar(measure, "", state, "")
        for measure, values in self.of_value.items():
            for value, number in values.items():
                if value is None:
                    yield number, Bar(measure, "", TallyState.ABSENT, "")
                elif value is NOT_COUNTABLE:
                    yield number, Bar(measure, "", TallyState.OTHER, "")
                else:
                    yield number, Bar(measure, "", TallyState.VALUE, value)
        for measure, versions in self.of_version.items():
            for (product, version), number in versions.items():
                if version is None or version is NOT_COUNTABLE:
                    yield number, Bar(measure, product, TallyState.ABSENT, "")
                else:
                    yield number, Bar(measure, product, TallyState.VALUE, version or "")


class BarFinder:
    """Follows the same rules as members.BarFilter, for all bars at once."""

    def __init__(self, reader: ZoneReader) -> None:
        self.reader = reader
        self.numbers = BarNumbers()
        self.scopes: dict[tuple[int, str], int] = defaultdict(count().__next__)  # by zone and registrar

        singles = [measure for measure in reader.measures.values() if not measure.many]
        lists = [measure for measure in reader.measures.values() if measure.many]
        self.measures = singles + lists
        self.statuses = status_measures()
        scan_types = {measure.classifier: measure.scan_type for measure in self.measures}
        self.scan_types = list(scan_types.values())
        classifiers = list(scan_types)

        # Where each label and classifier is in a row.
        scalars = [each.name for each in singles] + [each.versions for each in singles if each.versions]
        others = [each.name for each in lists] + [each.versions for each in lists if each.versions]
        self.decoder = RowDecoder(reader, scalars, others, classifiers)
        places = {name: place for place, name in enumerate(scalars + others)}
        self.stamp_places = [classifiers.index(each.classifier) for each in self.measures]
        self.status_places = [classifiers.index(each.classifier) for each in self.statuses]
        self.products = [
            _Product(each, places[each.name], places.get(each.versions), classifiers.index(each.classifier))
            for each in self.measures
            if each.versions or each.many
        ]

        # The numbers that every domain needs, in the order of the measures.
        self.value_numbers = [self.numbers.of_value[each.name] for each in singles]
        self.absent_lists = {places[each.name]: self.numbers.of_state[each.name, TallyState.ABSENT] for each in lists}
        self.gap_bars = np.array([[self.numbers.of_state[each.name, s] for s in _STATES] for each in self.measures])
        self.coverage_bars: dict[tuple[Any, ...], list[int]] = {}

    def scope(self, domain: StoredDomain) -> int:
        return self.scopes[domain.zone_id or Tally.NO_ZONE, domain.registrar]

    def place(self, domains: Sequence[StoredDomain]) -> Placings:
        """Finds the bars of domains that have a profile."""
        scopes: list[int] = []
        one_per_measure: list[int] = []
        stamp_times: list[int] = []
        further: list[int] = []  # for findings, lists and versions: scope, bar and time, in turns
        has_findings = []
        notes = []
        opted_out = []
        findings = self.numbers.of_value[Tally.FINDINGS]
        for row in self.decoder.rows(domains):
            scope = self.scope(row.domain)
            scopes.append(scope)
            one_per_measure += map(getitem, self.value_numbers, row.labels)
            for place, absent in self.absent_lists.items():
                one_per_measure.append(absent if row.labels[place] is None else NO_BAR)
            stamp_times += map(_time_of, row.stamps)
            self._add_products(row, scope, further)
            for code in row.codes:
                further += scope, findings[code], 0
            has_findings.append(bool(row.codes))
            notes.append(row.notes)
            opted_out.append(self.reader.opted_out(row.domain.name))

        # These have a row for each domain, and a column for each classifier.
        times = _array(stamp_times).reshape(len(scopes), -1)
        gaps = self._gaps(times, notes, opted_out)
        status_gaps = gaps[:, self.status_places].tolist()
        for number, scope in enumerate(scopes):
            for bar in self._coverage_bars(has_findings[number], status_gaps[number]):
                further += scope, bar, 0

        # From here on, they have a column for each measure.
        times = times[:, self.stamp_places]
        gaps = gaps[:, self.stamp_places]
        bars = _array(one_per_measure).reshape(times.shape)
        # Where a classifier has no result, the reason for that takes the place of each of its labels.
        rows, columns = np.nonzero(times == 0)
        bars[rows, columns] = self.gap_bars[columns, gaps[rows, columns]]

        further_scopes, further_bars, further_times = _array(further).reshape(-1, 3).T
        return Placings(
            np.concatenate([np.repeat(scopes, len(self.measures)), further_scopes]),
            np.concatenate([bars.ravel(), further_bars]),
            np.concatenate([times.ravel(), further_times]),
        )

    def _add_products(self, row: ProfileRow, scope: int, further: list[int]) -> None:
        """Adds the bars of the names in a list, and those of versions."""
        labels = row.labels
        for measure, value_place, version_place, stamp_place in self.products:
            value = labels[value_place]
            if value is None or value is NOT_COUNTABLE or not (at := row.stamps[stamp_place].at):
                continue
            version = None if version_place is None else labels[version_place]
            version_numbers = self.numbers.of_version[measure.versions]
            if not measure.many:
                further += scope, version_numbers[value, version], at
                continue
            value_numbers = self.numbers.of_value[measure.name]
            for product, its_version in pair_versions(value, version).items():
                further += scope, value_numbers[product], at
                if measure.versions:
                    further += scope, version_numbers[product, its_version or None], at

    def _gaps(self, times: Numbers, notes: Sequence[Sequence[Raw]], opted_out: list[frozenset[str]]) -> Numbers:
        """Gives what `gap` would for each domain and classifier, as an index of _STATES."""
        gap_number = cache(_gap_number)  # most notes are the same
        rows, places = np.nonzero(times == 0)
        gaps = np.full_like(times, _HAS_RESULT)
        gaps[rows, places] = [
            gap_number(bytes(notes[row][place]), self.scan_types[place] in opted_out[row])
            for row, place in zip(rows.tolist(), places.tolist(), strict=True)
        ]
        return gaps

    def _coverage_bars(self, has_findings: bool, status_gaps: list[int]) -> list[int]:
        """Gives a domain's bar among all domains, and among the findings if it has none."""
        case = has_findings, *status_gaps
        if case not in self.coverage_bars:
            state = coverage_of({_STATES[gap] for gap in status_gaps})
            if state is TallyState.VALUE:
                bars = [self.numbers.of_value[Tally.DOMAINS]["scanned"]]
                state = TallyState.ABSENT
            else:
                bars = [self.numbers.of_state[Tally.DOMAINS, state]]
            if not has_findings:
                bars.append(self.numbers.of_state[Tally.FINDINGS, state])
            self.coverage_bars[case] = bars
        return self.coverage_bars[case]

    def bars_without_profile(self, opted_out: frozenset[str]) -> list[int]:
        gaps = {each.name: why_no_result(None, each.scan_type in opted_out) for each in self.measures}
        status_gaps = [_STATES.index(gaps[each.name]) for each in self.statuses]
        return self._coverage_bars(False, status_gaps) + [self.numbers.of_state[gap] for gap in gaps.items()]
