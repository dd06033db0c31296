"""Compares the staged rows with the domain table, and lists in `import_changes` what an import would change."""

from dataclasses import dataclass
from typing import Any

from django.db import connection

from scans.events import suspended_names_wanted
from scans.importers import holder_merging
from scans.importers.merge_sql import DETAILS, GONE, NEW_AT, RETURNED, MergeSql, later
from scans.models import Zone

_NEW_BY_DATE = """CASE WHEN r.registered_at > %(now)s THEN %(now)s
    WHEN r.registered_at >= %(recent)s THEN r.registered_at END"""


@dataclass(slots=True)
class Changes:
    added: int = 0
    new: int = 0
    gone: int = 0
    redelegated: int = 0
    registered_again: int = 0
    updated: int = 0


def is_implausible(lost: int, total: int) -> bool:
    return any(lost > floor and lost > total * share for floor, share in ((2, 0.5), (10, 0.1), (1000, 0.05)))


class MergePlan:
    """The changes, and the doubts about them. `work_out` already adds zones, so roll back if no merge is to follow."""

    def __init__(self, sql: MergeSql, has_holders: bool) -> None:
        self.sql = sql
        self.has_holders = has_holders
        self.changes = Changes()
        self.doubts: list[str] = []
        self.notes: list[str] = []

    def work_out(self, names: int) -> None:
        if connection.vendor == "postgresql" and names > 50_000:
            # Statistics from when the domain table was small would have it read again for every name.
            self.sql.run("SET LOCAL enable_nestloop = off")
        self._plan_zones()
        self._plan_changes()
        counts = dict(self.sql.fetch_all("SELECT kind, count(*) FROM import_changes GROUP BY kind"))
        returned = dict(
            self.sql.fetch_all(f"SELECT kind, count(*) FROM import_changes c WHERE {RETURNED} GROUP BY kind")
        )
        [(unknown, new)] = self.sql.fetch_all(
            f"SELECT count(*), count({NEW_AT}) FROM import_rows r "
            "WHERE NOT EXISTS (SELECT 1 FROM scans_domain d WHERE d.name = r.name)"
        )
        [(new_among_known,)] = self.sql.fetch_all("SELECT count(new_at) FROM import_changes")
        changes = self.changes = Changes(
            added=unknown + counts.get("adopted", 0),
            new=new + new_among_known,
            redelegated=counts.get("back", 0) + sum(returned.values()),
            registered_again=counts.get("again", 0),
            updated=counts.get("updated", 0) - returned.get("updated", 0),
        )
        if outdated := counts.get("outdated"):
            self.notes.append(
                f"Rows with an earlier registration date than the one on record: {outdated:,}. "
                "They may describe a former holder, so their data was not used."
            )
        known = names - changes.added
        if changes.registered_again > 10 and is_implausible(changes.registered_again, known):
            self.doubts.append(
                f"It gives {changes.registered_again:,} of {known:,} known names a later registration date "
                "or another holder ID, which would clear their verdicts and contacts."
            )
        if self.sql.origin is not None:
            [(changes.gone,)] = self.sql.fetch_all(f"SELECT count(*) FROM scans_domain WHERE {GONE}")
            [(active,)] = self.sql.fetch_all(
                "SELECT count(*) FROM scans_domain WHERE active AND zone_id IN (SELECT id FROM import_scope)"
            )
            if is_implausible(changes.gone, active):
                self.doubts.append(
                    f"It would remove {changes.gone:,} of the zone's {active:,} names ({changes.gone / active:.0%})."
                )

    def _plan_zones(self) -> None:
        self.sql.run(
            "INSERT INTO scans_zone (name) SELECT parent FROM (SELECT DISTINCT parent FROM import_rows) AS parents "
            "WHERE NOT EXISTS (SELECT 1 FROM scans_zone WHERE name = parent) ON CONFLICT DO NOTHING"
        )
        if self.sql.origin is not None:
            Zone.objects.get_or_create(name=self.sql.origin)
            # A zone below the origin that has a file of its own is none of this file's business.
            self.sql.run(
                """CREATE TEMPORARY TABLE import_scope AS SELECT z.id FROM scans_zone z
                LEFT JOIN scans_coverage c ON c.zone_id = z.id
                WHERE z.name = %(origin)s OR c.origin = %(origin)s
                    OR (c.origin IS NULL AND z.name IN (SELECT DISTINCT parent FROM import_rows))"""
            )
            self.sql.analyse("import_scope")

    @staticmethod
    def _is_registered_anew(is_another_holder: str, is_same_holder: str) -> str:
        """Returns SQL that tells a name that was deleted and registered again from one that was only held."""
        answers: list[Any] = suspended_names_wanted.send(MergePlan)
        suspended = ", ".join(str(int(pk)) for _, ids in answers for pk in ids) or "0"
        return f"""CASE WHEN {later("d.registered_at", "r.registered_at")} THEN false
            WHEN {is_another_holder} THEN true
            WHEN r.registered_at IS NOT NULL AND d.registered_at IS NOT NULL
                THEN {later("r.registered_at", "d.registered_at")}
            WHEN r.registered_at IS NOT NULL THEN r.registered_at > coalesce(d.redelegated_at, d.added_at)
            WHEN {is_same_holder} OR d.id IN ({suspended}) OR lower(d.status) LIKE '%%hold%%' THEN false
            ELSE d.cancelled_at < %(quarantine)s END"""

    def _plan_changes(self) -> None:
        differs = " OR ".join(f"(r.{field} <> '' AND r.{field} <> d.{field})" for field in DETAILS)
        holder_joins = ""
        is_another_holder = is_same_holder = "false"
        if self.has_holders:
            differs += f" OR {holder_merging.DIFFERS}"
            holder_joins = holder_merging.JOINS
            is_another_holder = holder_merging.IS_ANOTHER_HOLDER
            is_same_holder = holder_merging.IS_SAME_HOLDER
        self.sql.run(
            f"""CREATE TEMPORARY TABLE import_changes AS
            SELECT r.*, CASE WHEN kind = 'adopted' THEN {NEW_AT}
                WHEN kind IN ('back', 'again') OR (kind = 'updated' AND undated) THEN {_NEW_BY_DATE} END AS new_at
            FROM (
                SELECT r.*, d.id AS domain_id, z.id AS zone_id, d.registered_at IS NULL AS undated,
                    NOT d.active AS was_gone, CASE
                    WHEN d.zone_id IS NULL THEN 'adopted'
                    WHEN NOT d.active AND ({self._is_registered_anew(is_another_holder, is_same_holder)}) THEN 'back'
                    WHEN {later("r.registered_at", "coalesce(d.registered_at, d.redelegated_at, d.added_at)")}
                        THEN 'again'
                    WHEN {later("d.registered_at", "r.registered_at")} THEN 'outdated'
                    WHEN {is_another_holder} THEN 'again'
                    WHEN NOT d.active THEN 'updated'
                    WHEN d.zone_id <> z.id OR (d.registered_at IS NULL AND r.registered_at IS NOT NULL) OR {differs}
                        THEN 'updated'
                END AS kind
                FROM import_rows r JOIN scans_domain d ON d.name = r.name JOIN scans_zone z ON z.name = r.parent
                {holder_joins}
            ) AS r WHERE kind IS NOT NULL"""
        )
        self.sql.analyse("import_changes")
