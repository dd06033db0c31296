"""What each case adds to the report of the month in which it was opened.

A case is read as it is now, so a reversal or a return needs no bookkeeping. Its entry is stored when it is deleted.
"""

from collections.abc import Iterator
from datetime import UTC, date, datetime
from itertools import chain
from typing import NamedTuple

from dateutil.relativedelta import relativedelta
from django.db import transaction
from django.db.models import Min, QuerySet
from django.utils import timezone

from abuse.models import Case, PastCase
from abuse.models.cases import UNDECIDED, CaseState, Outcome

# Outcomes that only the report has.
WAITING = "waiting"
STILL_UP = "still_up"
NO_VERDICT = "no_verdict"
ERASED = "erased"
_COLUMNS = ("abuse", "source", "registrar", "verdict", "state", "outcome", "opened_at", "decided_at", "mitigated_at")


class Entry(NamedTuple):
    month: date
    abuse: str
    source: str
    registrar: str
    verdict: str
    outcome: str
    minutes_to_verdict: int | None
    minutes_to_mitigation: int | None


def month_of(moment: datetime) -> date:
    return moment.astimezone(UTC).date().replace(day=1)


def _minutes(start: datetime, end: datetime | None) -> int | None:
    # A page may have gone before it was reported.
    return max(0, round((end - start).total_seconds() / 60)) if end else None


def _outcome(state: str, outcome: str) -> str:
    if state in UNDECIDED:
        return WAITING
    if state == CaseState.CONFIRMED:
        return STILL_UP
    return outcome or NO_VERDICT


def _entries(cases: QuerySet[Case]) -> Iterator[Entry]:
    for row in cases.order_by().values_list(*_COLUMNS, named=True).iterator():
        yield Entry(
            month=month_of(row.opened_at),
            abuse=row.abuse,
            source=row.source,
            registrar=row.registrar,
            verdict=row.verdict,
            outcome=_outcome(row.state, row.outcome),
            minutes_to_verdict=_minutes(row.opened_at, row.decided_at),
            minutes_to_mitigation=_minutes(row.opened_at, row.mitigated_at),
        )


def entries_of(month: date) -> list[Entry]:
    start = datetime(month.year, month.month, 1, tzinfo=UTC)
    present = Case.objects.filter(opened_at__gte=start, opened_at__lt=start + relativedelta(months=1))
    past = PastCase.objects.filter(month=month).values_list(*Entry._fields)
    return list(chain(_entries(present), map(Entry._make, past)))


def months() -> list[date]:
    """Lists the months from this one back to that of the first case."""
    now = timezone.now()
    month = month_of(now)
    first_present = month_of(Case.objects.aggregate(first=Min("opened_at"))["first"] or now)
    first_past = PastCase.objects.aggregate(first=Min("month"))["first"] or month
    found: list[date] = []
    while month >= min(first_present, first_past) or not found:
        found.append(month)
        month -= relativedelta(months=1)
    return found


@transaction.atomic
def delete_cases(cases: QuerySet[Case], *, erased: bool) -> int:
    """Deletes cases, keeps their entries, and returns their number."""
    # The lock keeps a purge and an erasure that meet from both counting a case.
    ids = list(cases.select_for_update().values_list("pk", flat=True))
    locked = Case.objects.filter(pk__in=ids)
    this_month = month_of(timezone.now())
    entries = []
    for entry in _entries(locked):
        if entry.outcome in (WAITING, STILL_UP):
            entry = entry._replace(outcome=ERASED if erased else Outcome.EXPIRED)
        entries.append(entry._replace(month=min(entry.month, this_month)))  # the clock may have been ahead
    PastCase.objects.bulk_create(PastCase(**entry._asdict()) for entry in entries)
    locked.delete()
    return len(ids)
