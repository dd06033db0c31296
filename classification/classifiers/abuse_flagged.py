from dataclasses import dataclass

from classification.inputs import ConfirmedAbuse, Previous
from classification.registry import classifier, classifiers_returning
from classification.results import CouldNotTell, Missing, label
from classification.signals import AbuseSignal, Scored, abuse_signals
from scans.probes.web.facts import WebFacts


@dataclass(frozen=True)
class Flagged:
    flagged: bool | None = label("abuse.flagged", "Flagged for abuse")
    signals: frozenset[str] = frozenset()  # the names of those that fire


def _fires(signal: AbuseSignal, result: Scored | Missing, previous: Previous | None) -> bool:
    if isinstance(result, Missing):  # a skipped signal keeps its labels, so it still counts
        return not result.absent and previous is not None and previous.labels.get(signal.label) is True
    return bool(result.fired)


def _is_page_judged(results: list[Scored | Missing]) -> bool:
    """Tells whether the page signals ran to their end. One that does not apply to this page leaves no doubt."""
    has_result = any(not isinstance(result, Missing) for result in results)
    has_doubt = any(isinstance(result, Missing) and not result.absent for result in results)
    return has_result and not has_doubt


@classifier("abuse_flagged", version=3)
def classify(
    web: WebFacts | None, previous: Previous | None, confirmed: ConfirmedAbuse | None, *results: Scored | Missing
) -> Flagged:
    """Does any abuse signal fire, or is a page that an analyst has confirmed still up?

    It is false only when the main page, and any reported one, was read whole. A scan that did not ask for the
    page leaves it as it was, unless a name or DNS signal starts or stops firing.
    """
    names = [each.name for each in classifiers_returning(Scored)]
    result_of = dict(zip(names, results, strict=True))
    firing = set()
    page_results = []
    for signal in abuse_signals().values():
        result = result_of[signal.classifier.name]
        if _fires(signal, result, previous):
            firing.add(signal.name)
        if signal.judges_page:
            page_results.append(result)
    if confirmed and confirmed.is_up:
        return Flagged(True, frozenset(firing))
    if firing or _is_page_judged(page_results):
        return Flagged(bool(firing), frozenset(firing))
    if web or (previous and previous.labels.get("abuse.flagged")):
        return Flagged()
    raise CouldNotTell("the page was not scanned")
