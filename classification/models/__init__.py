from classification.models.profiles import Profile
from classification.models.reports import Report

__all__ = ["Profile", "Report"]
