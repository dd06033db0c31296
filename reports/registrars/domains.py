"""A registrar's domains. They are read from the registry's data at each request, so a transfer counts at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from django.db.models import QuerySet

from classification import profiles
from classification.profiles import Current
from classification.scoring import PARTS, ScoreTest
from classification.search import by_name
from reports.registrars.indicators import SCORE
from reports.registrars.shown import Results
from scans.models import Domain
from scans.probes.names import BadName, normalise

_CHUNK = 1000


@dataclass(frozen=True, slots=True)
class Fault:
    domain: str
    unicode: str
    code: str
    severity: str
    title: str
    problem: str
    advice: str
    seen_at: datetime
    unconfirmed: bool  # the scan met a failure that may be temporary, and is going to be repeated


@dataclass(frozen=True, slots=True)
class DomainResults:
    domain: str
    unicode: str
    active: bool
    scanned_at: datetime | None = None
    score: int | None = None
    labels: dict[str, Any] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)

    def count(self, severity: str) -> int:
        return sum(fault.severity == severity for fault in self.faults)

    @property
    def errors(self) -> int:
        return self.count("error")

    @property
    def warnings(self) -> int:
        return self.count("warning")

    @property
    def failed_tests(self) -> list[ScoreTest]:
        failed = self.labels.get("standards.failed", ())
        tests = [test for part in PARTS for test in part.tests if test.name in failed]
        return sorted(tests, key=lambda test: -test.points)


def portfolio(registrar: str, search: str = "") -> QuerySet[Domain]:
    """Selects the registrar's domains that are in the zone."""
    domains = Domain.objects.filter(registrar=registrar, active=True).only("name", "active")
    return by_name(domains, search) if search.strip() else domains


def find_domain(registrar: str, name: str) -> Domain | None:
    """Finds one of its domains, also if that has left the zone, as a suspended one has."""
    try:
        return Domain.objects.filter(registrar=registrar, name=normalise(name)).first()
    except BadName:
        return None


def faults_of(domain: Domain, current: Current, shown: Results) -> list[Fault]:
    faults = []
    for finding in shown.findings(current):
        kind = shown.kinds[finding.code]
        faults.append(
            Fault(
                domain=domain.name,
                unicode=domain.unicode_name,
                code=kind.code,
                severity=kind.severity,
                title=kind.title,
                problem=finding.message.removesuffix(kind.advice).strip(),
                advice=kind.advice,
                seen_at=datetime.fromtimestamp(current.sources.results[finding.classifier].at, UTC),
                unconfirmed=current.unconfirmed,
            )
        )
    return faults


def with_results(domains: Sequence[Domain]) -> list[DomainResults]:
    shown = Results()
    stored = profiles.load([domain.pk for domain in domains if domain.active])
    found = []
    for domain in domains:
        if current := stored.get(domain.pk):
            labels = shown.labels(current)
            faults = faults_of(domain, current, shown)
            score = labels.get(SCORE.label)
            found.append(
                DomainResults(domain.name, domain.unicode_name, True, current.scanned_at, score, labels, faults)
            )
        else:
            found.append(DomainResults(domain.name, domain.unicode_name, domain.active))
    return found


def all_results(domains: QuerySet[Domain]) -> Iterator[DomainResults]:
    after = 0
    while chunk := list(domains.filter(pk__gt=after).order_by("pk")[:_CHUNK]):
        yield from with_results(chunk)
        after = chunk[-1].pk
