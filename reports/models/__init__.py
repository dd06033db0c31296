from reports.models.atlas import Sighting
from reports.models.counts import RegistrarComparison, Snapshot, Tally
from reports.models.exports import ExportTarget
from reports.models.map import Hub, MapObject, Ranking, Relation
from reports.models.public import Edition, Publication

__all__ = [
    "Edition",
    "ExportTarget",
    "Hub",
    "MapObject",
    "Publication",
    "Ranking",
    "RegistrarComparison",
    "Relation",
    "Sighting",
    "Snapshot",
    "Tally",
]
