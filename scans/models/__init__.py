from scans.models.domains import Domain, Registration, Zone
from scans.models.imports import BadRow, Coverage, Import, Source
from scans.models.limits import Limit
from scans.models.measurements import Capture, Certificate, Observation, SharedMeasurement
from scans.models.revision import Revision

__all__ = [
    "BadRow",
    "Capture",
    "Certificate",
    "Coverage",
    "Domain",
    "Import",
    "Limit",
    "Observation",
    "Registration",
    "Revision",
    "SharedMeasurement",
    "Source",
    "Zone",
]
