"""Registration risk, which a name has before any scan. Only the latest score is stored, so the table is a copy."""

from collections.abc import Iterator

from django.db.models import Count, Max
from django.utils import timezone

from classification import risk
from classification.classifiers.abuse_registration_risk import SIGNAL, judge
from classification.policy import current_policy, current_thresholds
from reports.export.tables import DOMAIN, Column, Part, Row, Table, fitted

_PAGE = 500
RISKS = Table(
    "registration_risks",
    "web",
    "One row per name that was scored as a new registration, scanned or not. Its one partition is the day of the copy.",
    (
        DOMAIN,
        Column("collected_at", "timestamp", "When it was last scored"),
        Column("risky", "boolean", "The label abuse.registration_risk"),
        Column("score", "double", "From 0 to 1"),
        Column("reasons", "json", "Without those that tell of a holder or of verdicts"),
    ),
    snapshot=True,
)


def _pages() -> Iterator[dict[str, list[Row]]]:
    policy = current_policy()
    scores = risk.scored().order_by("pk").values_list("pk", "domain__name", "scored_at", "score", "reasons")
    last = 0
    while page := list(scores.filter(pk__gt=last)[:_PAGE]):
        last = page[-1][0]
        rows: list[Row] = []
        for _, name, scored_at, score, reasons in page:
            result = judge(risk.decoded(score, reasons), policy)
            rows.append((name, scored_at, result.fired, result.score, fitted(result.reasons, "json")))
        yield {RISKS.name: rows}


def risks_part() -> Part:
    mark = current_thresholds()[SIGNAL], *risk.scored().aggregate(Count("pk"), Max("scored_at")).values()
    return Part(RISKS.name, " ".join(map(str, mark)), [RISKS], timezone.now().date(), _pages, alone=True)
