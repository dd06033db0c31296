"""The list of all holdings, and of the models that need no data class."""

import pkgutil
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points

from django.apps import apps
from django.db.models import Model

from retention.holding import Holding
from scans.limits import data_classes

ENTRY_POINT = "zonewatch.holdings"
Cleanup = Callable[[], int]

_holdings: list[Holding] = []
_factories: list[Callable[[str], Holding]] = []
_exempt: dict[type[Model], str] = {}
_housekeeping: dict[str, Cleanup] = {}


def register(holding: Holding) -> None:
    if holding.data_class not in data_classes():
        raise ValueError(f"{holding.name}: there is no data class {holding.data_class!r}")
    if any((each.data_class, each.name) == (holding.data_class, holding.name) for each in _holdings):
        raise ValueError(f"the class {holding.data_class} already has a holding called {holding.name!r}")
    _holdings.append(holding)


def register_per_class(factory: Callable[[str], Holding]) -> None:
    """Registers a store that has a part in every data class, those that other packages add too."""
    _factories.append(factory)


def exempt(reason: str, *models: type[Model]) -> None:
    """Declares that these models hold no collected data. An auditor reads the reason on the proof page."""
    if not reason.strip():
        raise ValueError("a model needs either a data class or a reason to have none")
    _exempt.update(dict.fromkeys(models, reason))


def housekeeping(name: str) -> Callable[[Cleanup], Cleanup]:
    """Registers a function that deletes spent rows of an exempt model. Each purge calls it until it returns 0."""

    def add(function: Cleanup) -> Cleanup:
        _housekeeping[name] = function
        return function

    return add


@cache
def _import_modules() -> None:
    package = import_module("retention.holdings")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
    for entry_point in entry_points(group=ENTRY_POINT):
        entry_point.load()


def holdings() -> list[Holding]:
    """Lists all holdings, in the order in which they are purged and erased."""
    _import_modules()
    made = [factory(name) for factory in _factories for name in data_classes()]
    return sorted([*_holdings, *made], key=lambda holding: holding.position)


def exemptions() -> dict[type[Model], str]:
    _import_modules()
    return _exempt


def housekeeping_tasks() -> dict[str, Cleanup]:
    _import_modules()
    return _housekeeping


def unaccounted_models() -> list[str]:
    """Lists the models that have neither a data class nor a reason to need none."""
    known = {model for holding in holdings() for model in holding.models} | exemptions().keys()
    return sorted(model._meta.label for model in apps.get_models() if model not in known and not model._meta.proxy)
