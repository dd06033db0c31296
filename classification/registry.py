"""The classifiers, and through them every label and finding code. A classifier is one decorated function."""

import dataclasses
import importlib
import inspect
import pkgutil
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeVar

from classification.results import FindingKind, LabelSpec, Missing

ENTRY_POINT = "zonewatch.classifiers"

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Need:
    """One parameter of a classifier. When its input is missing, `T | None` gets None, `T | Missing` is told why,
    and a plain `T` skips the classifier.
    """

    type: type
    optional: bool
    told_why: bool = False


@dataclass(frozen=True)
class Classifier:
    name: str
    version: int
    function: Callable[..., Any]
    needs: tuple[Need, ...]
    result_type: type
    labels: dict[str, LabelSpec]  # by field of the result
    findings: tuple[FindingKind, ...]

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""


_registered: dict[str, Classifier] = {}


def _need(annotation: Any) -> Need:
    options = typing.get_args(annotation)
    if type(None) in options or Missing in options:
        wanted = next(option for option in options if option not in (type(None), Missing))
        return Need(wanted, optional=True, told_why=Missing in options)
    return Need(annotation, optional=False)


def classifier(name: str, *, version: int, findings: Sequence[FindingKind] = ()) -> Callable[[F], F]:
    """Register a pure function. Its parameters' types are its inputs: facts, or other classifiers' results.

    It returns a frozen dataclass of its own, with `label` fields and, if it has any, a tuple named `findings`.
    """

    def register(function: F) -> F:
        hints = typing.get_type_hints(function)
        result_type = hints.pop("return", None)
        parameters = inspect.signature(function).parameters
        if not isinstance(result_type, type) or not dataclasses.is_dataclass(result_type):
            raise TypeError(f"classifier {name} must be annotated as returning a dataclass")
        if len(hints) != len(parameters):
            raise TypeError(f"classifier {name} must have a type on each parameter")
        labels = {f.name: f.metadata["label"] for f in dataclasses.fields(result_type) if "label" in f.metadata}
        for other in _registered.values():
            taken = {spec.name for spec in other.labels.values()} & {spec.name for spec in labels.values()}
            if other.name == name or other.result_type is result_type or taken:
                raise ValueError(f"classifier {name} repeats the name, result type or a label of {other.name}")
        needs = tuple(_need(hints[parameter]) for parameter in parameters)
        _registered[name] = Classifier(name, version, function, needs, result_type, labels, tuple(findings))
        return function

    return register


@cache
def _import_modules() -> None:
    package = importlib.import_module("classification.classifiers")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    for entry_point in entry_points(group=ENTRY_POINT):
        entry_point.load()


def classifiers() -> dict[str, Classifier]:
    _import_modules()
    return _registered


def label_specs() -> dict[str, LabelSpec]:
    specs = (spec for each in classifiers().values() for spec in each.labels.values())
    return {spec.name: spec for spec in sorted(specs, key=lambda spec: spec.name)}


def finding_kinds() -> dict[str, FindingKind]:
    kinds = (kind for each in classifiers().values() for kind in each.findings)
    return {kind.code: kind for kind in sorted(kinds, key=lambda kind: kind.code)}
