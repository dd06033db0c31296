from classification.models.policy import Threshold, WatchedBrand
from classification.models.profiles import Profile

__all__ = ["Profile", "Threshold", "WatchedBrand"]
