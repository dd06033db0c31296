"""The labels that each past scan determined. Those that quote a page are kept in the profile only."""

from collections.abc import Mapping
from typing import Any

from classification.profiles import LabelOwner
from classification.runner import Result


def history_entry(results: Mapping[str, Result], owners: Mapping[str, LabelOwner]) -> dict[str, Any]:
    """Builds the data of an observation of the kind "labels"."""
    determined = {name: result for name, result in results.items() if result.determined}
    labels = (label for result in determined.values() for label in result.labels.items())
    return {
        "labels": {name: value for name, value in labels if name in owners and not owners[name].quotes_page},
        "findings": [finding for result in determined.values() for finding in result.findings],
        "classifiers": {name: result.version for name, result in determined.items()},
    }
