from classification.models.policy import Threshold, WatchedBrand
from classification.models.profiles import Profile
from classification.models.risk import RiskScore, RiskWeight

__all__ = ["Profile", "RiskScore", "RiskWeight", "Threshold", "WatchedBrand"]
