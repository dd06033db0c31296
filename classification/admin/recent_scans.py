"""What each of a domain's recent scans changed: labels that came, went or differ, and findings."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec

from classification.admin.badges import HEADLINES
from classification.outdated import SERVICES
from classification.profiles import label_owners
from classification.registry import finding_kinds, finding_owners, label_specs
from classification.results import Finding
from classification.wording import label_text
from core.clock import horizon
from scans.models import Domain, Observation

_SHOWN = 30  # scans
_READ = 2 * _SHOWN  # the older ones give the values to compare with


@dataclass(frozen=True, slots=True)
class RecentScan:
    at: datetime
    changes: list[str]
    is_earliest: bool


@dataclass(frozen=True, slots=True)
class _Entry:
    """What `classification.history` stores of a scan."""

    labels: dict[str, Any]
    findings: tuple[Finding, ...] = ()
    classifiers: dict[str, int] | None = None  # those that reached a result


class _Replay:
    """Follows a domain through its scans, oldest first. As in the profile, a scan replaces only what it determined."""

    def __init__(self) -> None:
        specs = label_specs()
        self.specs = {name: specs[name] for name in (*HEADLINES, *specs) if specs[name].facet}
        self.label_owners = label_owners()
        self.finding_owners = finding_owners()
        self.titles = {code: kind.title for code, kind in finding_kinds().items()}
        self.labels: dict[str, Any] = {}  # None for one that was looked for and not found
        self.findings: dict[str, list[str]] = {}  # the messages by code

    def take(self, entry: _Entry) -> list[str]:
        return [*self._take_findings(entry), *self._take_labels(entry)]

    def _take_labels(self, entry: _Entry) -> Iterator[str]:
        for name, spec in self.specs.items():
            value = entry.labels.get(name)
            if value is None and self.label_owners[name].classifier not in (entry.classifiers or ()):
                continue
            if name not in self.labels:
                if value is not None and value is not False:
                    yield f"{spec.title}: {_shown(name, value)} (first result)"
            elif value is None and isinstance(self.labels[name], bool):  # "none" would read as "no"
                yield f"{spec.title}: {_shown(name, self.labels[name])} → not known"
            elif value != self.labels[name]:
                yield f"{spec.title}: {_shown(name, self.labels[name])} → {_shown(name, value)}"
            self.labels[name] = value

    def _take_findings(self, entry: _Entry) -> Iterator[str]:
        found: dict[str, list[str]] = defaultdict(list)
        for finding in entry.findings:
            found[finding.code].append(finding.message)
        for code, messages in found.items():
            if code not in self.findings:
                yield f"New finding: {self.titles.get(code, code)}"
            elif _causes(messages) != _causes(self.findings[code]):
                yield f"Changed finding: {self.titles.get(code, code)}. {' '.join(messages)}"
        for code in sorted(self.findings.keys() - found.keys()):
            if not self.finding_owners.get(code, set()).isdisjoint(entry.classifiers or ()):
                yield f"Finding gone: {self.titles.get(code, code)}"
                del self.findings[code]
        self.findings |= found


def _shown(name: str, value: Any) -> str:
    if value is None:
        return "none"
    return label_text(value).replace("_", " ") if name in HEADLINES else label_text(value)


def _causes(messages: list[str]) -> set[str]:
    """Gives the messages without their numbers, since a count of days or bytes differs in each scan."""
    return {re.sub(r"\b\d[\d,]*\b( (day|hour|minute)s?)?", "", message) for message in messages}


def _undecided(entry: _Entry, kinds: set[str]) -> Iterator[str]:
    for kind, service in SERVICES.items():
        if kind in kinds and service.label not in entry.labels:
            yield f"{HEADLINES[service.label].title}: could not tell"


def recent_scans(domain: Domain, cutoff: datetime) -> list[RecentScan]:
    """Gives the scans since the cut-off, newest first."""
    observations = Observation.objects.filter(domain=domain, collected_at__range=(cutoff, horizon()))
    labelled = observations.filter(kind=Observation.LABELS, data_class="web").order_by("-collected_at")
    stored = dict(labelled[:_READ].with_json("collected_at"))
    kinds: dict[datetime, set[str]] = defaultdict(set)
    for at, kind in observations.filter(collected_at__in=list(stored)).values_list("collected_at", "kind"):
        kinds[at].add(kind)
    replay = _Replay()
    scans: list[RecentScan] = []
    for at in sorted(stored):
        entry = msgspec.json.decode(stored[at], type=_Entry)
        changes = [*_undecided(entry, kinds[at]), *replay.take(entry)]
        scans.append(RecentScan(at, changes if scans else [], is_earliest=not scans))
    return scans[::-1][:_SHOWN]
