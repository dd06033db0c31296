"""Reads the current labels of all active domains in slices, and says why a domain lacks a label."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast

from classification import profiles
from classification.models import Profile
from classification.registry import finding_owners
from reports.counts.measures import Measure, label_measures
from reports.models import Tally
from reports.models.counts import TallyState
from scans.limits import cutoffs
from scans.models import Domain
from scans.opt_outs import OptOutList
from scans.probes.names import parent_of
from scans.scan_types import scan_types

SLICE = 2000  # domains per query, so that no transaction lasts long
_NOT_SCANNED = "not scanned"
_NO_OPT_OUT: frozenset[str] = frozenset()
_OUTDATED = ("skipped", "it has stopped answering")


@dataclass(slots=True)
class _Sources:
    """profiles.Sources, without the part that is slow to decode."""

    results: dict[str, tuple[int, int]] = field(default_factory=dict)
    notes: dict[str, tuple[str, str]] = field(default_factory=dict)


_labels = msgspec.json.Decoder(dict[str, Any])
_codes = msgspec.json.Decoder(list[str])
_sources = msgspec.json.Decoder(_Sources)


class CountedDomain(NamedTuple):
    """One domain, without anything that has expired or is outdated."""

    domain_id: int
    name: str
    zone_id: int
    registrar: str
    labels: dict[str, Any]
    codes: list[str]
    results: Mapping[str, tuple[int, int]]  # by classifier: version and Unix time
    notes: Mapping[str, tuple[str, str]]  # by classifier: status and reason
    opted_out: frozenset[str]  # scan types; "" if it is all of them


class StoredDomain(NamedTuple):
    """A domain and its profile, whose JSON is not decoded yet."""

    domain_id: int
    name: str
    zone_id: int | None
    registrar: str
    sources: str = "{}"
    labels: str = "{}"
    codes: str = "[]"
    outdated: str = ""
    has_expired_results: bool = False
    has_profile: bool = False


class ZoneReader:
    def __init__(self, now: datetime | None = None) -> None:
        self.cutoffs = cutoffs(now)
        self.opt_outs = OptOutList()
        self.measures = label_measures()
        self.label_owners = {name: owner.classifier for name, owner in profiles.label_owners().items()}
        self.finding_owners = finding_owners()

    def stored_slices(self, domains: QuerySet[Domain] | None = None, after: int = 0) -> Iterator[list[StoredDomain]]:
        rows = (Domain.objects.all() if domains is None else domains).filter(active=True).order_by("pk")
        columns = rows.values_list("pk", "name", "zone_id", "registrar")
        as_text = [Cast(column, TextField()) for column in ("labels", "codes")]
        has_expired = ExpressionWrapper(Q(oldest_at__lt=self.cutoffs["web"]), BooleanField())
        profile_columns = Profile.objects.values_list("pk", "sources", *as_text, "outdated", has_expired, Value(True))
        # Not a join: PostgreSQL would merge it from the first profile on, for every slice.
        while found := list(columns.filter(pk__gt=after)[:SLICE]):
            ids = [row[0] for row in found]
            stored = {row[0]: row[1:] for row in profile_columns.filter(pk__in=ids)}
            yield [StoredDomain(*row, *stored.get(row[0], ())) for row in found]
            after = ids[-1]

    def slices(self, domains: QuerySet[Domain] | None = None, after: int = 0) -> Iterator[list[CountedDomain]]:
        return map(self.decode, self.stored_slices(domains, after))

    def decode(self, domains: list[StoredDomain]) -> list[CountedDomain]:
        entries = self._unexpired([self._entry(each) for each in domains])
        return [self._without(entry, set(each.outdated.split())) for entry, each in zip(entries, domains, strict=True)]

    def opted_out(self, name: str) -> frozenset[str]:
        """Names the scan types that a domain has opted out of."""
        host = name if self.opt_outs.domains else ""
        while host and host not in self.opt_outs.domains:
            host = parent_of(host)
        if not host:
            return _NO_OPT_OUT
        return frozenset(kind for kind in ("", *scan_types()) if self.opt_outs.covers(kind, name, ""))

    def _entry(self, stored: StoredDomain) -> CountedDomain:
        sources = _sources.decode(stored.sources)
        return CountedDomain(
            domain_id=stored.domain_id,
            name=stored.name,
            zone_id=stored.zone_id or Tally.NO_ZONE,
            registrar=stored.registrar,
            labels=_labels.decode(stored.labels),
            codes=_codes.decode(stored.codes),
            results=sources.results,
            notes=sources.notes,
            opted_out=self.opted_out(stored.name),
        )

    def _without(self, entry: CountedDomain, outdated: set[str]) -> CountedDomain:
        """Drops what these classifiers found before the site, its mail or its DNS stopped answering."""
        if not outdated:
            return entry
        return entry._replace(
            labels={name: value for name, value in entry.labels.items() if self.label_owners.get(name) not in outdated},
            codes=[code for code in entry.codes if outdated.isdisjoint(self.finding_owners.get(code, ()))],
            results={name: stamp for name, stamp in entry.results.items() if name not in outdated},
            notes={**entry.notes, **dict.fromkeys(outdated & entry.results.keys(), _OUTDATED)},
        )

    def _unexpired(self, entries: list[CountedDomain]) -> list[CountedDomain]:
        """Drops expired results. Only the few profiles in which a late purge has left some are loaded in full."""
        limit = self.cutoffs["web"].timestamp()
        doubtful = {
            entry.domain_id
            for entry in entries
            if (entry.results or entry.notes) and min([at for _, at in entry.results.values()], default=0) < limit
        }
        trimmed = profiles.load(doubtful, self.cutoffs) if doubtful else {}
        for place, entry in enumerate(entries):
            if entry.domain_id in doubtful:
                kept = trimmed.get(entry.domain_id) or profiles.Current(self.cutoffs["web"])
                entries[place] = entry._replace(
                    labels=kept.labels,
                    codes=sorted({finding.code for finding in kept.findings}),
                    results=kept.sources.results,
                    notes=kept.sources.notes,
                )
        return entries


def gap(entry: CountedDomain, measure: Measure) -> TallyState:
    """Says why a domain has no value for a label."""
    if measure.classifier in entry.results:
        return TallyState.ABSENT
    return why_no_result(entry.notes.get(measure.classifier), measure.scan_type in entry.opted_out)


def why_no_result(note: tuple[str, str] | None, has_opted_out: bool) -> TallyState:
    """Says why a classifier has no result for a domain, given the note of its last run."""
    reason = note[1] if note else _NOT_SCANNED
    if has_opted_out or "opted out" in reason:  # the second for an opt-out by network
        return TallyState.OPTED_OUT
    return TallyState.NOT_SCANNED if reason == _NOT_SCANNED else TallyState.FAILED


def coverage(entry: CountedDomain, status_measures: list[Measure]) -> TallyState:
    """Gives VALUE if any scan type has given the domain a status, or else the reason why none has."""
    return coverage_of({gap(entry, measure) for measure in status_measures})


def coverage_of(gaps: set[TallyState]) -> TallyState:
    if TallyState.ABSENT in gaps:
        return TallyState.VALUE
    if TallyState.FAILED in gaps:
        return TallyState.FAILED
    return TallyState.OPTED_OUT if gaps == {TallyState.OPTED_OUT} else TallyState.NOT_SCANNED


def status_measures() -> list[Measure]:
    return [measure for name, measure in label_measures().items() if name.endswith(".status")]
