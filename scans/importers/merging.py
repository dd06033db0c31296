"""Compares the staged rows with the domain table and changes it, in a few statements. Call it in a transaction."""

from array import array
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import connection

from scans import revision
from scans.events import new_registrations, registered_again, registry_data_changed, suspended_names_wanted
from scans.importers import holder_merging
from scans.models import Coverage, Registration, Zone

NEW_FOR = timedelta(days=30)
# Two spellings of one moment differ by less: one may be a date without a time, in another time zone.
CLEARLY_LATER_DAYS = 2
# Most registries keep a deleted name in quarantine for at least this long, so one that is back sooner was only held.
QUARANTINE = timedelta(days=30)
_ADVISORY_LOCK = 0x696D706F

_NEW_AT = """CASE WHEN r.registered_at IS NULL THEN %(undated)s WHEN r.registered_at > %(now)s THEN %(now)s
    WHEN r.registered_at >= %(since)s THEN r.registered_at END"""
_NEW_BY_DATE = """CASE WHEN r.registered_at > %(now)s THEN %(now)s
    WHEN r.registered_at >= %(recent)s THEN r.registered_at END"""
_DETAILS = ("registrar", "status", "contact")
_RETURNED = "c.was_gone AND c.kind IN ('updated', 'outdated')"  # back in the zone, with the same registration
_GONE = """active AND zone_id IN (SELECT id FROM import_scope)
    AND NOT EXISTS (SELECT 1 FROM import_rows r WHERE r.name = scans_domain.name)"""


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


def _later(first: str, second: str) -> str:
    if connection.vendor == "postgresql":
        return f"{first} > {second} + interval '{CLEARLY_LATER_DAYS} days'"
    return f"julianday({first}) > julianday({second}) + {CLEARLY_LATER_DAYS}"


def _due() -> str:
    """Returns SQL for a random moment of the past hour, so that domains are not scanned in the file's order."""
    if connection.vendor == "postgresql":
        return "CAST(%(now)s AS timestamptz) - random() * interval '1 hour'"
    return "strftime('%%Y-%%m-%%d %%H:%%M:%%f', %(now)s, ((-1 - abs(random() %% 3599000)) / 1000.0) || ' seconds')"


