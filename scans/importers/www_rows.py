"""Reads a `www.` row of an import as the domain above it, which would otherwise be taken for a zone."""

from scans.importers.rows import Row
from scans.models import Zone
from scans.probes.names import is_public_suffix

_PREFIX = "www."


class WwwRows:
    """Strips `www.` from rows, unless the rest is a zone, in which `www` can be registered like any label."""

    def __init__(self, origin: str | None) -> None:
        self.zones = {origin, *Zone.objects.filter(listed_at__isnull=False).values_list("name", flat=True)}
        self.stripped = 0

    def domain_row(self, row: Row) -> Row:
        if not row.name.startswith(_PREFIX):
            return row
        parent = row.name.removeprefix(_PREFIX)
        if parent in self.zones or is_public_suffix(parent):
            return row
        self.stripped += 1
        return row._replace(name=parent)

    @property
    def notes(self) -> list[str]:
        return [f'Rows that were read without their "www.": {self.stripped:,}.'] if self.stripped else []
