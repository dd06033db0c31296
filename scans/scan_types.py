"""The kinds of scan. One registration gives a protocol its queue, its data class and its place in the schedule."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

import msgspec

ENTRY_POINT = "zonewatch.scan_types"


@dataclass(frozen=True, slots=True)
class DataClass:
    name: str
    holds: str
    days: int = 365  # the default maximum age
    margin_days: int = 8  # how far ahead of it the purge may run


@dataclass(frozen=True, slots=True)
class BlockCheck:
    """How to notice that a host is shut out of a scan type. Functions are dotted paths; see scans.probes.contacts."""

    check_servers: str  # (context, servers) -> contacts: reaches each server once more
    contacts_in: str = ""  # (facts) -> contacts. Empty if the probe has its contacts reviewed as it goes
    expects_answers: bool = False  # nearly every server answers, so failures tell even with no earlier scan
    advice: str = ""  # for the alarm


@dataclass(frozen=True)
class ScanType:
    name: str
    facts: type  # the dataclass that its probe returns
    data_class: DataClass
    probe: str = ""  # the dotted path of a scans.probes.contract.Probe, imported on first use
    carried_by: str = ""  # instead of a probe: the scan type whose probe does this work too
    # For a follow-up: the scan type whose pages it works on. It runs once they are judged, and only if there is cause.
    follows: str = ""
    needs: tuple[str, ...] = ()  # earlier scan types whose facts its probe reads
    watched_days: int = 1
    usual_days: int = 7
    # Do these facts show a transient failure, and so call for another try?
    transient: Callable[[Any], bool] = lambda facts: False
    block_check: BlockCheck | None = None
    # For a scan that may end with nothing to store: the status and the reason that the record then gives.
    came_to_nothing: Callable[[Any], tuple[str, str] | None] | None = None
    uses: tuple[str, ...] = ()  # earlier scan types whose facts its probe reads if the scan has them
    shares_queue: str = ""  # the scan type whose queue it uses, instead of one of its own

    def decode(self, data: str | bytes) -> Any:
        return _decoder(self.facts).decode(data)


@cache
def _decoder(facts: type) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(facts)


_registered: dict[str, ScanType] = {}


def register(scan_type: ScanType) -> None:
    for name in (scan_type.name, scan_type.data_class.name):
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,19}", name):
            raise ValueError(f"{name!r} must be up to 20 lower-case letters, digits and underscores")
    if scan_type.name in (*_registered, "labels", "findings", "domain", "scans", "classify", "control", "urgent"):
        raise ValueError(f"the scan type name {scan_type.name} is taken")
    if unknown := {*scan_type.needs, *scan_type.uses, scan_type.carried_by, scan_type.follows} - {*_registered, ""}:
        raise ValueError(f"scan type {scan_type.name} depends on {', '.join(unknown)}, which must be registered first")
    _registered[scan_type.name] = scan_type


@cache
def _import_modules() -> None:
    import_module("scans.builtin_types")
    for entry_point in entry_points(group=ENTRY_POINT):
        entry_point.load()


def scan_types() -> dict[str, ScanType]:
    """Gives all scan types by name, in the order in which they run."""
    _import_modules()
    return _registered


def stages() -> list[ScanType]:
    """Lists the scan types that have a probe, and so a task."""
    return [each for each in scan_types().values() if each.probe]


def queue_of(stage: str) -> str:
    scan_type = scan_types().get(stage)
    return (scan_type and scan_type.shares_queue) or stage


def types_of_stage(stage: str) -> set[str]:
    return {name for name, each in scan_types().items() if stage in (name, each.carried_by)}


def carrier_of(name: str) -> str:
    """Names the scan type whose probe must run for this one to be done: `web` for `content` and `render`."""
    scan_type = scan_types()[name]
    base = scan_type.carried_by or scan_type.follows
    return carrier_of(base) if base else name


def with_dependents(names: Collection[str]) -> set[str]:
    """Adds the scan types that cannot be done without one of these."""
    found = set(names)
    for name, each in scan_types().items():  # each comes after those that it rests on
        if each.carried_by in found or each.follows in found:
            found.add(name)
    return found
