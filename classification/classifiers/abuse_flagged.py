from dataclasses import dataclass

from classification.classifiers.abuse_fake_shop import FakeShop
from classification.classifiers.abuse_fast_flux import FastFlux
from classification.classifiers.abuse_generated_name import GeneratedName
from classification.classifiers.abuse_lookalike import Lookalike
from classification.classifiers.abuse_phishing import Phishing
from classification.classifiers.abuse_sudden_change import SuddenChange
from classification.inputs import Previous
from classification.registry import classifier
from classification.results import CouldNotTell, Missing, label
from classification.signals import Scored
from scans.probes.web.facts import WebFacts


@dataclass(frozen=True)
class Flagged:
    flagged: bool | None = label("abuse.flagged", "Flagged for abuse")
    signals: frozenset[str] = frozenset()  # those that stand
    page_seen: bool = False


def _stands(name: str, signal: Scored | Missing, previous: Previous | None) -> bool:
    if isinstance(signal, Missing):  # a skipped signal keeps its labels, so it still counts
        return not signal.absent and previous is not None and previous.labels.get(f"abuse.{name}") is True
    return bool(signal.fired)


@classifier("abuse_flagged", version=2)
def classify(
    phishing: Phishing | Missing,
    fake_shop: FakeShop | Missing,
    lookalike: Lookalike | Missing,
    fast_flux: FastFlux | Missing,
    generated_name: GeneratedName | Missing,
    sudden_change: SuddenChange | Missing,
    web: WebFacts | None,
    previous: Previous | None,
) -> Flagged:
    """Does any abuse signal fire?

    It is false only when the main page, and any reported one, was read whole. A scan that did not ask for the
    page leaves it as it was, unless a name or DNS signal starts or stops firing.
    """
    signals: dict[str, Scored | Missing] = {
        "phishing": phishing,
        "fake_shop": fake_shop,
        "lookalike": lookalike,
        "fast_flux": fast_flux,
        "generated_name": generated_name,
        "sudden_change": sudden_change,
    }
    standing = frozenset(name for name, signal in signals.items() if _stands(name, signal, previous))
    page_seen = not isinstance(phishing, Missing)
    if standing or (page_seen and not isinstance(fake_shop, Missing)):
        return Flagged(bool(standing), standing, page_seen)
    if web or (previous and previous.labels.get("abuse.flagged")):
        return Flagged()
    raise CouldNotTell("the page was not scanned")
