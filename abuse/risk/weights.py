"""Turns reasons into a score, as a logistic model whose weights a team may have fitted to its verdicts."""

import math
from collections.abc import Mapping

from django.db import transaction

from abuse.risk import reasons
from abuse.risk.background import Background
from abuse.risk.candidates import Candidate
from classification.inputs import Risk, RiskReason
from classification.models import RiskWeight
from core.audit import audit

BIAS = "bias"
Weights = Mapping[str, float]  # by reason, and BIAS


def default_weights() -> dict[str, float]:
    return {BIAS: reasons.BIAS} | {reason.name: reason.weight for reason in reasons.REASONS}


def current_weights() -> dict[str, float]:
    fitted = dict(RiskWeight.objects.values_list("reason", "weight"))
    return {name: fitted.get(name, weight) for name, weight in default_weights().items()}


@transaction.atomic
def save_weights(weights: Weights, actor: str) -> None:
    """Replaces the fitted weights. With none, the defaults are in force again."""
    RiskWeight.objects.all().delete()
    RiskWeight.objects.bulk_create(RiskWeight(reason=name, weight=weight) for name, weight in weights.items())
    listed = ", ".join(f"{name} {weight:.2f}" for name, weight in weights.items())
    audit(actor, "risk weights set", listed or "the defaults")


def assess(candidate: Candidate, background: Background, weights: Weights) -> Risk:
    """Scores one registration, and gives its strongest reason first."""
    weighed = [
        (weights[reason.name] * sign.strength, RiskReason(sign.text, reason.is_restricted))
        for reason in reasons.REASONS
        if weights[reason.name] and (sign := reason.find(candidate, background))
    ]
    log_odds = weights[BIAS] + sum(weight for weight, _ in weighed)
    ranked = tuple(reason for _, reason in sorted(weighed, reverse=True))
    return Risk(round(1 / (1 + math.exp(-log_odds)), 3), ranked)
