from collections.abc import Sequence
from dataclasses import dataclass

from classification.inputs import Page, ReportedPages
from classification.pages.concepts import Concepts
from classification.pages.disguises import disguise_clues
from classification.pages.lures import lure_clues
from classification.pages.outline import host_of
from classification.pages.phishing import own_brand
from classification.pages.scams import scam_clues
from classification.results import Missing, label
from classification.signals import AbusePolicy, Scored, abuse_signal, combine
from classification.worst_page import Judgement, worst_page
from scans.probes.web.facts import WebFacts


@dataclass(frozen=True)
class Scam(Scored):
    fired: bool | None = label("abuse.scam", "Scam")
    score: float | None = label("abuse.scam_score", "Scam score", facet=False)
    reasons: Sequence[str] | None = label("abuse.scam_reasons", "Scam reasons", quotes_page=True)


def _judge(page: Page, policy: AbusePolicy) -> Judgement:
    host = host_of(page.document.url)
    if page.kind == "parked" or own_brand(host, policy.brand_index):  # a parked page's words are advertisements
        return Judgement(0, [])
    concepts = Concepts("scams", page.outline.all_words)
    claims = scam_clues(page.outline, concepts)
    if claims:
        claims += disguise_clues(page.outline, policy.brand_index, 0.5)
    lures = [] if page.kind else lure_clues(page.outline, concepts, host, policy.brand_index)
    return Judgement.of(max(claims, lures, key=combine))


@abuse_signal("scam", version=1, threshold=0.7, rank_weight=55, deadline_days=3, usual_abuse="scam", judges_page=True)
def classify(page: Page | Missing, reported: ReportedPages | None, policy: AbusePolicy, web: WebFacts | None) -> Scam:
    """Is the main page, or a reported one, an investment, prize, wallet or support scam, or a lure that only leads on?

    It takes a claim that honest sites hardly make, such as a return by the day, and others that back it up. What a
    page quotes or warns of does not count. It is false only if each page was read whole.
    """
    threshold = policy.threshold("scam")
    main = Judgement(0, []) if isinstance(page, Missing) else _judge(page, policy)
    worst = worst_page(main, page, reported, web, lambda other: _judge(other, policy), threshold)
    return Scam.of(worst.score, worst.reasons, threshold)
