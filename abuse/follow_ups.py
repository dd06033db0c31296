"""What follows from each turn in a case. These run in the transaction that makes the change."""

from abuse.alerts import events
from abuse.models import Case
from abuse.models.alerts import AlertKind
from abuse.playbooks import planning
from abuse.risk import rescoring
from abuse.suspensions import approvals


def case_opened(case: Case) -> None:
    """The case has its first signals and URLs, and its rank."""
    events.add(AlertKind.NEW, case)


def case_confirmed(case: Case) -> None:
    """An analyst has confirmed the case, or further URLs of it."""
    rescoring.after_verdict(case)
    planning.plan(case)


def case_returned(case: Case) -> None:
    """A page of a mitigated case is up again, so the case is confirmed again."""
    planning.plan(case)
    events.add(AlertKind.RETURNED, case)


def case_closed(case: Case) -> None:
    """The case has its outcome. This is called again if the outcome is corrected."""
    planning.pause(case)
    approvals.withdraw_outdated(case)


def verdict_reversed(case: Case) -> None:
    """The case has lost its verdict and its outcome."""
    rescoring.after_verdict(case)
    planning.forget(case)
    approvals.withdraw_outdated(case)
