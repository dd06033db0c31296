from classification.models.policy import Threshold, WatchedBrand
from classification.models.profiles import Profile
from classification.models.reports import Report

__all__ = ["Profile", "Report", "Threshold", "WatchedBrand"]
