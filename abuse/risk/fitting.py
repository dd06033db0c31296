"""Fits the weights to the team's verdicts, and measures by cross-validation what that would gain."""

import random
import zlib
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
from django.db.models import Exists, OuterRef
from django.utils import timezone
from numpy.typing import NDArray

from abuse.models import Case
from abuse.risk import candidates, holders, reasons
from abuse.risk.background import Background
from abuse.risk.candidates import Candidate
from abuse.risk.weights import Weights, current_weights, default_weights
from classification.classifiers.abuse_registration_risk import SIGNAL
from classification.models import RiskScore
from classification.policy import current_policy
from classification.signals import AbusePolicy
from core import bulk

ENOUGH = 20  # confirmed names, and as many others
FOLDS = 5
_UNREPORTED_SAMPLE = 5000
_PULL_TO_DEFAULTS = 0.1  # so that a reason which the verdicts hardly show keeps its weight
_STEPS = 200

Floats = NDArray[np.float64]


class TooFewVerdicts(Exception):
    """Its text is for the user."""


@dataclass(frozen=True)
class Examples:
    strengths: Floats  # a row for each name: 1 for the bias, and then each reason's strength
    confirmed: NDArray[np.bool_]
    dismissed: NDArray[np.bool_]
    stands_for: Floats  # how many names: over 1 for the sample of those that never had a case
    folds: NDArray[np.int64]


class Outcome(NamedTuple):
    """How many names of each kind a set of weights flags."""

    confirmed: int
    dismissed: int
    unreported: int

    def f1(self, totals: "Outcome") -> float:
        return 2 * self.confirmed / (sum(self) + totals.confirmed)


class Fit(NamedTuple):
    weights: Weights
    totals: Outcome
    in_use: Outcome
    fitted: Outcome  # each name is scored with weights that were fitted without it and its holder

    @property
    def is_better(self) -> bool:
        return self.fitted.f1(self.totals) > self.in_use.f1(self.totals)


def _strengths(moments: dict[int, datetime], policy: AbusePolicy) -> tuple[list[Candidate], Floats]:
    """Finds each name's reasons by what was known just before its moment, so that no verdict sees itself."""
    names, rows = [], []
    for ids in bulk.chunks(sorted(moments), 1000):
        batch = candidates.stored(ids, timezone.now())
        for candidate in batch:
            candidate.at = moments[candidate.domain_id or 0]
        background = Background(batch, policy)
        for candidate in batch:
            signs = (reason.find(candidate, background) for reason in reasons.REASONS)
            rows.append([1.0, *(sign.strength if sign else 0.0 for sign in signs)])
        names += batch
    return names, np.array(rows)


def _folds(names: list[Candidate]) -> NDArray[np.int64]:
    """Puts a holder's names in one fold. Otherwise the verdicts that are held out would be in the others' records."""
    groups = []
    for each in names:
        keys = dict(holders.keys_of(each))
        groups.append(keys.get("contact") or keys.get("holder_id") or keys.get("holder_phone") or each.name)
    return np.array([zlib.crc32(group.encode()) % FOLDS for group in groups])


def load_examples(policy: AbusePolicy) -> Examples:
    """Takes the names with a verdict, and a sample of the scored ones with no case. Raises TooFewVerdicts.

    Most cases are abuse and most registrations are not, so weights fitted to cases alone would flag everything.
    """
    confirmed = holders.first_verdicts(holders.confirmed_cases())
    dismissed = holders.first_verdicts(holders.dismissed_cases())
    without_case = RiskScore.objects.filter(~Exists(Case.objects.filter(domain=OuterRef("pk"))))
    unreported = list(without_case.order_by("pk").values_list("pk", flat=True))
    others = len(dismissed.keys() - confirmed.keys()) + len(unreported)
    if len(confirmed) < ENOUGH or others < ENOUGH:
        raise TooFewVerdicts(
            f"Fitting needs {ENOUGH} confirmed names, not counting hacked sites, and {ENOUGH} that were dismissed or "
            f"had no case. There are {len(confirmed):,} and {others:,}."
        )
    sample = random.Random(0).sample(unreported, min(len(unreported), _UNREPORTED_SAMPLE))
    names, strengths = _strengths(dict.fromkeys(sample, timezone.now()) | dismissed | confirmed, policy)
    is_confirmed = np.array([each.domain_id in confirmed for each in names])
    is_dismissed = np.array([each.domain_id in dismissed for each in names]) & ~is_confirmed
    stands_for = np.where(is_confirmed | is_dismissed, 1.0, len(unreported) / max(1, len(sample)))
    return Examples(strengths, is_confirmed, is_dismissed, stands_for, _folds(names))


