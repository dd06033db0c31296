"""What follows from each turn in a case. These run in the transaction that makes the change."""

from abuse.models import Case
from abuse.risk import rescoring


def case_opened(case: Case) -> None:
    """The case has its first signals and URLs, and its rank."""


def case_confirmed(case: Case) -> None:
    """An analyst has confirmed the case, or further URLs of it."""
    rescoring.after_verdict(case)


def case_returned(case: Case) -> None:
    """A page of a mitigated case is up again, so the case is confirmed again."""


def case_closed(case: Case) -> None:
    """The case has its outcome. This is called again if the outcome is corrected."""


def verdict_reversed(case: Case) -> None:
    """The case has lost its verdict and its outcome."""
    rescoring.after_verdict(case)
