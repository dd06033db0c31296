"""Finds the kept results that describe something which has since stopped answering.

They stay in the record with their date, to compare with if it comes back, but are not counted as true of it now.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from classification.inputs import Page
from classification.registry import Classifier, classifiers
from classification.runner import Runner
from scans.scan_types import scan_types


@dataclass(frozen=True, slots=True)
class Service:
    classifier: str  # the one that gives its status
    label: str
    down: tuple[str, ...]  # the statuses in which it serves nothing


SERVICES = {
    "dns": Service("dns_status", "dns.status", ("unreachable", "nxdomain")),
    "smtp": Service("mail_status", "mail.status", ("unreachable", "refused", "no_mx", "null_mx")),
    "web": Service("web_status", "web.status", ("unreachable", "error", "forbidden", "no_address")),
}


def _scan_type(classifier: Classifier, runner: Runner) -> str:
    if runner.reaches(classifier, Page):
        return "web"
    used = [name for name, each in scan_types().items() if runner.reaches(classifier, each.facts)]
    return used[-1] if used else ""


@cache
def _scan_types(names: tuple[str, ...]) -> dict[str, str]:
    runner = Runner()
    return {name: _scan_type(classifiers()[name], runner) for name in names}


def scan_type_by_classifier() -> dict[str, str]:
    """Gives the last scan type that each classifier rests on, or "" for one that needs none."""
    return _scan_types(tuple(classifiers()))


def outdated_classifiers(labels: Mapping[str, Any], times: Mapping[str, int], skipped: Collection[str]) -> set[str]:
    """Names the classifiers whose results date from before their service, or the domain's DNS, was found down.

    `times` says when each result was determined, and `skipped` which classifiers last could not tell.
    """
    down_at = {
        kind: times[service.classifier]
        for kind, service in SERVICES.items()
        if labels.get(service.label) in service.down and service.classifier in times
    }
    if not down_at:
        return set()
    rests_on = scan_type_by_classifier()
    still_true = {SERVICES[kind].classifier for kind in down_at}
    outdated = set()
    for name, at in times.items():
        kind = rests_on.get(name)
        if not kind or name in still_true:
            continue
        found_down = down_at.get(kind, down_at.get("dns"))
        if found_down is not None and (at < found_down or name in skipped):
            outdated.add(name)
    return outdated
