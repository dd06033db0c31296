"""Turns indicators into reports, which make their domains due at once."""

import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from django.db import transaction
from django.template.defaultfilters import pluralize
from django.utils import timezone

from abuse import cases
from abuse.models import Report
from abuse.models.cases import Source
from abuse.suspicious.indicators import Indicator
from abuse.suspicious.lists import read_indicators
from abuse.suspicious.matching import match_hosts
from core.audit import audit
from core.bulk import chunks
from core.pieces import pieces
from scans import revision
from scans.importers.rows import Unreadable
from scans.models import Domain
from scans.probes.text import clean
from schedules.due_times import reschedule

PIECE = 400  # reports in one transaction, which takes about half a second
MAX_MATCHES = 500_000  # of one list, since they are held in memory
_MAX_EXAMPLES = 100
UNREADABLE = "unreadable"
BYSTANDER = "named but not accused"


@dataclass(frozen=True, slots=True)
class MatchedIndicator:
    """An indicator, and the domain of ours that it is about."""

    name: str
    zone_id: int | None
    indicator: Indicator

    @property
    def url(self) -> str:
        return self.indicator.url


@dataclass
class ReportingResult:
    reports: list[Report] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)  # by reason
    examples: list[str] = field(default_factory=list)  # the first that were dropped, each with its reason
    on_drop: Callable[[str], None] | None = None  # is told of all of them

    def drop(self, reason: str, example: str = "") -> None:
        self.dropped[reason] += 1
        if not example:
            return
        if len(self.examples) < _MAX_EXAMPLES:
            self.examples.append(clean(example, 400))
        if self.on_drop:
            self.on_drop(clean(example, 400))

    def bad_row(self, line: int, cause: str) -> None:
        self.drop(UNREADABLE, f"line {line}: {cause}")

    def left_out(self, text: str, reason: str) -> None:
        self.drop(BYSTANDER, f"{text[:200]}: {reason}")

    @property
    def summary(self) -> str:
        reports = len(self.reports)
        domains = len({report.domain_id for report in self.reports})
        made = f"{reports:,} report{pluralize(reports)} on {domains:,} domain{pluralize(domains)}."
        dropped = "; ".join(f"{count:,} {reason}" for reason, count in self.dropped.most_common())
        return f"{made} Dropped: {dropped}." if dropped else made


def report_text(text: str, by: str, note: str = "") -> ReportingResult:
    """Reports the names and URLs that a person pasted. Raises Unreadable."""
    outcome = ReportingResult()
    return report(match_text(text, outcome), by, note, outcome)


def match_text(text: str, outcome: ReportingResult) -> list[MatchedIndicator]:
    """Reads what a person pasted, and finds its domains. It writes nothing. Raises Unreadable."""
    file = io.BytesIO(text.encode(errors="replace"))
    indicators = read_indicators(file, outcome.bad_row, typed=True, on_left_out=outcome.left_out)
    return list(match_indicators(indicators, outcome, by_hand=True))


def report(
    found: list[MatchedIndicator],
    by: str,
    note: str,
    outcome: ReportingResult,
    on_progress: Callable[[int], None] | None = None,
) -> ReportingResult:
    """Saves a person's reports in pieces. If it is stopped, the pieces before that stay, and are audited."""
    try:
        for piece in pieces(found, PIECE):
            with transaction.atomic():
                reports = save_reports(piece, by, note)
            outcome.reports += reports
            if on_progress:
                on_progress(len(outcome.reports))
    finally:
        if outcome.reports:
            audit(by, "report", outcome.summary)
    return outcome


def match_indicators(
    indicators: Iterable[Indicator], outcome: ReportingResult, *, by_hand: bool
) -> Iterator[MatchedIndicator]:
    """Yields each indicator about a domain of ours once, with the page to fetch as its URL. Raises Unreadable."""
    seen = set()
    for chunk in chunks(indicators, 5000):
        matches = match_hosts({each.host for each in chunk}, by_hand=by_hand)
        for indicator in chunk:
            match = matches[indicator.host]
            if match.reason:
                outcome.drop(match.reason, f"{indicator.host}: {match.reason}")
                continue
            if indicator.offline and not by_hand:
                outcome.drop("offline")
                continue
            if not indicator.url and indicator.host != match.name:  # the domain's scan would not visit this host
                indicator = indicator._replace(url=f"http://{indicator.host}/")
            if (match.name, indicator.url) not in seen:
                seen.add((match.name, indicator.url))
                if len(seen) > MAX_MATCHES:
                    raise Unreadable(f"It would make over {MAX_MATCHES:,} reports, which is the limit for one list.")
                yield MatchedIndicator(match.name, match.zone_id, indicator)


def _lock_domains(names: Iterable[str]) -> None:
    """Locks the domains in the order of their ids, as a verdict does, so that the two cannot deadlock."""
    ids = Domain.objects.values_list("pk", flat=True)
    known = sorted(pk for chunk in chunks(names, 2000) for pk in ids.filter(name__in=chunk))
    for chunk in chunks(known, 2000):
        list(ids.filter(pk__in=chunk).order_by("pk").select_for_update(no_key=True))


def save_reports(
    found: list[MatchedIndicator], source: str, note: str = "", channel: str = Source.PERSON
) -> list[Report]:
    """Saves reports, makes their domains due and opens their cases. Call it in a transaction."""
    now = timezone.now()
    zones = {match.name: match.zone_id for match in found}
    _lock_domains(zones)
    domains: dict[str, Domain] = {}
    for names in chunks(sorted(zones), 2000):
        Domain.objects.bulk_create([Domain(name=name, zone_id=zones[name]) for name in names], ignore_conflicts=True)
        for domain in Domain.objects.filter(name__in=names, zone=None):
            if zones[domain.name]:
                Domain.objects.filter(pk=domain.pk).update(zone_id=zones[domain.name])
        Domain.objects.filter(name__in=names).update(reported_at=now)
        domains |= {domain.name: domain for domain in Domain.objects.filter(name__in=names)}
    reschedule([domain.pk for domain in domains.values()])
    revision.advance()  # a reported name may be new to its zone
    note = clean(note, 2000)
    reports = [
        Report(
            domain=domains[match.name],
            url=match.url,
            source=source[:200],
            note="; ".join(filter(None, [note, match.indicator.note])),
            threat=match.indicator.threat,
            reported_at=now,
        )
        for match in found
    ]
    for chunk in chunks(reports, 2000):
        cases.add_reports(Report.objects.bulk_create(chunk), channel)
    return reports
