import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from classification.classifiers.abuse_flagged import Flagged
from classification.classifiers.abuse_phishing import Phishing
from classification.classifiers.content_type import ContentType
from classification.inputs import Previous, Subject
from classification.registry import classifier
from classification.results import CouldNotTell, NotApplicable, label
from classification.signals import Clue, counted

_CMS_FOLDER = re.compile(r"/(wp-content|wp-includes|wp-admin|components|modules|plugins|administrator|\.well-known)/")
_BY_SIGNAL = {
    "lookalike": Clue(2, "The name imitates a brand."),
    "generated_name": Clue(2, "The name looks generated."),
    "fast_flux": Clue(2, "Its DNS shows fast flux."),
    "fake_shop": Clue(1, "The whole site looks like a fake shop."),
}


@dataclass(frozen=True)
class AbuseOrigin:
    origin: str | None = label("abuse.origin", "Hacked or malicious")
    reasons: Sequence[str] | None = label("abuse.origin_reasons", "Why hacked or malicious", facet=False)


def _clues(
    flagged: Flagged, subject: Subject | None, url: str, kind: str | None, previous: Previous | None
) -> Iterator[Clue]:
    """Yields clues whose weight is positive for a malicious registration, and negative for a hacked site."""
    yield from (clue for signal, clue in _BY_SIGNAL.items() if signal in flagged.signals)
    if subject and subject.registered_at:
        age = max(0, (subject.scanned_at - subject.registered_at).days)
        if age <= 90:
            yield Clue(2, f"The name was registered only {counted(age, 'day')} before this scan.")
        elif age >= 730:
            yield Clue(
                -2 if "phishing" in flagged.signals else -1, f"The name has been registered for {age // 365} years."
            )
    if url and kind == "content":
        yield Clue(-2, "The phishing page is beside an ordinary site.")
    elif url and kind in ("parked", "placeholder"):
        yield Clue(1, "There is no site beside the phishing page.")
    if folder := _CMS_FOLDER.search(url):
        yield Clue(-1, f"The phishing page is in the folder {folder[1]}, where intruders often put theirs.")
    if "sudden_change" in flagged.signals:
        yield Clue(-1, "An existing site changed abruptly.")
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
    if (
        not flagged.page_seen
        and flagged.signals & {"phishing", "fake_shop", "sudden_change"}
        and previous
        and "abuse.origin" in previous.labels
    ):
        raise CouldNotTell("the page was not scanned")
    url = phishing.reported_url if phishing and phishing.fired else ""
    clues = list(_clues(flagged, subject, url, kind.type if kind else None, previous))
    balance = sum(clue.weight for clue in clues)
    origin = "unclear"
    if balance >= 2:
        origin = "malicious_registration"
    elif balance <= -2:
        origin = "hacked"
    return AbuseOrigin(origin, [clue.reason for clue in clues] or ["Nothing points either way."])
