"""The abuse signals, and what an admin decides about them: thresholds and brands."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from classification.datafiles import rules
from classification.lookalikes import BrandIndex, brand_index


class Signal(NamedTuple):
    title: str
    threshold: float  # the default; a score at or over it fires


# Signal S has the labels abuse.S, abuse.S_score and abuse.S_reasons.
SIGNALS: dict[str, Signal] = {
    "phishing": Signal("Phishing page", 0.7),
    "lookalike": Signal("Name like a brand's", 0.7),
    "fake_shop": Signal("Fake shop", 0.7),
    "fast_flux": Signal("Fast flux", 0.7),
    "generated_name": Signal("Generated name", 0.8),
    "sudden_change": Signal("Sudden change", 0.8),
}


@dataclass(frozen=True)
class Brand:
    name: str
    keywords: tuple[str, ...]  # as they would stand in a domain name
    own_domains: tuple[str, ...]  # A-labels; their subdomains are the brand's too

    def owns(self, host: str) -> bool:
        return any(host == own or host.endswith(f".{own}") for own in self.own_domains)


@dataclass(frozen=True)
class AbusePolicy:
    thresholds: Mapping[str, float]  # by signal; one that is left out has its default
    brands: tuple[Brand, ...]

    def threshold(self, signal: str) -> float:
        return self.thresholds.get(signal, SIGNALS[signal].threshold)

    @cached_property
    def brand_index(self) -> BrandIndex:
        return brand_index(self.brands)


DEFAULT_BRANDS = tuple(
    Brand(name, tuple(keywords.split()), tuple(domains.split()))
    for name, (keywords, domains) in rules("brands").items()
)
DEFAULT_POLICY = AbusePolicy({name: signal.threshold for name, signal in SIGNALS.items()}, DEFAULT_BRANDS)


class Clue(NamedTuple):
    weight: float  # the score that it would give alone
    reason: str


def combine(clues: Iterable[Clue]) -> float:
    """Each clue removes its share of the doubt that is left."""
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
        return cls(score >= threshold, score, list(reasons))

    @classmethod
    def weigh(cls, clues: Iterable[Clue], threshold: float) -> Self:
        ranked = sorted(clues, key=lambda clue: -clue.weight)
        return cls.of(combine(ranked), (clue.reason for clue in ranked), threshold)


def counted(number: int, unit: str) -> str:
    """For a reason: "1 day", "2 days"."""
    return f"{number} {unit}{'s' * (number != 1)}"
