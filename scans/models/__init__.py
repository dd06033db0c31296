from scans.models.domains import Domain, Zone
from scans.models.limits import Limit
from scans.models.measurements import Capture, Certificate, Observation, SharedMeasurement
from scans.models.trail import Alarm, AuditEntry

__all__ = [
    "Alarm",
    "AuditEntry",
    "Capture",
    "Certificate",
    "Domain",
    "Limit",
    "Observation",
    "SharedMeasurement",
    "Zone",
]
