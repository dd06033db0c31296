from classification.models.feeds import Feed, FeedEntry
from classification.models.policy import Threshold, WatchedBrand
from classification.models.profiles import Profile
from classification.models.reports import Report

__all__ = ["Feed", "FeedEntry", "Profile", "Report", "Threshold", "WatchedBrand"]
