"""Exports the analysts' verdicts, for use as training labels."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from abuse.models import Case

# By column of the export: the field of Case that it holds.
COLUMNS = {
    "case": "pk",
    "domain": "domain__name",
    "problem": "problem",
    "verdict": "verdict",
    "abuse": "abuse",
    "origin": "origin",
    "score": "score",
    "url": "url",
    "flagged_at": "opened_at",
    "decided_at": "decided_at",
    "by": "decided_by",
}


def _as_json(value: Any) -> Any:
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value


def rows() -> Iterator[dict[str, Any]]:
    """Yields each decided case, with the keys of COLUMNS."""
    cases = Case.objects.unexpired().exclude(verdict="").order_by("pk")
    for case in cases.values(*COLUMNS.values()).iterator(2000):
        yield {column: _as_json(case[field]) for column, field in COLUMNS.items()}
