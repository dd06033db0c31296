"""Measures each signal against the analysts' verdicts."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, Q

from abuse.models import CaseSignal
from abuse.models.cases import Verdict
from abuse.suggested_thresholds import Suggestion, suggest, verdicts_by_signal
from classification.policy import current_thresholds
from classification.signals import abuse_signals
from scans.limits import cutoffs


@dataclass(frozen=True, slots=True)
class Precision:
    signal: str
    title: str
    threshold: float
    confirmed: int
    dismissed: int
    undecided: int
    suggestion: Suggestion | None

    @property
    def percent(self) -> float | None:
        """Returns the share of decided cases that were confirmed, or None until one is decided."""
        decided = self.confirmed + self.dismissed
        return 100 * self.confirmed / decided if decided else None


def precision_by_signal() -> list[Precision]:
    signals = CaseSignal.objects.filter(~Q(verdict="") | Q(case__needs_verdict=True))
    signals = signals.filter(case__opened_at__gte=cutoffs()["web"])
    rows = signals.values_list("name", "verdict").annotate(count=Count("pk")).order_by()
    counts = Counter({(name, verdict): count for name, verdict, count in rows})
    verdicts = verdicts_by_signal()
    thresholds = current_thresholds()
    return [
        Precision(
            signal=name,
            title=signal.title,
            threshold=thresholds[name],
            confirmed=counts[name, Verdict.CONFIRMED],
            dismissed=counts[name, Verdict.DISMISSED],
            undecided=counts[name, ""],
            suggestion=suggest(verdicts[name], thresholds[name]),
        )
        for name, signal in abuse_signals().items()
    ]
