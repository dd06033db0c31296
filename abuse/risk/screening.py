"""Scores names that need not be registered yet. It uses no network, and writes nothing."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.utils import timezone

from abuse.risk import candidates
from abuse.risk.background import Background
from abuse.risk.weights import assess, current_weights
from classification import risk as risk_labels
from classification.policy import current_policy
from core import bulk
from scans.importers.rows import Row

BATCH = 5000  # names that are seen together, as one holder's bulk registration for instance


def screen(rows: Iterable[Row], *, with_restricted: bool) -> Iterator[dict[str, Any]]:
    """Yields the `domain` and `labels` of each row, in order. `with_restricted` is for those who may see contacts."""
    policy = current_policy()
    weights = current_weights()
    for chunk in bulk.chunks(rows, BATCH):
        batch = candidates.applied_for(chunk, timezone.now())
        background = Background(batch, policy)
        for candidate in batch:
            labels = risk_labels.labels_of(assess(candidate, background, weights), policy, with_restricted)
            for result in background.name_results(candidate).values():
                labels |= result.labels
            if labels[risk_labels.LABEL] or any(labels.get(signal.label) for signal in background.name_signals):
                labels[risk_labels.FLAGGED] = True  # never false: no page was read
            yield {"domain": candidate.name, "labels": labels}
