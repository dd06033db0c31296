"""Runs classifiers over one domain's facts. One that is skipped or crashes leaves the others intact."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from classification.inputs import Page, ReportedPages
from classification.registry import Classifier, classifiers
from classification.results import CouldNotTell, Finding, Missing, NotApplicable
from classification.signals import Scored

__all__ = ["NOT_SCANNED", "Missing", "OtherView", "OtherViews", "Result", "Runner"]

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
_NOT_SEEN_AGAIN = Missing("only a browser showed it, and this scan has not rendered all of the page")


@dataclass(frozen=True, slots=True)
class OtherView:
    """Inputs that show the same pages in another way."""

    inputs: Mapping[type, Any]
    note: str = ""  # added to the reasons of a signal that fires on it


@dataclass(frozen=True, slots=True)
class OtherViews:
    """An input for the runner itself. A signal that reads pages also judges these, and the worst that fires counts."""

    views: tuple[OtherView, ...] = ()
    # The signals that last fired on a view which this scan lacks, and so cannot clear.
    standing: frozenset[str] = frozenset()


class Runner:
    def __init__(self) -> None:
        self.by_type = {each.result_type: each for each in classifiers().values()}

    def run(self, inputs: Mapping[type, Any], wanted: Iterable[Classifier] | None = None) -> dict[str, Result]:
        """Runs the wanted classifiers, and those that they use. `inputs` holds facts, or Missing, by type."""
        evaluation = _Evaluation(self.by_type, inputs)
        chosen = list(self.by_type.values() if wanted is None else wanted)
        for each in chosen:
            evaluation.value(each.result_type)
        return {each.name: evaluation.results[each.name] for each in chosen}

    def reaches(self, classifier: Classifier, input_type: type) -> bool:
        """Does it use this input, directly or through other classifiers?"""
        return any(
            need.type is input_type or (need.type in self.by_type and self.reaches(self.by_type[need.type], input_type))
            for need in classifier.needs
        )


class _Evaluation:
    """The values that follow from one set of inputs, each worked out once."""

    def __init__(self, producers: Mapping[type, Classifier], inputs: Mapping[type, Any]) -> None:
        self.producers = producers
        self.values = dict(inputs)
        self.results: dict[str, Result] = {}
        others = self.values.pop(OtherViews, OtherViews())
        self.standing = others.standing
        self.others = [(view, _Evaluation(producers, {**self.values, **view.inputs})) for view in others.views]

    def value(self, kind: type) -> Any:
        if kind not in self.values and (producer := self.producers.get(kind)):
            arguments = [self.value(need.type) for need in producer.needs]
            self.values[kind], self.results[producer.name] = _call(producer, arguments)
            if producer.name in self.standing and getattr(self.values[kind], "fired", None) is False:
                self.values[kind], self.results[producer.name] = _without_value(producer, _NOT_SEEN_AGAIN)
            if self.others and issubclass(kind, Scored) and _reads_pages(producer):
                self._judge_other_views(producer)
        return self.values.get(kind, NOT_SCANNED)

    def _judge_other_views(self, signal: Classifier) -> None:
        judged = [(other.value(signal.result_type), view.note) for view, other in self.others]
        firing = [(value, note) for value, note in judged if isinstance(value, Scored) and value.fired]
        if firing:
            worst, note = max(firing, key=lambda each: each[0].score or 0)
            if note:
                worst = replace(worst, reasons=[*(worst.reasons or ()), note])
            self.values[signal.result_type], self.results[signal.name] = worst, _done(signal, worst)


def _reads_pages(classifier: Classifier) -> bool:
    return any(need.type in (Page, ReportedPages) for need in classifier.needs)


def _done(classifier: Classifier, value: Any) -> Result:
    labels = {spec.name: v for name, spec in classifier.labels.items() if (v := getattr(value, name)) is not None}
    return Result(classifier.version, "done", "", labels, tuple(getattr(value, "findings", ())))


def _call(classifier: Classifier, arguments: list[Any]) -> tuple[Any, Result]:
    given = []
    for need, argument in zip(classifier.needs, arguments, strict=True):
        if isinstance(argument, Missing) and not need.optional:
            return _without_value(classifier, argument)
        given.append(None if isinstance(argument, Missing) and not need.told_why else argument)
    try:
        value = classifier.function(*given)
        return value, _done(classifier, value)
    except (CouldNotTell, NotApplicable) as error:
        return _without_value(classifier, Missing(str(error), absent=isinstance(error, NotApplicable)))
    except Exception as error:
        log.exception("classifier %s failed", classifier.name)
        reason = f"{classifier.name} failed with {type(error).__name__}"
        return Missing(reason), Result(classifier.version, "failed", reason)


def _without_value(classifier: Classifier, missing: Missing) -> tuple[Missing, Result]:
    return missing, Result(classifier.version, "absent" if missing.absent else "skipped", missing.reason)
