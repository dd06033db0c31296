import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from classification.classifiers.abuse_flagged import Flagged
from classification.classifiers.abuse_phishing import Phishing
from classification.classifiers.content_type import ContentType
from classification.inputs import Page, Previous, Subject
from classification.registry import classifier, depends_on
from classification.results import CouldNotTell, NotApplicable, label
from classification.signals import AbuseSignal, Clue, abuse_signals, counted

_CMS_FOLDER = re.compile(r"/(wp-content|wp-includes|wp-admin|components|modules|plugins|administrator|\.well-known)/")


@dataclass(frozen=True)
class AbuseOrigin:
    origin: str | None = label("abuse.origin", "Hacked or malicious")
    reasons: Sequence[str] | None = label("abuse.origin_reasons", "Why hacked or malicious", facet=False)


def _signal_clues(signals: list[AbuseSignal]) -> list[Clue]:
    """Lists the signals' own clues, in an order that does not depend on how they were registered."""
    by_name = sorted(signals, key=lambda signal: signal.name, reverse=True)
    clues = [signal.origin_clue for signal in by_name if signal.origin_clue]
    return sorted(clues, key=lambda clue: -clue.weight)


def _clues(
    signals: list[AbuseSignal], subject: Subject | None, url: str, kind: str | None, previous: Previous | None
) -> Iterator[Clue]:
    """Yields clues whose weight is positive for a malicious registration, and negative for a hacked site."""
    signal_clues = _signal_clues(signals)
    yield from (clue for clue in signal_clues if clue.weight > 0)
    if subject and subject.registered_at:
        age = max(0, (subject.scanned_at - subject.registered_at).days)
        if age <= 90:
            since = f"only {counted(age, 'day')}" if age else "less than a day"
            yield Clue(2, f"The name was registered {since} before this scan.")
        elif age >= 730:
            is_phishing = any(signal.name == "phishing" for signal in signals)
            yield Clue(-2 if is_phishing else -1, f"The name has been registered for {age // 365} years.")
    if url and kind == "content":
        yield Clue(-2, "The phishing page is beside an ordinary site.")
    elif url and kind in ("parked", "placeholder"):
        yield Clue(1, "There is no site beside the phishing page.")
    if folder := _CMS_FOLDER.search(url):
        yield Clue(-1, f"The phishing page is in the folder {folder[1]}, where intruders often put theirs.")
    if signs_of_hacking := [clue for clue in signal_clues if clue.weight < 0]:
        yield from signs_of_hacking
    elif previous and previous.labels.get("abuse.flagged") is False and previous.labels.get("content.cms"):
        yield Clue(-1, "The previous scan found an ordinary site on a CMS.")


@classifier("abuse_origin", version=1)
def classify(
    flagged: Flagged,
    subject: Subject | None,
    phishing: Phishing | None,
    kind: ContentType | None,
    previous: Previous | None,
) -> AbuseOrigin:
    """Is a flagged domain a hacked site, whose owner needs help, or was it registered for abuse?

    A young or deceptive name speaks for `malicious_registration`. An old name, or a phishing page beside an ordinary
    site, speaks for `hacked`. Where they balance, or little is known, it is `unclear`.
    """
    if not flagged.flagged:
        raise NotApplicable("the domain is not flagged")
    signals = [signal for signal in abuse_signals().values() if signal.name in flagged.signals]
    has_origin = previous is not None and "abuse.origin" in previous.labels
    if phishing is None and has_origin and any(depends_on(signal.classifier, Page) for signal in signals):
        raise CouldNotTell("the page was not scanned")
    url = phishing.reported_url if phishing and phishing.fired else ""
    clues = list(_clues(signals, subject, url, kind.type if kind else None, previous))
    balance = sum(clue.weight for clue in clues)
    origin = "unclear"
    if balance >= 2:
        origin = "malicious_registration"
    elif balance <= -2:
        origin = "hacked"
    return AbuseOrigin(origin, [clue.reason for clue in clues] or ["Nothing points either way."])
