"""Cases as the `cases` command and the API give them."""

from datetime import datetime
from typing import Any

from abuse.case_urls import urls_of
from abuse.models import Case
from abuse.models.cases import LIVE, UNDECIDED, CaseQuerySet, CaseState

STATES = {
    "open": UNDECIDED,
    "confirmed": (CaseState.CONFIRMED,),
    "closed": tuple(state for state in CaseState if state not in LIVE),
}


def all_cases() -> CaseQuerySet:
    """Selects the unexpired cases, with all that `record` reads."""
    return Case.objects.unexpired().select_related("domain").prefetch_related("urls", "signals").order_by("pk")


def _time(at: datetime | None) -> str | None:
    return at.isoformat(timespec="seconds") if at else None


def record(case: Case) -> dict[str, Any]:
    return {
        "id": case.pk,
        "domain": case.domain.name,
        "state": case.public_state,
        "verdict": case.verdict or None,
        "urls": list(dict.fromkeys(each.url for each in urls_of(case))),
        "mitigated_at": _time(case.mitigated_at),
        "needs_verdict": case.needs_verdict,
        "signals": sorted({signal.name for signal in case.signals.all()}),
        "abuse": case.abuse or None,
        "origin": case.origin,
        "source": case.source,
        "outcome": case.outcome or None,
        "opened_at": _time(case.opened_at),
        "decided_at": _time(case.decided_at),
    }
