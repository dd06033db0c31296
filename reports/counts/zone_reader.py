"""Reads the current labels of all active domains in slices, and says why a domain lacks a label."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from django.db.models import QuerySet, TextField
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
from scans.scan_types import scan_types

SLICE = 2000  # domains per query, so that no transaction lasts long
_NOT_SCANNED = "not scanned"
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


class _ProfileJson(NamedTuple):
    sources: str = "{}"
    labels: str = "{}"
    codes: str = "[]"
    outdated: str = ""


_NO_PROFILE = _ProfileJson()


def _profiles_as_json(ids: list[int]) -> dict[int, _ProfileJson]:
    as_text = [Cast(column, TextField()) for column in ("labels", "codes")]
    rows = Profile.objects.filter(pk__in=ids).values_list("pk", "sources", *as_text, "outdated")
    return {pk: _ProfileJson(*columns) for pk, *columns in rows}


class ZoneReader:
    def __init__(self, now: datetime | None = None) -> None:
        self.cutoffs = cutoffs(now)
        self.opt_outs = OptOutList()
        self.measures = label_measures()
        self.label_owners = {name: owner.classifier for name, owner in profiles.label_owners().items()}
        self.finding_owners = finding_owners()

    def slices(self, domains: QuerySet[Domain] | None = None, after: int = 0) -> Iterator[list[CountedDomain]]:
        rows = (Domain.objects.all() if domains is None else domains).filter(active=True).order_by("pk")
        columns = rows.values_list("pk", "name", "zone_id", "registrar")
        # Not a join: PostgreSQL would merge it from the first profile on, for every slice.
        while found := list(columns.filter(pk__gt=after)[:SLICE]):
            ids = [row[0] for row in found]
            stored = _profiles_as_json(ids)
            entries = [
                self._entry(pk, name, zone, registrar, stored.get(pk, _NO_PROFILE))
                for pk, name, zone, registrar in found
            ]
            yield [
                self._without(entry, set(stored.get(entry.domain_id, _NO_PROFILE).outdated.split()))
                for entry in self._unexpired(entries)
            ]
            after = ids[-1]

    def _entry(self, pk: int, name: str, zone: int | None, registrar: str, profile: _ProfileJson) -> CountedDomain:
        sources = _sources.decode(profile.sources)
        opted_out: frozenset[str] = frozenset()
        if self.opt_outs.domains:
            opted_out = frozenset(kind for kind in ("", *scan_types()) if self.opt_outs.covers(kind, name, ""))
        return CountedDomain(
            domain_id=pk,
            name=name,
            zone_id=zone or Tally.NO_ZONE,
            registrar=registrar,
            labels=_labels.decode(profile.labels),
            codes=_codes.decode(profile.codes),
            results=sources.results,
            notes=sources.notes,
            opted_out=opted_out,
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
    _, reason = entry.notes.get(measure.classifier, ("", _NOT_SCANNED))
    if measure.scan_type in entry.opted_out or "opted out" in reason:  # the second for an opt-out by network
        return TallyState.OPTED_OUT
    return TallyState.NOT_SCANNED if reason == _NOT_SCANNED else TallyState.FAILED


def coverage(entry: CountedDomain, status_measures: list[Measure]) -> TallyState:
    """Gives VALUE if any scan type has given the domain a status, or else the reason why none has."""
    gaps = {gap(entry, measure) for measure in status_measures}
    if TallyState.ABSENT in gaps:
        return TallyState.VALUE
    if TallyState.FAILED in gaps:
        return TallyState.FAILED
    return TallyState.OPTED_OUT if gaps == {TallyState.OPTED_OUT} else TallyState.NOT_SCANNED


def status_measures() -> list[Measure]:
    return [measure for name, measure in label_measures().items() if name.endswith(".status")]
