"""The figures of a scorecard, worked out from the counts. Their cost does not depend on the number of domains."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet, Sum

from classification.scoring import PARTS
from reports.models import Tally
from reports.models.counts import TallyState


@dataclass(frozen=True, slots=True)
class Indicator:
    """The average of a score, or the percentage of domains with a good value. Both are of the domains that have one."""

    label: str
    title: str
    good: tuple[str, ...] = ()  # as a tally holds them; empty for a score

    def points(self, value: str) -> int:
        if self.good:
            return 100 if value in self.good else 0
        return int(value)


SCORE = Indicator("standards.score", "Standards score")
SCORE_PARTS = tuple(Indicator(f"standards.{part.name}", part.title) for part in PARTS)
SHARES = (
    Indicator("dns.dnssec", "Signed with DNSSEC", ("secure",)),
    Indicator("tls.status", "Valid certificate", ("valid",)),
    Indicator("web.https_redirect", "Redirects to HTTPS", ("true",)),
    Indicator("mail.dmarc", "DMARC is enforced", ("reject", "quarantine")),
    Indicator("mail.starttls", "Mail has STARTTLS", ("true",)),
    Indicator("ipv6.ready", "Ready for IPv6", ("true",)),
)
INDICATORS = (SCORE, *SCORE_PARTS, *SHARES)


@dataclass(slots=True)
class Average:
    points: int = 0
    domains: int = 0

    @property
    def value(self) -> float | None:
        return round(self.points / self.domains, 1) if self.domains else None


def averages(
    tallies: QuerySet[Tally], by: str, indicators: Collection[Indicator] = INDICATORS
) -> dict[tuple[Any, Indicator], Average]:
    """Averages the indicators for each value of the column `by`, such as each day. A missing key has no value."""
    by_label = {each.label: each for each in indicators}
    rows = tallies.filter(measure__in=by_label, state=TallyState.VALUE)
    found: dict[tuple[Any, Indicator], Average] = defaultdict(Average)
    for key, label, value, count in rows.values_list(by, "measure", "value").annotate(Sum("count")):
        indicator = by_label[label]
        average = found[key, indicator]
        average.points += indicator.points(value) * count
        average.domains += count
    return found
