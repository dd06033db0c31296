"""The classifiers, and through them every label and finding code. A classifier is one decorated function."""

import dataclasses
import importlib
import inspect
import pkgutil
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import entry_points
from typing import Any, TypeVar

from classification.results import FindingKind, LabelSpec, Missing

ENTRY_POINT = "zonewatch.classifiers"

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Need:
    """One parameter of a classifier.

    When its input is missing, `T | None` gets None, `T | Missing` is told why, and a plain `T` skips the classifier.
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
    collects: Need | None = None  # its `*results` parameter, which `needs` ends with, once for each result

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
    """Registers a pure function. Its parameters' types are its inputs: facts, or other classifiers' results.

    It returns a frozen dataclass of its own, with `label` fields and, if it has any, a tuple named `findings`.
    A last parameter `*results: Base | Missing` gets one result for each of `classifiers_returning(Base)`.
    """

    def register(function: F) -> F:
        add(describe(function, name, version, findings))
        return function

    return register


def describe(function: Callable[..., Any], name: str, version: int, findings: Sequence[FindingKind]) -> Classifier:
    """Reads a function's inputs and labels from its annotations."""
    hints = typing.get_type_hints(function)
    result_type = hints.pop("return", None)
    parameters = inspect.signature(function).parameters
    if not isinstance(result_type, type) or not dataclasses.is_dataclass(result_type):
        raise TypeError(f"classifier {name} must be annotated as returning a dataclass")
    if len(hints) != len(parameters):
        raise TypeError(f"classifier {name} must have a type on each parameter")
    labels = {f.name: f.metadata["label"] for f in dataclasses.fields(result_type) if "label" in f.metadata}
    needs = []
    collects = None
    for parameter in parameters.values():
        if parameter.kind is parameter.VAR_POSITIONAL:
            collects = _need(hints[parameter.name])
        else:
            needs.append(_need(hints[parameter.name]))
    return Classifier(name, version, function, tuple(needs), result_type, labels, tuple(findings), collects)


def add(new: Classifier) -> None:
    """Adds a classifier to the registry, and its result to the inputs of those that collect its kind."""
    label_names = {spec.name for spec in new.labels.values()}
    for other in _registered.values():
        repeats_label = any(spec.name in label_names for spec in other.labels.values())
        if other.name == new.name or other.result_type is new.result_type or repeats_label:
            raise ValueError(f"classifier {new.name} repeats the name, result type or a label of {other.name}")
        if other.collects and issubclass(new.result_type, other.collects.type) and depends_on(new, other.result_type):
            raise ValueError(f"classifier {new.name} cannot depend on {other.name}, which takes its result")
    _registered[new.name] = new
    for each in list(_registered.values()):
        if each.collects:
            _registered[each.name] = _with_collected_needs(each, each.collects)


def _with_collected_needs(collector: Classifier, collects: Need) -> Classifier:
    named_count = len(inspect.signature(collector.function).parameters) - 1
    collected = [replace(collects, type=each.result_type) for each in classifiers_returning(collects.type)]
    return replace(collector, needs=(*collector.needs[:named_count], *collected))


def classifiers_returning(base: type) -> list[Classifier]:
    """Lists the classifiers registered so far whose result is a subclass of `base`, by name."""
    found = [each for each in _registered.values() if issubclass(each.result_type, base)]
    return sorted(found, key=lambda each: each.name)


def depends_on(dependent: Classifier, input_type: type) -> bool:
    """Tells whether a classifier uses this input, directly or through other classifiers."""
    needed = {need.type for need in dependent.needs}
    if input_type in needed:
        return True
    return any(depends_on(each, input_type) for each in _registered.values() if each.result_type in needed)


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


def finding_owners() -> dict[str, set[str]]:
    """Gives, by code, the classifiers that can report the finding."""
    owners: dict[str, set[str]] = {}
    for name, each in classifiers().items():
        for kind in each.findings:
            owners.setdefault(kind.code, set()).add(name)
    return owners
