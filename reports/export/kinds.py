"""For each kind of observation: its tables, and how one observation becomes their rows."""

import dataclasses
import typing
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import msgspec

from classification.registry import classifiers
from reports.export.facts import DETAILS
from reports.export.tables import SCAN, Column, Row, Table, fitted, free_name, type_for
from scans.models import Observation
from scans.scan_types import ScanType, scan_types

LABELS_HEAD = (
    *SCAN,
    Column("zone", "string", "Null for a name that was only scanned by hand"),
    Column("registrar", "string", "As last imported when this row was written"),
    Column("classifiers", "json", "Those that reached a verdict, with their versions. Their null labels mean absent"),
    Column("registered_at", "timestamp", "The registration date, as last imported when this row was written"),
)
FINDINGS = Table(
    "findings",
    "web",
    "One row per finding of a scan.",
    (
        *SCAN,
        Column("code", "string", "Such as dns.lame_server"),
        Column("severity", "string", "error, warning or info"),
        Column("message", "string", "What is wrong, and what to do"),
    ),
)


class ObservationRow(NamedTuple):
    domain_id: int
    collected_at: datetime
    domain: str
    zone: str | None
    registrar: str
    registered_at: datetime | None
    data: str
    failure: str


class LabelColumn(NamedTuple):
    label: str
    classifier: str
    quotes_page: bool
    column: Column


def label_columns(taken: typing.Iterable[str]) -> list[LabelColumn]:
    """Makes a column for each label, of the type that its field in the classifier's result is declared with."""
    declared = {
        spec.name: (each.name, spec, typing.get_type_hints(each.result_type)[field])
        for each in classifiers().values()
        for field, spec in each.labels.items()
    }
    found = []
    names = list(taken)
    for label, (owner, spec, annotation) in sorted(declared.items()):
        names.append(free_name(label, names))
        column = Column(names[-1], type_for(annotation), f"{spec.title} (label {label}, classifier {owner})")
        found.append(LabelColumn(label, owner, spec.quotes_page, column))
    return found


class LabelTables:
    """Makes the tables of labels and of findings."""

    name = Observation.LABELS
    data_class = "web"

    def __init__(self) -> None:
        plain = [each for each in label_columns(column.name for column in LABELS_HEAD) if not each.quotes_page]
        self.labels = [(each.label, each.column.type) for each in plain]
        meaning = "One row per scan of a domain, with the labels that this scan determined."
        self.tables = [Table("labels", "web", meaning, (*LABELS_HEAD, *(each.column for each in plain))), FINDINGS]

    def rows(self, observation: ObservationRow) -> Iterator[tuple[str, Row]]:
        entry = msgspec.json.decode(observation.data)
        found = entry.get("labels", {})
        versions = fitted(entry.get("classifiers"), "json")
        head = observation.zone, observation.registrar or None, versions, observation.registered_at
        yield "labels", (*head, *[fitted(found.get(label), wanted) for label, wanted in self.labels])
        for finding in entry.get("findings", ()):
            yield "findings", (finding["code"], finding["severity"], finding["message"])


class FactTables:
    """Makes one scan type's tables. A plug-in has only the table of its scans, with nested facts as JSON."""

    def __init__(self, scan_type: ScanType) -> None:
        self.scan_type = scan_type
        self.name = scan_type.name
        self.data_class = scan_type.data_class.name
        self.details = DETAILS.get(self.name, [])
        columns = [*SCAN, Column("failure", "string", "Why zonewatch could not tell anything. Null if it could")]
        hints = typing.get_type_hints(scan_type.facts)
        self.fields = []
        for field in dataclasses.fields(scan_type.facts):
            if (wanted := type_for(hints[field.name])) != "json" or not self.details:
                name = free_name(field.name, (column.name for column in columns))
                columns.append(Column(name, wanted, f"The fact `{field.name}`, as `zonewatch show --json` has it"))
                self.fields.append((field.name, wanted))
        meaning = f"One row per {self.name} scan. A domain that has none was not scanned."
        self.scans = Table(f"{self.name}_scans", self.data_class, meaning, tuple(columns))
        self.tables = [self.scans, *(table for table, _ in self.details)]

    def rows(self, observation: ObservationRow) -> Iterator[tuple[str, Row]]:
        failure, facts = observation.failure, None
        try:
            facts = None if failure else self.scan_type.decode(observation.data)
        except msgspec.ValidationError:
            failure = "its facts have a form that this version cannot read"
        values = (fitted(getattr(facts, field, None), wanted) for field, wanted in self.fields)
        yield self.scans.name, (failure or None, *values)
        if facts is not None:
            yield from (
                (table.name, row) for table, flatten in self.details for row in flatten(observation.domain, facts)
            )


Kind = LabelTables | FactTables


def kinds() -> list[Kind]:
    return [LabelTables(), *map(FactTables, scan_types().values())]
