"""What an export holds. It lies beside the files, so it is lost, copied and restored with them."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime

import msgspec
from django.db.migrations.recorder import MigrationRecorder

from reports.export.locations import ExportError
from reports.export.store import ExportStore
from reports.export.tables import Table

MANIFEST = "_manifest.json"


@dataclass
class Written:
    mark: str  # empty: write it again
    rows: dict[str, int]  # by path


@dataclass
class Manifest:
    installation: str
    settled_before: datetime | None = None  # the slots before this are final
    tables: dict[str, Table] = field(default_factory=dict)
    parts: dict[str, Written] = field(default_factory=dict)

    def save(self, store: ExportStore) -> None:
        store.write(MANIFEST, msgspec.json.encode(self))

    def filled_tables(self) -> set[str]:
        return {path.partition("/")[0] for part in self.parts.values() for path in part.rows}

    def note_rows(self, path: str, rows: int) -> None:
        """Records how many rows a file has left after some were removed."""
        for key, part in list(self.parts.items()):
            if path in part.rows:
                part.rows = {name: count for name, count in (part.rows | {path: rows}).items() if count}
                if not part.rows:
                    del self.parts[key]


def this_installation() -> str:
    """Identifies the installation by when its database was made, which survives a restore or a move."""
    made = MigrationRecorder.Migration.objects.order_by("pk").values_list("applied", flat=True).first()
    return hashlib.sha256(str(made).encode()).hexdigest()[:16]


def find_manifest(store: ExportStore) -> Manifest | None:
    if (content := store.read(MANIFEST)) is None:
        return None
    try:
        manifest = msgspec.json.decode(content, type=Manifest)
    except msgspec.DecodeError as error:
        raise ExportError(f"its {MANIFEST} is damaged; delete that file, and run `zonewatch export` on it") from error
    if manifest.installation != this_installation():
        raise ExportError("it holds the export of another installation")
    return manifest


def load_manifest(store: ExportStore) -> Manifest:
    """Reads the manifest. Raises ExportError if there is none: an unmounted disk must not pass for an empty export."""
    if not (manifest := find_manifest(store)):
        raise ExportError("the export is not there; if it was deleted, run `zonewatch export --forget` on it")
    return manifest
