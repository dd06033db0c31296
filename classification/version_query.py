"""Filters domains by a range of versions.

The index on labels finds the product's domains, and the database compares their versions. No list of the versions in
use is needed, so one that was first seen a moment ago counts too.
"""

from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import BooleanField, F, Func, Q

from classification import versions
from classification.models.profiles import has_label, is_up_to_date
from classification.profiles import label_owners
from classification.registry import label_specs
from classification.versions import HIGHEST, NUMBERS, PARTS, SUFFIX, VersionRange

Sql = tuple[str, tuple[Any, ...]]


class _IsInRange(Func):
    """`VersionRange.holds`, for the version that stands beside a label."""

    output_field = BooleanField()

    def __init__(self, label: str, wanted: VersionRange) -> None:
        super().__init__(F("profile__labels"))
        self.wanted = wanted
        self.path = [label + SUFFIX, wanted.product] if label_specs()[label].many else [label + SUFFIX]

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Sql:
        labels, _no_parameters = compiler.compile(self.source_expressions[0])
        path = "$" + "".join(f'."{key}"' for key in self.path)
        return f"version_in_range(json_extract({labels}, %s), %s)", (path, self.wanted.text)

    def as_postgresql(self, compiler: Any, connection: Any, **_: Any) -> Sql:
        labels, _no_parameters = compiler.compile(self.source_expressions[0])
        # OFFSET keeps PostgreSQL from reading the labels again for each use of the numbers.
        numbers = f"SELECT string_to_array(substring({labels} #>> %s FROM %s), '.')::int[] AS numbers OFFSET 0"
        lowest = f"(numbers || array_fill(0, ARRAY[{PARTS}]))[1:{PARTS}]"
        filler = f"CASE WHEN cardinality(numbers) < {self.wanted.release_numbers} THEN {HIGHEST} ELSE 0 END"
        highest = f"(numbers || array_fill({filler}, ARRAY[{PARTS}]))[1:{PARTS}]"
        within = " OR ".join(f"({lowest} >= %s AND {highest} < %s)" for _each in self.wanted.intervals)
        bounds = [list(key) for each in self.wanted.intervals for key in (each.first, each.end)]
        sql = f"(SELECT numbers IS NOT NULL AND ({within}) FROM ({numbers}) AS version)"
        return sql, (*bounds, self.path, NUMBERS)


def version_condition(wanted: VersionRange) -> Q:
    owners = label_owners()
    condition = Q()
    for label in wanted.labels:
        has_product = has_label(label, wanted.product, "profile__", many=label_specs()[label].many)
        is_current = is_up_to_date(owners[label].classifier, "profile__")
        condition |= has_product & is_current & Q(_IsInRange(label, wanted))
    return condition


def _version_in_range(version: object, text: str) -> bool:
    return isinstance(version, str) and bool(versions.parse(text).holds(version))


def add_sqlite_function(connection: BaseDatabaseWrapper, **_: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function("version_in_range", 2, _version_in_range, deterministic=True)
