from collections.abc import Sequence
from dataclasses import dataclass

from classification.registry import classifier
from classification.results import label


@dataclass(frozen=True, slots=True)
class MatchedRules:
    """The labels of the standing rules that the domain meets."""

    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class RuleLabels:
    labels: Sequence[str] | None = label("abuse.rule_labels", "Labels from standing rules", facet=False, many=True)


@classifier("abuse_rules", version=1)
def classify_rule_labels(matched: MatchedRules) -> RuleLabels:
    """The labels that the abuse desk's own standing rules give the domain."""
    return RuleLabels(sorted(set(matched.labels)) or None)
