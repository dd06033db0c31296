"""Runs classifiers over one domain's facts. One that is skipped or crashes leaves the others intact."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from classification.registry import Classifier, classifiers
from classification.results import CouldNotTell, Finding, Missing, NotApplicable

__all__ = ["NOT_SCANNED", "Missing", "Result", "Runner"]

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Result:
    """One classifier's outcome. `done` and `absent` replace its earlier result; `skipped` and `failed` leave it."""

    version: int
    status: Literal["done", "absent", "skipped", "failed"]
    reason: str = ""
    labels: dict[str, Any] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()

    @property
    def determined(self) -> bool:
        return self.status in ("done", "absent")


NOT_SCANNED = Missing("not scanned")


class Runner:
    def __init__(self) -> None:
        self.by_type = {each.result_type: each for each in classifiers().values()}

    def run(self, inputs: Mapping[type, Any], wanted: Iterable[Classifier] | None = None) -> dict[str, Result]:
        """Runs the wanted classifiers, and those that they use. `inputs` holds facts, or Missing, by type."""
        values = dict(inputs)
        results: dict[str, Result] = {}
        chosen = list(self.by_type.values() if wanted is None else wanted)
        for each in chosen:
            self._value(each.result_type, values, results)
        return {each.name: results[each.name] for each in chosen}

    def reaches(self, classifier: Classifier, input_type: type) -> bool:
        """Does it use this input, directly or through other classifiers?"""
        return any(
            need.type is input_type or (need.type in self.by_type and self.reaches(self.by_type[need.type], input_type))
            for need in classifier.needs
        )

    def _value(self, kind: type, values: dict[type, Any], results: dict[str, Result]) -> Any:
        if kind not in values and (producer := self.by_type.get(kind)):
            arguments = [self._value(need.type, values, results) for need in producer.needs]
            values[kind], results[producer.name] = _call(producer, arguments)
        return values.get(kind, NOT_SCANNED)


def _call(classifier: Classifier, arguments: list[Any]) -> tuple[Any, Result]:
    given = []
    for need, argument in zip(classifier.needs, arguments, strict=True):
        if isinstance(argument, Missing) and not need.optional:
            return _without_value(classifier, argument)
        given.append(None if isinstance(argument, Missing) and not need.told_why else argument)
    try:
        value = classifier.function(*given)
        labels = {spec.name: v for name, spec in classifier.labels.items() if (v := getattr(value, name)) is not None}
        return value, Result(classifier.version, "done", "", labels, tuple(getattr(value, "findings", ())))
    except (CouldNotTell, NotApplicable) as error:
        return _without_value(classifier, Missing(str(error), absent=isinstance(error, NotApplicable)))
    except Exception as error:
        log.exception("classifier %s failed", classifier.name)
        reason = f"{classifier.name} failed with {type(error).__name__}"
        return Missing(reason), Result(classifier.version, "failed", reason)


def _without_value(classifier: Classifier, missing: Missing) -> tuple[Missing, Result]:
    return missing, Result(classifier.version, "absent" if missing.absent else "skipped", missing.reason)
