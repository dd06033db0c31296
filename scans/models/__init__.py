from scans.models.domains import Domain, Zone
from scans.models.imports import Coverage, Import, Source
from scans.models.limits import Limit
from scans.models.measurements import Capture, Certificate, Observation, SharedMeasurement
from scans.models.tokens import Token
from scans.models.trail import Alarm, AuditEntry

__all__ = [
    "Alarm",
    "AuditEntry",
    "Capture",
    "Certificate",
    "Coverage",
    "Domain",
    "Import",
    "Limit",
    "Observation",
    "SharedMeasurement",
    "Source",
    "Token",
    "Zone",
]
