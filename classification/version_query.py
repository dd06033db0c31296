"""Filters domains by a range of versions.

Where a version label has an index, the range is expanded to the versions in that index. Elsewhere the database compares
the versions of the product's domains. Either way, a version that was first seen a moment ago counts too.
"""

from typing import Any

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import BooleanField, F, Func, Q, TextField, Value
from django.db.models.lookups import In

from classification import versions
from classification.models.profiles import has_label, is_up_to_date
from classification.profiles import label_owners
from classification.registry import label_specs
from classification.versions import HIGHEST, NUMBERS, PARTS, SUFFIX, VersionRange
from core.bulk import to_json

Sql = tuple[str, tuple[Any, ...]]

# On PostgreSQL, the versions of these labels have an index each.
_INDEXED = ("content.cms", "content.forum", "content.shop", "dns.software", "mail.software", "web.server")
# This hops from each version to the next, where DISTINCT would read the whole index.
_VERSIONS_IN_USE = """
WITH RECURSIVE found(version) AS (
    SELECT min(labels ->> %(label)s) FROM classification_profile
    UNION ALL
    SELECT (SELECT min(labels ->> %(label)s) FROM classification_profile WHERE labels ->> %(label)s > version)
    FROM found WHERE version IS NOT NULL
)
SELECT version FROM found
"""
# Without MATERIALIZED, the limit tempts PostgreSQL to leave the index aside.
_ANY_WITH_LABEL = """
WITH found AS MATERIALIZED (SELECT 1 FROM classification_profile WHERE labels @> %s::jsonb) SELECT 1 FROM found LIMIT 1
"""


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


def _is_among_versions_in_use(label: str, wanted: VersionRange) -> Q:
    with connection.cursor() as cursor:
        cursor.execute(_VERSIONS_IN_USE, {"label": label + SUFFIX})
        matching = [version for (version,) in cursor.fetchall() if wanted.holds(version)]
    key = Value(label + SUFFIX)
    stored = Func(F("profile__labels"), key, function="", arg_joiner=" ->> ", output_field=TextField())
    return Q(In(stored, matching))


def _is_in_use(label: str, product: str) -> bool:
    value = [product] if label_specs()[label].many else product
    with connection.cursor() as cursor:
        cursor.execute(_ANY_WITH_LABEL, [to_json({label: value})])
        return cursor.fetchone() is not None


def _is_in_range(label: str, wanted: VersionRange) -> Q:
    if connection.vendor != "postgresql":
        return Q(_IsInRange(label, wanted))
    if label in _INDEXED:
        return _is_among_versions_in_use(label, wanted)
    # Left in the query, a label that no domain has would have PostgreSQL read the whole zone for it.
    return Q(_IsInRange(label, wanted)) if _is_in_use(label, wanted.product) else Q(pk__in=[])


def version_condition(wanted: VersionRange) -> Q:
    owners = label_owners()
    condition = Q()
    for label in wanted.labels:
        has_product = has_label(label, wanted.product, "profile__", many=label_specs()[label].many)
        is_current = is_up_to_date(owners[label].classifier, "profile__")
        condition |= has_product & is_current & _is_in_range(label, wanted)
    return condition


def _version_in_range(version: object, text: str) -> bool:
    return isinstance(version, str) and bool(versions.parse(text).holds(version))


def add_sqlite_function(connection: BaseDatabaseWrapper, **_: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function("version_in_range", 2, _version_in_range, deterministic=True)
