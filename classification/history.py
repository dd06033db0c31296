"""The labels that each past scan determined. Those that quote a page are kept in the profile only."""

from collections.abc import Mapping
from typing import Any

from classification.profiles import Current, LabelOwner, summarisers
from classification.runner import Result


def history_entry(results: Mapping[str, Result], owners: Mapping[str, LabelOwner]) -> dict[str, Any]:
    """Builds the data of an observation of the kind "labels"."""
    # In a fixed order, the entry differs little from the last one, and so takes little room.
    determined = {name: results[name] for name in sorted(results) if results[name].determined}
    labels = (label for result in determined.values() for label in result.labels.items())
    return {
        "labels": {name: value for name, value in labels if name in owners and not owners[name].quotes_page},
        "findings": [finding for result in determined.values() for finding in result.findings],
        "classifiers": {name: result.version for name, result in determined.items()},
    }


def add_summaries(entry: dict[str, Any], current: Current) -> None:
    """Adds to a scan's entry the labels that were worked out from the merged profile, such as the score."""
    for classifier in summarisers():
        if stamp := current.sources.results.get(classifier.name):
            names = (spec.name for spec in classifier.labels.values() if not spec.quotes_page)
            entry["labels"] |= {name: current.labels[name] for name in names if name in current.labels}
            entry["classifiers"][classifier.name] = stamp.version
