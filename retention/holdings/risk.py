"""Registration risk."""

from classification.models import RiskScore, RiskWeight
from retention.holdings import Rows, exempt, register

register(Rows(RiskScore, "web", "scored_at", name="registration risk scores"))
exempt("Weights that were fitted to the verdicts. They name no domain.", RiskWeight)
