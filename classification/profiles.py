"""A domain's current labels and findings: merging a scan into them, and dropping what has expired."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
from django.db.models import TextField
from django.db.models.functions import Cast
from django.utils import timezone

from classification.inputs import Standing
from classification.models import Profile
from classification.outdated import outdated_classifiers
from classification.registry import Classifier, Need, classifiers
from classification.results import SEVERITIES, Severity
from classification.runner import Result, Runner
from core import bulk
from core.clock import horizon, is_ahead, is_later
from scans.host_keys import foreign_host_keys
from scans.limits import cutoffs as current_cutoffs
from scans.observations import class_of
from scans.scan_types import scan_types

_SUMMARISER_NEEDS = (Need(Standing, optional=False),)


@dataclass(frozen=True, slots=True)
class KeptFinding:
    code: str
    severity: Severity
    message: str
    classifier: str


class Stamp(NamedTuple):
    """Which version of a classifier gave a result, and from which scan. It is stored as a JSON array."""

    version: int
    at: int  # Unix time


class RunNote(NamedTuple):
    """Why a classifier's last run gave no value. It is stored as a JSON array."""

    status: str
    reason: str


class LabelOwner(NamedTuple):
    classifier: str
    quotes_page: bool


@dataclass(slots=True)
class Sources:
    """Where a profile's values came from."""

    results: dict[str, Stamp] = field(default_factory=dict)  # by classifier
    notes: dict[str, RunNote] = field(default_factory=dict)  # by classifier
    observed: dict[str, datetime] = field(default_factory=dict)  # the latest observation of each scan type


@dataclass(slots=True)
class Current:
    """A domain's profile, decoded."""

    scanned_at: datetime
    labels: dict[str, Any] = field(default_factory=dict)  # those that quote a page too
    findings: list[KeptFinding] = field(default_factory=list)
    sources: Sources = field(default_factory=Sources)
    unconfirmed: bool = False


def label_owners() -> dict[str, LabelOwner]:
    """Gives each label's classifier, and whether the label quotes a page."""
    return {
        spec.name: LabelOwner(name, spec.quotes_page)
        for name, classifier in classifiers().items()
        for spec in classifier.labels.values()
    }


def trim(current: Current, cutoffs: Mapping[str, datetime], owners: Mapping[str, LabelOwner]) -> Current | None:
    """Drops what has expired, or has no classifier any more. Gives None when nothing is left."""
    web_cutoff = cutoffs["web"].timestamp()
    content_cutoff = cutoffs["content"].timestamp()
    types = scan_types()
    old = current.sources
    results = {name: stamp for name, stamp in old.results.items() if stamp.at >= web_cutoff}
    observed = {kind: at for kind, at in old.observed.items() if kind in types and at >= cutoffs[class_of(kind)]}
    if not results and not observed:
        return None
    labels = {}
    for name, value in current.labels.items():
        owner = owners.get(name)
        if not owner or owner.classifier not in results:
            continue
        if not owner.quotes_page or results[owner.classifier].at >= content_cutoff:
            labels[name] = value
    findings = [finding for finding in current.findings if finding.classifier in results]
    notes = old.notes if current.scanned_at >= cutoffs["web"] else {}
    return Current(current.scanned_at, labels, findings, Sources(results, notes, observed), current.unconfirmed)


def _without_future(current: Current, scanned_at: datetime) -> Current:
    """Drops what a scan found while the clock was ahead, when valid signatures and certificates seemed expired."""
    limit = horizon()
    old = current.sources
    owners = label_owners()
    results = {name: stamp for name, stamp in old.results.items() if stamp.at <= limit.timestamp()}
    observed = {kind: at for kind, at in old.observed.items() if at <= limit}
    labels = {
        name: value for name, value in current.labels.items() if name in owners and owners[name].classifier in results
    }
    findings = [finding for finding in current.findings if finding.classifier in results]
    return Current(scanned_at, labels, findings, Sources(results, {}, observed), current.unconfirmed)


def _latest(stored: datetime, at: datetime) -> datetime:
    return stored if is_later(stored, at) else at


def merge(before: Current | None, results: Mapping[str, Result], at: datetime, observed: Iterable[str]) -> Current:
    """Merges a scan into a profile. It replaces only what it determined, and nothing that a later scan found."""
    merged = _merge(before or Current(at), results, at, observed)
    summaries = Runner().run({Standing: _standing(merged)}, summarisers())
    return _merge(merged, summaries, merged.scanned_at, ())


def summarisers() -> list[Classifier]:
    """Lists the classifiers that judge the merged profile, and so run after all others."""
    return [each for each in classifiers().values() if each.needs == _SUMMARISER_NEEDS]


def _standing(current: Current) -> Standing:
    past = outdated(current)
    absent = {name for name, note in current.sources.notes.items() if note.status == "absent"}
    past_labels = {spec.name for name in past & classifiers().keys() for spec in classifiers()[name].labels.values()}
    return Standing(
        labels={name: value for name, value in current.labels.items() if name not in past_labels},
        codes=frozenset(finding.code for finding in current.findings if finding.classifier not in past),
        determined=frozenset(current.sources.results.keys() - past - absent),
    )


