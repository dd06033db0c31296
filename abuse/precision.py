"""Measures each signal against the analysts' verdicts."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count

from abuse.models import Case
from abuse.models.cases import CaseState
from classification.policy import current_thresholds
from classification.signals import abuse_signals


@dataclass(frozen=True, slots=True)
class Precision:
    signal: str
    title: str
    threshold: float
    confirmed: int
    dismissed: int
    undecided: int

    @property
    def percent(self) -> float | None:
        """Returns the share of decided cases that were confirmed, or None until one is decided."""
        decided = self.confirmed + self.dismissed
        return 100 * self.confirmed / decided if decided else None


def precision_by_signal() -> list[Precision]:
    rows = Case.objects.unexpired().values_list("problem", "state").annotate(count=Count("pk")).order_by()
    counts = Counter({(problem, state): count for problem, state, count in rows})
    thresholds = current_thresholds()
    return [
        Precision(
            signal=name,
            title=signal.title,
            threshold=thresholds[name],
            confirmed=counts[name, CaseState.CONFIRMED],
            dismissed=counts[name, CaseState.DISMISSED],
            undecided=counts[name, CaseState.OPEN] + counts[name, CaseState.ON_HOLD],
        )
        for name, signal in abuse_signals().items()
    ]
