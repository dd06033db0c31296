from collections.abc import Sequence
from dataclasses import dataclass

from classification.classifiers.content_type import ContentType
from classification.inputs import Page, ReportedPages
from classification.pages import model
from classification.pages.phishing import judge
from classification.results import Missing, label
from classification.signals import AbusePolicy, Scored, abuse_signal
from classification.worst_page import Judgement, worst_page
from scans.probes.web.facts import WebFacts


@dataclass(frozen=True)
class Phishing(Scored):
    fired: bool | None = label("abuse.phishing", "Phishing page")
    score: float | None = label("abuse.phishing_score", "Phishing score", facet=False)
    reasons: Sequence[str] | None = label("abuse.phishing_reasons", "Phishing reasons", quotes_page=True)
    reported_url: str = ""  # set when a reported page scores, and the main page does not


def _judge(page: Page, is_content: bool, policy: AbusePolicy, reported: bool = False) -> Judgement:
    return judge(page, is_content, policy.brand_index, model.load("phishing"), reported)


@abuse_signal(
    "phishing", version=4, threshold=0.7, rank_weight=70, deadline_days=1, usual_abuse="phishing", judges_page=True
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
    worst = worst_page(
        main, page, reported, web, lambda other: _judge(other, other.kind is None, policy, reported=True), threshold
    )
    return Phishing(worst.score >= threshold, worst.score, worst.reasons, worst.reported_url)
