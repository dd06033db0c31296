"""What follows from each turn in a case. These run in the transaction that makes the change."""

from collections.abc import Sequence

from abuse.alerts import events
from abuse.models import Case
from abuse.models.alerts import AlertKind
from abuse.playbooks import planning
from abuse.risk import rescoring
from abuse.suspensions import approvals


def case_opened(case: Case) -> None:
    """The case has its first signals and URLs, and its rank."""
    events.add(AlertKind.NEW, case)


def cases_confirmed(cases: Sequence[Case]) -> None:
    """An analyst has confirmed the cases, or further URLs of them."""
    rescoring.after_verdicts(cases)
    planning.plan_all(cases)


def case_returned(case: Case) -> None:
    """A page of a mitigated case is up again, so the case is confirmed again."""
    planning.plan(case)
    events.add(AlertKind.RETURNED, case)


def cases_closed(cases: Sequence[Case]) -> None:
    """The cases have their outcome. This is called again if an outcome is corrected."""
    planning.pause(cases)
    approvals.withdraw_outdated(cases)


def verdict_reversed(case: Case) -> None:
    """The case has lost its verdict and its outcome."""
    rescoring.after_verdicts([case])
    planning.forget(case)
    approvals.withdraw_outdated([case])
