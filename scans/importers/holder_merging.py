"""The SQL with which a merge compares and stores holder data. `h` is the staged row, and `g` the stored one."""

from scans.importers.rows import HOLDER_DATES, Holder

JOINS = """LEFT JOIN import_holders h ON h.position = r.position
    LEFT JOIN scans_registration g ON g.domain_id = d.id"""
# A move to another registrar often gives the same holder a new ID, so with such a move the same address outweighs it.
IS_ANOTHER_HOLDER = """h.holder_id <> '' AND g.holder_id <> '' AND lower(h.holder_id) <> lower(g.holder_id)
    AND (r.contact = '' OR lower(r.contact) <> lower(d.contact) OR r.registrar IN ('', d.registrar))"""
IS_SAME_HOLDER = "h.holder_id <> '' AND lower(h.holder_id) = lower(g.holder_id)"


def _given(table: str, field: str) -> str:
    """Returns SQL for a value, which is null where the row leaves it empty."""
    return f"{table}.{field}" if field in HOLDER_DATES else f"nullif({table}.{field}, '')"


DIFFERS = " OR ".join(
    f"({_given('h', field)} IS NOT NULL AND (g.{field} IS NULL OR h.{field} <> g.{field}))" for field in Holder._fields
)
_COLUMNS = ", ".join(Holder._fields)
_KEEP_IF_EMPTY = ", ".join(f"{field} = coalesce({_given('excluded', field)}, g.{field})" for field in Holder._fields)

# For the names that have just been added or changed. A row that describes a former holder is not used.
STORE = f"""INSERT INTO scans_registration AS g (domain_id, {_COLUMNS})
    SELECT d.id, {", ".join(f"h.{field}" for field in Holder._fields)}
    FROM import_rows r JOIN import_holders h ON h.position = r.position JOIN scans_domain d ON d.name = r.name
    WHERE d.added_at = %(now)s OR d.id IN (SELECT domain_id FROM import_changes WHERE kind <> 'outdated')
    ON CONFLICT (domain_id) DO UPDATE SET {_KEEP_IF_EMPTY}"""
