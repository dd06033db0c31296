"""Makes an import's planned changes to the domain table, in a few statements. Call it in the plan's transaction."""

from django.db import connection

from core import bulk
from scans import revision
from scans.events import holders_leaving, new_registrations, registered_again, registry_data_changed
from scans.importers import holder_merging
from scans.importers.merge_plan import MergePlan
from scans.importers.merge_sql import DETAILS, GONE, NEW_AT, RETURNED, later
from scans.models import Coverage, Registration, Zone


def _due() -> str:
    """Returns SQL for a random moment of the past hour, so that domains are not scanned in the file's order."""
    if connection.vendor == "postgresql":
        return "CAST(%(now)s AS timestamptz) - random() * interval '1 hour'"
    return "strftime('%%Y-%%m-%%d %%H:%%M:%%f', %(now)s, ((-1 - abs(random() %% 3599000)) / 1000.0) || ' seconds')"


class Merge:
    def __init__(self, plan: MergePlan) -> None:
        self.plan = plan
        self.sql = plan.sql

    def apply(self) -> None:
        [(last_id,)] = self.sql.fetch_all("SELECT coalesce(max(id), 0) FROM scans_domain")
        if self.plan.changes.gone:
            self.sql.run(f"UPDATE scans_domain SET active = false, cancelled_at = %(now)s, due_at = NULL WHERE {GONE}")
        self._bring_back()
        self._update()
        self._start_afresh()
        if self.plan.changes.added:
            self.sql.run(
                f"""INSERT INTO scans_domain
                    (name, zone_id, added_at, due_at, new_at, registered_at, registrar, status, contact)
                SELECT r.name, z.id, %(now)s, {_due()}, {NEW_AT}, r.registered_at, r.registrar, r.status, r.contact
                FROM import_rows r JOIN scans_zone z ON z.name = r.parent
                WHERE NOT EXISTS (SELECT 1 FROM scans_domain d WHERE d.name = r.name)"""
            )
        if self.plan.has_holders:
            self.sql.run(holder_merging.STORE)
        self._announce_new_registrations(last_id)
        if self.sql.origin is not None:
            Zone.objects.filter(name=self.sql.origin).update(listed_at=self.sql.now)
            self.sql.run(
                f"INSERT INTO {Coverage._meta.db_table} (zone_id, origin) SELECT id, %(origin)s FROM import_scope "
                "WHERE true ON CONFLICT (zone_id) DO UPDATE SET origin = excluded.origin"
            )
        revision.advance()

    def _announce_new_registrations(self, last_id: int) -> None:
        """Tells of the added and changed names that are new. One with a holder and no date may be, so it counts."""
        is_new = """(coalesce(d.registered_at, d.redelegated_at, d.new_at) >= %(recent)s
            OR d.registered_at IS NULL AND d.added_at >= %(recent)s
                AND (d.contact <> '' OR EXISTS (SELECT 1 FROM scans_registration g WHERE g.domain_id = d.id)))"""
        domain_ids = self.sql.fetch_ids(
            f"""SELECT d.id FROM scans_domain d WHERE d.id > %(last_id)s AND {is_new} UNION ALL
            SELECT d.id FROM import_changes c JOIN scans_domain d ON d.id = c.domain_id
            WHERE c.kind <> 'outdated' AND {is_new}""",
            last_id=last_id,
        )
        new_registrations.send(Merge, domain_ids=domain_ids)

    def _bring_back(self) -> None:
        """Has the names that return to the same holder watched again. They keep all that is known of them."""
        self.sql.run(
            f"""UPDATE scans_domain AS d SET active = true, redelegated_at = %(now)s, due_at = {_due()}
            FROM import_changes c WHERE c.domain_id = d.id AND {RETURNED}"""
        )

    def _update(self) -> None:
        """Updates the known domains. An empty value in a row leaves the stored one alone."""
        to_plan_again = self.sql.fetch_ids(
            """SELECT d.id FROM scans_domain d JOIN import_changes c ON c.domain_id = d.id
            WHERE c.kind = 'adopted' OR c.kind = 'updated'
                AND (c.new_at IS NOT NULL OR c.zone_id <> d.zone_id OR c.registrar NOT IN ('', d.registrar))"""
        )
        details = ", ".join(f"{field} = coalesce(nullif(c.{field}, ''), d.{field})" for field in DETAILS)
        self.sql.run(
            f"""UPDATE scans_domain AS d SET {details}, zone_id = c.zone_id, active = true,
                registered_at = coalesce(d.registered_at, c.registered_at), new_at = coalesce(c.new_at, d.new_at)
            FROM import_changes c WHERE c.domain_id = d.id AND c.kind IN ('adopted', 'updated')"""
        )
        registry_data_changed.send(Merge, domain_ids=to_plan_again)

    def _start_afresh(self) -> None:
        """Gives the names that have a new holder the row's data, and forgets the last holder's."""
        ids = self.sql.fetch_ids("SELECT domain_id FROM import_changes WHERE kind IN ('back', 'again') ORDER BY 1")
        if not ids:
            return
        for domain_ids in bulk.chunks(ids, 5000):
            holders_leaving.send(Merge, domain_ids=domain_ids)
        # A name that only changes hands is still the same registration, of which the row may not tell.
        is_later = later("c.registered_at", "coalesce(d.registered_at, d.redelegated_at, d.added_at)")
        anew = f"c.kind = 'back' OR {is_later}"
        details = f"""status = c.status, contact = c.contact, zone_id = c.zone_id,
            new_at = CASE WHEN {anew} THEN c.new_at ELSE coalesce(c.new_at, d.new_at) END,
            registrar = CASE WHEN {anew} OR c.registrar <> '' THEN c.registrar ELSE d.registrar END,
            registered_at = CASE WHEN {anew} THEN c.registered_at ELSE coalesce(d.registered_at, c.registered_at) END"""
        self.sql.run(
            f"""UPDATE scans_domain AS d SET {details}, active = true, reported_at = NULL, history = '',
                due_at = {_due()}, redelegated_at = CASE WHEN c.kind = 'back' THEN %(now)s END
            FROM import_changes c WHERE c.domain_id = d.id AND c.kind IN ('back', 'again')"""
        )
        for domain_ids in bulk.chunks(ids, 5000):
            Registration.objects.filter(pk__in=domain_ids).delete()
            registered_again.send(Merge, domain_ids=domain_ids)
