"""The columns of the domain list that show results."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from django.template.defaultfilters import pluralize
from django.utils.html import format_html

from classification import profiles, risk
from classification.admin.badges import HEADLINES, badge
from classification.opt_outs import opted_out_types
from classification.outdated import scan_type_by_classifier
from classification.profiles import Current
from classification.registry import label_specs
from classification.versions import VersionRange
from classification.wording import label_text
from core.admin.badges import Badge
from scans.models import Domain
from scans.scan_types import scan_types


@dataclass(frozen=True, slots=True)
class RowResults:
    current: Current | None = None
    opted_out: Sequence[str] = ()  # scan types
    outdated: frozenset[str] = frozenset()  # classifiers
    risk: dict[str, Any] = field(default_factory=dict)  # labels, which need no scan


def attach_results(domains: Sequence[Any]) -> None:
    """Loads what the columns show of these domains."""
    current = profiles.load([domain.pk for domain in domains])
    opted_out = opted_out_types(domains, current)
    risks = risk.latest_labels(domains)
    for domain in domains:
        profile = current.get(domain.pk)
        outdated = frozenset(profiles.outdated(profile) if profile else ())
        domain.results = RowResults(profile, opted_out[domain.pk], outdated, risks.get(domain.pk, {}))


def results_of(domain: Domain) -> RowResults:
    return getattr(domain, "results", RowResults())


class LabelColumn:
    """Shows one label in the list, with its date if it was kept from an earlier scan."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.short_description = HEADLINES[label].title if label in HEADLINES else label_specs()[label].title
        self.__name__ = label.replace(".", "_")

    @cached_property
    def classifier(self) -> str:
        return profiles.label_owners()[self.label].classifier

    def __call__(self, domain: Domain) -> str:
        results = results_of(domain)
        if self.label in results.risk:
            return label_text(results.risk[self.label])
        if not results.current or self.label not in results.current.labels:
            return "–"
        value = results.current.labels[self.label]
        is_past = self._is_past(results)
        shown = badge(self.label, value, is_past) if self.label in HEADLINES else self._text(value, is_past)
        if day := self._kept_since(results.current, is_past):
            return format_html('{} <span class="quiet nowrap">{}</span>', shown, day)
        return shown

    def value(self, domain: Domain) -> str:
        """Gives the cell as plain text."""
        results = results_of(domain)
        if self.label in results.risk:
            return label_text(results.risk[self.label])
        if not results.current or self.label not in results.current.labels:
            return ""
        is_past = self._is_past(results)
        text = self._text(results.current.labels[self.label], is_past)
        return f"{text} {self._kept_since(results.current, is_past)}".strip()

    def _text(self, value: Any, is_past: bool) -> str:
        return f"was {label_text(value)}" if is_past else label_text(value)

    def _is_past(self, results: RowResults) -> bool:
        return self.classifier in results.outdated or scan_type_by_classifier()[self.classifier] in results.opted_out

    def _kept_since(self, current: Current, is_past: bool) -> str:
        if not is_past and not profiles.is_kept(current, self.classifier):
            return ""
        return f"{datetime.fromtimestamp(current.sources.results[self.classifier].at, UTC):%Y-%m-%d}"


class VersionColumn:
    """Shows the version of one product."""

    def __init__(self, wanted: VersionRange) -> None:
        self.wanted = wanted
        self.short_description = f"Version of {wanted.product}"
        self.__name__ = "version"

    def __call__(self, domain: Domain) -> str:
        current = results_of(domain).current
        found = self.wanted.found(current.labels) if current else {}
        return ", ".join(dict.fromkeys(version or "not known" for version in found.values()))


def problem_badges(results: RowResults) -> list[Badge]:
    current = results.current
    labels = (current.labels if current else {}) | results.risk
    badges = [Badge("abuse", "error")] if labels.get("abuse.flagged") else []
    severities = [finding.severity for finding in current.findings] if current else []
    for severity in ("error", "warning"):
        if count := severities.count(severity):
            badges.append(Badge(f"{count} {severity}{pluralize(count)}", severity))
    return badges


def state_badges(domain: Domain, opted_out: Sequence[str]) -> list[Badge]:
    """Marks a name that has left its zone, or has opted out."""
    badges = [] if domain.active else [Badge("no longer in the zone", "warning")]
    if opted_out:
        is_whole = len(opted_out) == len(scan_types())
        badges.append(Badge("opted out" if is_whole else f"opted out of {', '.join(opted_out)}", "warning"))
    return badges