class Merge:
    """Works out the changes with `plan`, and makes them with `apply`. `origin` is None unless the rows are a zone.

    `plan` already adds zones, so roll back if `apply` is not to follow.
    """

    def __init__(self, cursor: Any, origin: str | None, now: datetime, has_holders: bool = False) -> None:
        self.cursor = cursor
        self.origin = origin
        self.now = now
        self.has_holders = has_holders
        self.changes = Changes()
        self.doubts: list[str] = []
        self.notes: list[str] = []
        if connection.vendor == "postgresql":
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_ADVISORY_LOCK])
            cursor.execute("SET LOCAL work_mem = '32MB'; SET LOCAL jit = off")
        compared = origin is not None and Zone.objects.filter(name=origin, listed_at__isnull=False).exists()
        moments = {
            "now": now,
            "recent": now - NEW_FOR,
            "quarantine": now - QUARANTINE,
            "since": now.replace(1970, 1, 1) if compared else now - NEW_FOR,
            "undated": now if compared else None,
        }
        self.values = {key: connection.ops.adapt_datetimefield_value(value) for key, value in moments.items()}
        self.values["origin"] = origin

    def _run(self, sql: str) -> int:
        self.cursor.execute(sql, self.values)
        return int(self.cursor.rowcount)

    def _fetch_all(self, sql: str) -> list[Any]:
        self._run(sql)
        return list(self.cursor.fetchall())

    def _analyse(self, table: str) -> None:
        if connection.vendor == "postgresql":
            self._run(f"ANALYZE {table}")

    def plan(self, names: int) -> None:
        if connection.vendor == "postgresql" and names > 50_000:
            # Statistics from when the domain table was small would have it read again for every name.
            self._run("SET LOCAL enable_nestloop = off")
        self._plan_zones()
        self._plan_changes()
        counts = dict(self._fetch_all("SELECT kind, count(*) FROM import_changes GROUP BY kind"))
        returned = dict(self._fetch_all(f"SELECT kind, count(*) FROM import_changes c WHERE {_RETURNED} GROUP BY kind"))
        [(unknown, new)] = self._fetch_all(
            f"SELECT count(*), count({_NEW_AT}) FROM import_rows r "
            "WHERE NOT EXISTS (SELECT 1 FROM scans_domain d WHERE d.name = r.name)"
        )
        [(new_among_known,)] = self._fetch_all("SELECT count(new_at) FROM import_changes")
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
        if self.origin is not None:
            [(changes.gone,)] = self._fetch_all(f"SELECT count(*) FROM scans_domain WHERE {_GONE}")
            [(active,)] = self._fetch_all(
                "SELECT count(*) FROM scans_domain WHERE active AND zone_id IN (SELECT id FROM import_scope)"
            )
            if is_implausible(changes.gone, active):
                self.doubts.append(
                    f"It would remove {changes.gone:,} of the zone's {active:,} names ({changes.gone / active:.0%})."
                )

    def _plan_zones(self) -> None:
        self._run(
            "INSERT INTO scans_zone (name) SELECT parent FROM (SELECT DISTINCT parent FROM import_rows) AS parents "
            "WHERE NOT EXISTS (SELECT 1 FROM scans_zone WHERE name = parent) ON CONFLICT DO NOTHING"
        )
        if self.origin is not None:
            Zone.objects.get_or_create(name=self.origin)
            # A zone below the origin that has a file of its own is none of this file's business.
            self._run(
                """CREATE TEMPORARY TABLE import_scope AS SELECT z.id FROM scans_zone z
                LEFT JOIN scans_coverage c ON c.zone_id = z.id
                WHERE z.name = %(origin)s OR c.origin = %(origin)s
                    OR (c.origin IS NULL AND z.name IN (SELECT DISTINCT parent FROM import_rows))"""
            )
            self._analyse("import_scope")

    @staticmethod
    def _is_registered_anew(is_another_holder: str, is_same_holder: str) -> str:
        """Returns SQL that tells a name that was deleted and registered again from one that was only held."""
        answers: list[Any] = suspended_names_wanted.send(Merge)
        suspended = ", ".join(str(int(pk)) for _, ids in answers for pk in ids) or "0"
        return f"""CASE WHEN {_later("d.registered_at", "r.registered_at")} THEN false
            WHEN {is_another_holder} THEN true
            WHEN r.registered_at IS NOT NULL AND d.registered_at IS NOT NULL
                THEN {_later("r.registered_at", "d.registered_at")}
            WHEN r.registered_at IS NOT NULL THEN r.registered_at > coalesce(d.redelegated_at, d.added_at)
            WHEN {is_same_holder} OR d.id IN ({suspended}) OR lower(d.status) LIKE '%%hold%%' THEN false
            ELSE d.cancelled_at < %(quarantine)s END"""

    def _plan_changes(self) -> None:
        differs = " OR ".join(f"(r.{field} <> '' AND r.{field} <> d.{field})" for field in _DETAILS)
        holder_joins = ""
        is_another_holder = is_same_holder = "false"
        if self.has_holders:
            differs += f" OR {holder_merging.DIFFERS}"
            holder_joins = holder_merging.JOINS
            is_another_holder = holder_merging.IS_ANOTHER_HOLDER
            is_same_holder = holder_merging.IS_SAME_HOLDER
        self._run(
            f"""CREATE TEMPORARY TABLE import_changes AS
            SELECT r.*, CASE WHEN kind = 'adopted' THEN {_NEW_AT}
                WHEN kind IN ('back', 'again') OR (kind = 'updated' AND undated) THEN {_NEW_BY_DATE} END AS new_at
            FROM (
                SELECT r.*, d.id AS domain_id, z.id AS zone_id, d.registered_at IS NULL AS undated,
                    NOT d.active AS was_gone, CASE
                    WHEN d.zone_id IS NULL THEN 'adopted'
                    WHEN NOT d.active AND ({self._is_registered_anew(is_another_holder, is_same_holder)}) THEN 'back'
                    WHEN {_later("r.registered_at", "coalesce(d.registered_at, d.redelegated_at, d.added_at)")}
                        THEN 'again'
                    WHEN {_later("d.registered_at", "r.registered_at")} THEN 'outdated'
                    WHEN {is_another_holder} THEN 'again'
                    WHEN NOT d.active THEN 'updated'
                    WHEN d.zone_id <> z.id OR (d.registered_at IS NULL AND r.registered_at IS NOT NULL) OR {differs}
                        THEN 'updated'
                END AS kind
                FROM import_rows r JOIN scans_domain d ON d.name = r.name JOIN scans_zone z ON z.name = r.parent
                {holder_joins}
            ) AS r WHERE kind IS NOT NULL"""
        )
        self._analyse("import_changes")

    def apply(self) -> None:
        [(last_id,)] = self._fetch_all("SELECT coalesce(max(id), 0) FROM scans_domain")
        if self.changes.gone:
            self._run(f"UPDATE scans_domain SET active = false, cancelled_at = %(now)s, due_at = NULL WHERE {_GONE}")
        self._bring_back()
        self._update()
        self._start_afresh()
        if self.changes.added:
            self._run(
                f"""INSERT INTO scans_domain
                    (name, zone_id, added_at, due_at, new_at, registered_at, registrar, status, contact)
                SELECT r.name, z.id, %(now)s, {_due()}, {_NEW_AT}, r.registered_at, r.registrar, r.status, r.contact
                FROM import_rows r JOIN scans_zone z ON z.name = r.parent
                WHERE NOT EXISTS (SELECT 1 FROM scans_domain d WHERE d.name = r.name)"""
            )
        if self.has_holders:
            self._run(holder_merging.STORE)
        self._announce_new_registrations(last_id)
        if self.origin is not None:
            Zone.objects.filter(name=self.origin).update(listed_at=self.now)
            self._run(
                f"INSERT INTO {Coverage._meta.db_table} (zone_id, origin) SELECT id, %(origin)s FROM import_scope "
                "WHERE true ON CONFLICT (zone_id) DO UPDATE SET origin = excluded.origin"
            )
        revision.advance()

    def _announce_new_registrations(self, last_id: int) -> None:
        """Tells of the added and changed names that are new. One with a holder and no date may be, so it counts."""
        is_new = """(coalesce(d.registered_at, d.redelegated_at, d.new_at) >= %(recent)s
            OR d.registered_at IS NULL AND d.added_at >= %(recent)s
                AND (d.contact <> '' OR EXISTS (SELECT 1 FROM scans_registration g WHERE g.domain_id = d.id)))"""
        with connection.chunked_cursor() as cursor:
            cursor.execute(
                f"""SELECT d.id FROM scans_domain d WHERE d.id > %(last_id)s AND {is_new} UNION ALL
                SELECT d.id FROM import_changes c JOIN scans_domain d ON d.id = c.domain_id
                WHERE c.kind <> 'outdated' AND {is_new}""",
                self.values | {"last_id": last_id},
            )
            batches = iter(lambda: cursor.fetchmany(5000), [])
            domain_ids = array("q", (row[0] for rows in batches for row in rows))
        new_registrations.send(Merge, domain_ids=domain_ids)

    def _bring_back(self) -> None:
        """Has the names that return to the same holder watched again. They keep all that is known of them."""
        self._run(
            f"""UPDATE scans_domain AS d SET active = true, redelegated_at = %(now)s, due_at = {_due()}
            FROM import_changes c WHERE c.domain_id = d.id AND {_RETURNED}"""
        )

    def _update(self) -> None:
        """Updates the known domains. An empty value in a row leaves the stored one alone."""
        with connection.chunked_cursor() as cursor:
            cursor.execute(
                """SELECT d.id FROM scans_domain d JOIN import_changes c ON c.domain_id = d.id
                WHERE c.kind = 'adopted' OR c.kind = 'updated'
                    AND (c.new_at IS NOT NULL OR c.zone_id <> d.zone_id OR c.registrar NOT IN ('', d.registrar))"""
            )
            batches = iter(lambda: cursor.fetchmany(5000), [])
            to_plan_again = array("q", (row[0] for rows in batches for row in rows))
        details = ", ".join(f"{field} = coalesce(nullif(c.{field}, ''), d.{field})" for field in _DETAILS)
        self._run(
            f"""UPDATE scans_domain AS d SET {details}, zone_id = c.zone_id, active = true,
                registered_at = coalesce(d.registered_at, c.registered_at), new_at = coalesce(c.new_at, d.new_at)
            FROM import_changes c WHERE c.domain_id = d.id AND c.kind IN ('adopted', 'updated')"""
        )
        registry_data_changed.send(Merge, domain_ids=to_plan_again)

    def _start_afresh(self) -> None:
        # A name that only changes hands is still the same registration, of which the row may not tell.
        is_later = _later("c.registered_at", "coalesce(d.registered_at, d.redelegated_at, d.added_at)")
        anew = f"c.kind = 'back' OR {is_later}"
        details = f"""status = c.status, contact = c.contact, zone_id = c.zone_id,
            new_at = CASE WHEN {anew} THEN c.new_at ELSE coalesce(c.new_at, d.new_at) END,
            registrar = CASE WHEN {anew} OR c.registrar <> '' THEN c.registrar ELSE d.registrar END,
            registered_at = CASE WHEN {anew} THEN c.registered_at ELSE coalesce(d.registered_at, c.registered_at) END"""
        if not self._run(
            f"""UPDATE scans_domain AS d SET {details}, active = true, reported_at = NULL, history = '',
                due_at = {_due()}, redelegated_at = CASE WHEN c.kind = 'back' THEN %(now)s END
            FROM import_changes c WHERE c.domain_id = d.id AND c.kind IN ('back', 'again')"""
        ):
            return
        with connection.chunked_cursor() as cursor:
            cursor.execute("SELECT domain_id FROM import_changes WHERE kind IN ('back', 'again') ORDER BY domain_id")
            while found := cursor.fetchmany(5000):
                domain_ids = [row[0] for row in found]
                Registration.objects.filter(pk__in=domain_ids).delete()
                registered_again.send(Merge, domain_ids=domain_ids)
