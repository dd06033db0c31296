"""Registers abuse signals, and holds what they work with: clues, scores, and the admin's thresholds and brands."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self, TypeVar, get_args

from classification import registry
from classification.datafiles import rules
from classification.lookalikes import Brand, BrandIndex, brand_index
from classification.results import FindingKind

# The problems of cases that no signal opened. A signal cannot have these names.
REPORTED = "reported"
RELATED = "related"

AbuseKind = Literal["phishing", "fake_shop", "scam", "compromised", "impersonation", "malware", "botnet", "other"]

_MAX_RANK_WEIGHT = 70  # a case's bonuses add up to 40 more


class Clue(NamedTuple):
    weight: float  # the score that it would give alone
    reason: str


def combine(clues: Iterable[Clue]) -> float:
    """Combines clues into one score, as independent probabilities."""
    doubt = 1.0
    for clue in clues:
        doubt *= 1 - clue.weight
    return 1 - doubt


@dataclass(frozen=True)
class Scored:
    """The base of each signal's result, which declares these three fields again as its labels."""

    fired: bool | None = None
    score: float | None = None
    reasons: Sequence[str] | None = None

    @classmethod
    def of(cls, score: float, reasons: Iterable[str], threshold: float) -> Self:
        score = round(score, 3)
        return cls(fired=score >= threshold, score=score, reasons=list(reasons))

    @classmethod
    def weigh(cls, clues: Iterable[Clue], threshold: float) -> Self:
        """Builds the result from clues, with the strongest reason first."""
        ranked = sorted(clues, key=lambda clue: -clue.weight)
        return cls.of(combine(ranked), (clue.reason for clue in ranked), threshold)


F = TypeVar("F", bound=Callable[..., Scored])


@dataclass(frozen=True, slots=True)
class AbuseSignal:
    """A classifier that opens a case when it fires. `abuse_signal` describes the fields."""

    name: str
    classifier: registry.Classifier
    threshold: float
    rank_weight: int
    deadline_days: int
    usual_abuse: AbuseKind
    judges_page: bool
    origin_clue: Clue | None

    @property
    def title(self) -> str:
        return self.classifier.labels["fired"].title

    @property
    def label(self) -> str:
        return f"abuse.{self.name}"

    @property
    def score_label(self) -> str:
        return f"abuse.{self.name}_score"

    @property
    def reasons_label(self) -> str:
        return f"abuse.{self.name}_reasons"


_registered: dict[str, AbuseSignal] = {}


def abuse_signal(
    name: str,
    *,
    version: int,
    threshold: float,
    rank_weight: int = 25,
    deadline_days: int = 7,
    usual_abuse: AbuseKind = "other",
    judges_page: bool = False,
    origin_clue: Clue | None = None,
    findings: Sequence[FindingKind] = (),
) -> Callable[[F], F]:
    """Registers a function as the classifier `abuse_NAME`, and as a signal that opens cases.

    Its result is a `Scored` with the labels abuse.NAME, abuse.NAME_score and abuse.NAME_reasons. The title of the
    first is the signal's title.

    `threshold`: the score at which it fires, until an admin sets another.
    `rank_weight`: the rank of its case at a score of 1.
    `deadline_days`: the time that analysts have to decide its case.
    `usual_abuse`: what its case is confirmed as, unless the analyst chooses another kind.
    `judges_page`: a single page is enough for it, so whole-site crawls run it on each.
    `origin_clue`: speaks for a malicious registration if its weight is positive, and for a hacked site if negative.
    """

    def register(function: F) -> F:
        classifier = registry.describe(function, f"abuse_{name}", version, findings)
        signal = AbuseSignal(
            name, classifier, threshold, rank_weight, deadline_days, usual_abuse, judges_page, origin_clue
        )
        _validate(signal)
        registry.add(classifier)
        _registered[name] = signal
        return function

    return register


def _validate(signal: AbuseSignal) -> None:
    name = signal.name
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,29}", name):
        raise ValueError(f"the signal name {name!r} must be up to 30 lower-case letters, digits and underscores")
    if name in (REPORTED, RELATED):
        raise ValueError(f"the signal name {name} is taken")
    if not issubclass(signal.classifier.result_type, Scored):
        raise TypeError(f"signal {name} must return a subclass of Scored")
    declared = {field: spec.name for field, spec in signal.classifier.labels.items()}
    expected = {"fired": signal.label, "score": signal.score_label, "reasons": signal.reasons_label}
    for field, label in expected.items():
        if declared.get(field) != label:
            raise ValueError(f"the result of signal {name} must declare `{field}` as the label {label}")
    if not 0 < signal.threshold <= 1:
        raise ValueError(f"the threshold of signal {name} must be over 0, and at most 1")
    if not 0 <= signal.rank_weight <= _MAX_RANK_WEIGHT:
        raise ValueError(f"the rank weight of signal {name} must be from 0 to {_MAX_RANK_WEIGHT}")
    if signal.deadline_days < 1:
        raise ValueError(f"the deadline of signal {name} must be at least 1 day")
    if signal.usual_abuse not in get_args(AbuseKind):
        raise ValueError(f"the usual abuse of signal {name} must be one of {', '.join(get_args(AbuseKind))}")


def abuse_signals() -> dict[str, AbuseSignal]:
    """Returns the built-in signals and those of plug-ins by name, the most urgent first."""
    registry.classifiers()  # imports their modules
    ordered = sorted(_registered.values(), key=lambda signal: (-signal.rank_weight, signal.name))
    return {signal.name: signal for signal in ordered}


def page_signals() -> list[AbuseSignal]:
    return [signal for signal in abuse_signals().values() if signal.judges_page]


@dataclass(frozen=True)
class AbusePolicy:
    thresholds: Mapping[str, float]  # by signal; one that is left out has its default
    brands: tuple[Brand, ...]

    def threshold(self, signal: str) -> float:
        if signal in self.thresholds:
            return self.thresholds[signal]
        return abuse_signals()[signal].threshold

    @cached_property
    def brand_index(self) -> BrandIndex:
        return brand_index(self.brands)


DEFAULT_BRANDS = tuple(
    Brand(name, tuple(keywords.split()), tuple(domains.split()))
    for name, (keywords, domains) in rules("brands").items()
)
DEFAULT_POLICY = AbusePolicy({}, DEFAULT_BRANDS)


def counted(number: int, unit: str) -> str:
    """Writes an amount for a reason: "1 day", "2 days"."""
    return f"1 {unit}" if number == 1 else f"{number} {unit}s"
