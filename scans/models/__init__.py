from scans.models.captures import Capture, RevisitList, UnindexedFile
from scans.models.domains import Domain, Registration, Zone
from scans.models.imports import BadRow, Coverage, Import, Source
from scans.models.limits import Limit
from scans.models.measurements import (
    Baseline,
    Certificate,
    CertificateName,
    Observation,
    SharedMeasurement,
    may_mention,
)
from scans.models.revision import Revision
from scans.models.screenshots import Screenshot
from scans.models.traffic import QueryWeek, TrafficSource

__all__ = [
    "BadRow",
    "Baseline",
    "Capture",
    "Certificate",
    "CertificateName",
    "Coverage",
    "Domain",
    "Import",
    "Limit",
    "Observation",
    "QueryWeek",
    "Registration",
    "Revision",
    "RevisitList",
    "Screenshot",
    "SharedMeasurement",
    "Source",
    "TrafficSource",
    "UnindexedFile",
    "Zone",
    "may_mention",
]
