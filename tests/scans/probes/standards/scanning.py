"""Scans practice domains with the `standards` probe, and judges them."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

import msgspec

from classification.inputs import Subject
from classification.registry import classifiers, depends_on
from classification.runner import Runner
from scans.probes.contract import Target
from scans.probes.dns.probe import probe_dns
from scans.probes.standards.facts import StandardsFacts
from scans.probes.standards.probe import probe_standards
from scans.scan_types import scan_types
from tests.support.probes import run_to_end


@dataclass
class Verdict:
    labels: dict
    codes: set
    facts: StandardsFacts


def judge(name, facts):
    wanted = [each for each in classifiers().values() if depends_on(each, StandardsFacts)]
    results = Runner().run({StandardsFacts: facts, Subject: Subject(name, datetime.now(UTC))}, wanted).values()
    assert not [result.reason for result in results if result.status == "failed"]
    labels = {label: value for result in results for label, value in result.labels.items()}
    return Verdict(labels, {finding.code for result in results for finding in result.findings}, facts)


def targets_for(context, names):
    targets = [Target(name, frozenset({"dns", "standards"})) for name in names]
    return [replace(each, facts=done.facts) for each, done in zip(targets, probe_dns(context, targets), strict=True)]


def scan_targets(context, targets):
    outcomes = run_to_end(probe_standards, context, targets)
    assert not context.gate.held
    stored = {name: msgspec.json.encode(each[-1].facts["standards"]) for name, each in outcomes.items()}
    return {name: judge(name, scan_types()["standards"].decode(data)) for name, data in stored.items()}


def scan_all(practice, context, *domains):
    practice.add(*domains)
    targets = targets_for(context, [domain.name for domain in domains])
    practice.clear_logs()
    return scan_targets(context, targets)


def scan(practice, context, domain):
    return scan_all(practice, context, domain)[domain.name]