def _regress(strengths: Floats, confirmed: NDArray[np.bool_], stands_for: Floats) -> Floats:
    """Fits a logistic regression by coordinate descent. No reason may lower a score, or it could not be read as one."""
    defaults = np.array(list(default_weights().values()))
    weights = defaults.copy()
    for _ in range(_STEPS):
        before = weights.copy()
        for index, column in enumerate(strengths.T):
            chance = 1 / (1 + np.exp(-(strengths @ weights)))
            slope = stands_for * (chance - confirmed) @ column + _PULL_TO_DEFAULTS * (weights[index] - defaults[index])
            curvature = stands_for * chance * (1 - chance) @ column**2 + _PULL_TO_DEFAULTS
            weights[index] -= np.clip(slope / curvature, -1, 1)
            if index:
                weights[index] = max(0.0, weights[index])
        if np.abs(weights - before).max() < 1e-3:
            break
    return weights


def _train(examples: Examples, chosen: NDArray[np.bool_], cut: float) -> Floats:
    """Fits the weights, and then moves the bias so that the threshold falls where F1 is highest.

    A registration with no reason at all is never flagged.
    """
    strengths = examples.strengths[chosen]
    confirmed = examples.confirmed[chosen]
    stands_for = examples.stands_for[chosen]
    weights = _regress(strengths, confirmed, stands_for)
    sums, level_of = np.unique(np.append(strengths[:, 1:] @ weights[1:], 0.0).round(6), return_inverse=True)
    found = np.bincount(level_of[:-1], confirmed, len(sums))[::-1].cumsum()[::-1]  # at or over each level
    flagged = np.bincount(level_of[:-1], stands_for, len(sums))[::-1].cumsum()[::-1]
    f1 = (2 * found / (flagged + confirmed.sum()))[1:]
    if f1.any():
        best = int(f1.argmax())
        weights[0] = cut - (sums[best] + sums[best + 1]) / 2
    weights[0] = min(weights[0], cut - 0.1)
    return weights


def _outcome(examples: Examples, flagged: NDArray[np.bool_]) -> Outcome:
    kinds = examples.confirmed, examples.dismissed, ~(examples.confirmed | examples.dismissed)
    return Outcome(*(round(float(examples.stands_for[flagged & kind].sum())) for kind in kinds))


def fit() -> Fit:
    """Fits and measures, and stores nothing. Raises TooFewVerdicts."""
    policy = current_policy()
    examples = load_examples(policy)
    threshold = min(policy.threshold(SIGNAL), 0.999)
    cut = float(np.log(threshold / (1 - threshold)))
    held_out = np.zeros(len(examples.folds), dtype=bool)
    for fold in range(FOLDS):
        is_held = examples.folds == fold
        if is_held.all():
            raise TooFewVerdicts("The verdicts are about too few holders to tell what fitting would gain.")
        held_out[is_held] = examples.strengths[is_held] @ _train(examples, ~is_held, cut) >= cut
    everything = np.ones_like(held_out)
    in_use = examples.strengths @ np.array(list(current_weights().values())) >= cut
    weights = dict(zip(default_weights(), _train(examples, everything, cut).round(3).tolist(), strict=True))
    return Fit(weights, _outcome(examples, everything), _outcome(examples, in_use), _outcome(examples, held_out))
