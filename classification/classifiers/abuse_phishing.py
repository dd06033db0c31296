from collections.abc import Sequence
from dataclasses import dataclass

from classification.classifiers.content_type import ContentType
from classification.inputs import Page, ReportedPages
from classification.pages import model
from classification.pages.kinds import kind_of
from classification.pages.lures import lures_of
from classification.pages.phishing import Judgement, judge
from classification.registry import classifier
from classification.results import CouldNotTell, Missing, NotApplicable, label
from classification.signals import AbusePolicy, Scored
from scans.probes.text import clean


@dataclass(frozen=True)
class Phishing(Scored):
    fired: bool | None = label("abuse.phishing", "Phishing page")
    score: float | None = label("abuse.phishing_score", "Phishing score", facet=False)
    reasons: Sequence[str] | None = label("abuse.phishing_reasons", "Phishing reasons", quotes_page=True)
    reported_url: str = ""  # set when a reported page scores, and the main page does not


def _judge(page: Page, is_content: bool, policy: AbusePolicy, reported: bool = False) -> Judgement:
    return judge(page, lures_of(page), is_content, policy.brand_index, model.load("phishing"), reported)


def is_withheld(page: Page, kind: ContentType | None) -> bool:
    """Did the server answer with something else than the page that a visitor may get?"""
    status = page.document.status
    return kind is not None and (
        kind.type == "challenge" or (kind.type == "error" and status >= 400 and status not in (404, 410))
    )


@classifier("abuse_phishing", version=1)
def classify(
    page: Page | Missing, kind: ContentType | None, reported: ReportedPages | None, policy: AbusePolicy
) -> Phishing:
    """Is the main page, or a reported one, made to steal passwords, card details or wallets?

    A page must ask for or promise something. A linear model then weighs its words, markup and forms, and rules add
    a brand's name on a host that is not the brand's, and where the form is sent. The worst page counts. A page that
    was not fetched, or that hides behind a bot wall or a refusal, is never called clean.
    """
    threshold = policy.threshold("phishing")
    is_content = kind is None or kind.type == "content"
    main = worst = Judgement(0, []) if isinstance(page, Missing) else _judge(page, is_content, policy)
    url = ""
    for other in reported.pages if reported else ():
        found = _judge(other, kind_of(other.outline) is None, policy, reported=True)
        if found.score > worst.score:
            url = clean(other.document.url, 300)
            worst = Judgement(found.score, [f"This is about the reported page {url}.", *found.reasons])
    score = round(worst.score, 3)
    if score < threshold or (not score and isinstance(page, Missing)):
        if isinstance(page, Missing):
            raise (NotApplicable if page.absent else CouldNotTell)(page.reason)
        if is_withheld(page, kind):
            raise CouldNotTell("the server withheld the page")
    return Phishing(score >= threshold, score, worst.reasons, url if main.score < threshold else "")
