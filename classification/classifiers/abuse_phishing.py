from collections.abc import Sequence
from dataclasses import dataclass

from classification.classifiers.content_type import ContentType
from classification.classifiers.web_status import UNMEASURED
from classification.inputs import Page, ReportedPages
from classification.pages import model
from classification.pages.phishing import Judgement, judge
from classification.results import CouldNotTell, Missing, NotApplicable, label
from classification.signals import AbusePolicy, Scored, abuse_signal
from scans.probes.text import clean
from scans.probes.web.facts import WebFacts

ABOUT_REPORTED_PAGE = "This is about the reported page"


@dataclass(frozen=True)
class Phishing(Scored):
    fired: bool | None = label("abuse.phishing", "Phishing page")
    score: float | None = label("abuse.phishing_score", "Phishing score", facet=False)
    reasons: Sequence[str] | None = label("abuse.phishing_reasons", "Phishing reasons", quotes_page=True)
    reported_url: str = ""  # set when a reported page scores, and the main page does not


def _judge(page: Page, is_content: bool, policy: AbusePolicy, reported: bool = False) -> Judgement:
    return judge(page, is_content, policy.brand_index, model.load("phishing"), reported)


def _require_all_read(page: Page | Missing, reported: Sequence[Page], web: WebFacts | None) -> None:
    for other in reported:
        if other.why_unread:
            raise CouldNotTell(f"of another page than the main one, {other.why_unread}")
    if isinstance(page, Missing):
        raise NotApplicable(page.reason) if page.absent else CouldNotTell(page.reason)
    if page.why_unread:
        raise CouldNotTell(page.why_unread)
    if web and any(route.end in UNMEASURED for route in web.reported):
        raise CouldNotTell("another page than the main one was not fetched")


@abuse_signal(
    "phishing", version=3, threshold=0.7, rank_weight=70, deadline_days=1, usual_abuse="phishing", judges_page=True
)
def classify(
    page: Page | Missing,
    kind: ContentType | None,
    reported: ReportedPages | None,
    policy: AbusePolicy,
    web: WebFacts | None = None,
) -> Phishing:
    """Is the main page, or a reported one, made to steal passwords, card details or wallets?

    A page must ask for or promise something. A linear model then weighs its words, markup and forms, and rules add
    a brand's name on a host that is not the brand's, and where the form is sent. The worst page counts. It is false
    only if each page was read whole, and is neither a bot wall, a refusal, a frame nor a shell for scripts.
    """
    threshold = policy.threshold("phishing")
    is_content = kind is None or kind.type == "content"
    main = Judgement(0, []) if isinstance(page, Missing) else _judge(page, is_content, policy)
    worst = main
    url = ""
    others = reported.pages if reported else ()
    for other in others:
        found = _judge(other, other.kind is None, policy, reported=True)
        if found.score > worst.score:
            url = clean(other.document.url, 300)
            worst = Judgement(found.score, [f"{ABOUT_REPORTED_PAGE} {url}.", *found.reasons])
    score = round(worst.score, 3)
    if score < threshold or (not score and isinstance(page, Missing)):
        _require_all_read(page, others, web)
    return Phishing(score >= threshold, score, worst.reasons, url if main.score < threshold else "")