def _merge(before: Current, results: Mapping[str, Result], at: datetime, observed: Iterable[str]) -> Current:
    if is_ahead(before.scanned_at) and not is_ahead(at):
        before = _without_future(before, at)
    known = classifiers()
    moment = int(at.timestamp())
    now = timezone.now().timestamp()
    labels = dict(before.labels)
    sources = Sources(dict(before.sources.results), dict(before.sources.notes), dict(before.sources.observed))
    replaced: dict[str, Result] = {}
    for name, result in results.items():
        stored = sources.results.get(name)
        is_overtaken = stored is not None and moment < stored.at <= now
        if name not in known or is_overtaken:
            continue
        if result.status == "done":
            sources.notes.pop(name, None)
        elif result.reason != "not scanned" or name not in sources.results:
            sources.notes[name] = RunNote(result.status, result.reason)
        if result.determined:
            replaced[name] = result
            sources.results[name] = Stamp(result.version, moment)
            for spec in known[name].labels.values():
                labels.pop(spec.name, None)
            labels |= result.labels
    for kind in observed:
        sources.observed[kind] = _latest(sources.observed.get(kind, at), at)
    findings = [finding for finding in before.findings if finding.classifier not in replaced]
    for name, result in replaced.items():
        findings += [KeptFinding(each.code, each.severity, each.message, name) for each in result.findings]
    findings.sort(key=lambda finding: (SEVERITIES.index(finding.severity), finding.code))
    return Current(_latest(before.scanned_at, at), labels, findings, sources, before.unconfirmed)


def is_kept(current: Current, classifier: str) -> bool:
    """Is its result from an earlier scan than the latest?"""
    return current.sources.results[classifier].at < int(current.scanned_at.timestamp())


def outdated(current: Current) -> set[str]:
    """Names the classifiers whose kept results describe something that has since stopped answering."""
    times = {name: stamp.at for name, stamp in current.sources.results.items()}
    skipped = {name for name, (status, _) in current.sources.notes.items() if status == "skipped"}
    return outdated_classifiers(current.labels, times, skipped)


def kept_values(current: Current, classifier: str) -> dict[str, list[str]]:
    """Names a classifier's labels and findings, as the record lists them."""
    specs = classifiers()[classifier].labels.values() if classifier in classifiers() else ()
    return {
        "kept_labels": sorted(spec.name for spec in specs if spec.name in current.labels),
        "kept_findings": sorted({each.code for each in current.findings if each.classifier == classifier}),
    }


_labels = msgspec.json.Decoder(dict[str, Any])
_findings = msgspec.json.Decoder(list[KeptFinding])
_sources = msgspec.json.Decoder(Sources)


def load(domain_ids: Collection[int], cutoffs: Mapping[str, datetime] | None = None) -> dict[int, Current]:
    """Loads profiles by domain id, without anything that has expired."""
    cutoffs = cutoffs or current_cutoffs()
    owners = label_owners()
    as_text = [Cast(column, TextField()) for column in ("labels", "quotes", "findings")]  # msgspec is quicker
    rows = Profile.objects.filter(pk__in=domain_ids).values_list("pk", "scanned_at", "unconfirmed", "sources", *as_text)
    found = {}
    for domain_id, scanned_at, unconfirmed, sources, labels, quotes, findings in rows:
        both = _labels.decode(labels) | _labels.decode(quotes)
        stored = Current(scanned_at, both, _findings.decode(findings), _sources.decode(sources), unconfirmed)
        if current := trim(stored, cutoffs, owners):
            found[domain_id] = current
    return found


def split_labels(labels: Mapping[str, Any], owners: Mapping[str, LabelOwner]) -> tuple[dict[str, Any], ...]:
    """Splits labels into those that quote no page, and those that do."""
    quotes = {name: value for name, value in labels.items() if owners[name].quotes_page}
    return {name: value for name, value in labels.items() if name not in quotes}, quotes


def save(profiles: Mapping[int, Current]) -> None:
    owners = label_owners()
    final_urls = [(domain_id, each.labels.get("web.final_url") or "") for domain_id, each in profiles.items()]
    hosts = dict(zip(profiles, foreign_host_keys(final_urls), strict=True))
    rows = []
    for domain_id, current in sorted(profiles.items()):
        plain, quotes = split_labels(current.labels, owners)
        results = current.sources.results
        oldest = min((stamp.at for stamp in results.values()), default=current.scanned_at.timestamp())
        quoted = min((results[owners[name].classifier].at for name in quotes), default=None)
        codes = sorted({finding.code for finding in current.findings})
        oldest_at = datetime.fromtimestamp(oldest, UTC)
        quoted_at = None if quoted is None else datetime.fromtimestamp(quoted, UTC)
        values = plain, quotes, current.findings, codes, bulk.to_json(current.sources), current.unconfirmed
        outdated_names = "".join(f" {name} " for name in sorted(outdated(current)))
        rows.append((domain_id, current.scanned_at, *values, oldest_at, quoted_at, outdated_names, hosts[domain_id]))
    names = ["scanned_at", "labels", "quotes", "findings", "codes", "sources", "unconfirmed", "oldest_at", "quoted_at"]
    bulk.upsert(Profile, ["domain"], [*names, "outdated", "foreign_host"], rows)
