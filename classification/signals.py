"""The abuse signals, and what an admin decides about them: thresholds and brands."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

from classification.datafiles import rules
from classification.lookalikes import BrandIndex, brand_index

# The problems of cases that no signal opened. A signal cannot have these names.
REPORTED = "reported"
RELATED = "related"

AbuseKind = Literal["phishing", "fake_shop", "impersonation", "malware", "botnet", "other"]


@dataclass(frozen=True, slots=True)
class AbuseSignal:
    """A classifier that opens a case when it fires, and how the abuse desk treats that case."""

    name: str
    title: str
    threshold: float  # the default; a score at or over it fires
    rank_weight: int = 25  # the case's rank at a score of 1
    deadline_days: int = 7
    usual_abuse: AbuseKind = "other"
    judges_page: bool = False  # one page is enough for it, so whole-site crawls run it on each

    @property
    def label(self) -> str:
        return f"abuse.{self.name}"

    @property
    def score_label(self) -> str:
        return f"abuse.{self.name}_score"

    @property
    def reasons_label(self) -> str:
        return f"abuse.{self.name}_reasons"


_signals = [
    AbuseSignal("phishing", "Phishing page", 0.7, 70, 1, "phishing", judges_page=True),
    AbuseSignal("fake_shop", "Fake shop", 0.7, 55, 3, "fake_shop", judges_page=True),
    AbuseSignal("fast_flux", "Fast flux", 0.7, 50, 3, "botnet"),
    AbuseSignal("lookalike", "Name like a brand's", 0.7, 35, 7, "impersonation"),
    AbuseSignal("generated_name", "Generated name", 0.8, usual_abuse="botnet"),
    AbuseSignal("sudden_change", "Sudden change", 0.8),
]


def abuse_signals() -> dict[str, AbuseSignal]:
    """Returns every signal by name, the most urgent first."""
    return {signal.name: signal for signal in _signals}


def page_signals() -> list[AbuseSignal]:
    return [signal for signal in abuse_signals().values() if signal.judges_page]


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
