"""Everything that zonewatch stores, one module per subject. The modules here are imported automatically.

    register(Rows(Report, "web", "reported_at"))  # purged by that time, erased and downloaded by its `domain` field
    register(Rows(Case, "content", "quoted_at", blank={"excerpt": "", "quoted_at": None}))  # a part of each row
    exempt("Settings that an admin typed.", Category, Interval)

For anything else, such as files, subclass `Holding`.
"""

from retention.holding import Absent, Attachment, Due, Holding, Subject
from retention.registry import exempt, housekeeping, register, register_per_class
from retention.rows import Rows

__all__ = [
    "Absent",
    "Attachment",
    "Due",
    "Holding",
    "Rows",
    "Subject",
    "exempt",
    "housekeeping",
    "register",
    "register_per_class",
]
