from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from classification.inputs import Page, Previous, ReportedPages, Subject
from classification.pages import spam
from classification.pages.concepts import Concepts, quoted
from classification.pages.intrusions import defacement_clues, false_check_clues
from classification.pages.outline import host_of
from classification.pages.words import Words
from classification.results import Missing, label
from classification.signals import AbusePolicy, Clue, Scored, abuse_signal
from classification.worst_page import Judgement, worst_page
from scans.probes.web.facts import WebFacts


@dataclass(frozen=True)
class Compromised(Scored):
    fired: bool | None = label("abuse.compromised", "Hacked site")
    score: float | None = label("abuse.compromised_score", "Hacked site score", facet=False)
    reasons: Sequence[str] | None = label("abuse.compromised_reasons", "Hacked site reasons", quotes_page=True)
    # What the next scan compares with. It stays true for as long as spam has taken the site's place.
    established: bool | None = label("abuse.ordinary_site", "Has or had an ordinary site of its own", facet=False)


def _page_clues(page: Page, concepts: Concepts) -> Iterator[Clue]:
    yield from defacement_clues(page.outline, concepts)
    yield from false_check_clues(page.outline, concepts)
    if page.kind != "parked":  # whose links are advertisements
        yield from spam.link_clues(page, concepts)
        yield from spam.title_clues(page.outline)
        yield from spam.script_clues(page, concepts)


def _judge_reported(page: Page) -> Judgement:
    return Judgement.of(_page_clues(page, Concepts("spam", page.outline.all_words)))


def _was_established(subject: Subject, previous: Previous | None) -> bool:
    """Did the present holder have an ordinary site on the name?"""
    if not previous or (subject.registered_at and subject.registered_at > previous.scanned_at):
        return False
    labels = previous.labels
    if "abuse.ordinary_site" in labels:
        return bool(labels["abuse.ordinary_site"])
    # This signal has not judged the site before, so the title is all that is known of its trade.
    title = labels.get("web.title", "")
    was_own_site = labels.get("content.type") == "content" and not labels.get("web.other_site")
    return bool(was_own_site and title) and not spam.names_a_trade(Words(title))


def _is_elsewhere(url: str, subject: Subject) -> bool:
    host = host_of(url)
    return bool(host) and not f".{host}".endswith(f".{subject.name}")


def _takeover(page: Page | None, url: str, subject: Subject) -> Clue | None:
    """Describes the spam that visitors get in place of an established site, if they do."""
    trade = spam.trade_of(page) if page else ""
    if _is_elsewhere(url, subject):
        was_read = page is not None and page.document.url == url and not page.why_unread
        if trade := trade or ("" if was_read else spam.trade_in_name(url)):
            where = quoted(host_of(url))
            return Clue(0.8, f"It had an ordinary site, and now sends visitors to {where}, for {spam.TRADES[trade]}.")
    elif page and trade:
        is_jargon = Concepts("spam", page.outline.words).has("jargon")  # if not, the holder may have a new trade
        reason = f"It had an ordinary site, and now advertises {spam.TRADES[trade]}: {quoted(page.outline.title)}."
        return Clue(0.8 if is_jargon else 0.5, reason)
    return None


def _destination(page: Page | None, web: WebFacts | None) -> str:
    if page:
        return page.script_redirects[-1] if page.script_redirects else page.document.url
    return web.main_route.urls[-1] if web and web.routes else ""


@abuse_signal(
    "compromised",
    version=1,
    threshold=0.7,
    rank_weight=50,
    deadline_days=3,
    usual_abuse="compromised",
    judges_page=True,
    origin_clue=Clue(-3, "The site shows an intruder's work."),
)
def classify(
    page: Page | Missing,
    reported: ReportedPages | None,
    subject: Subject | None,
    previous: Previous | None,
    policy: AbusePolicy,
    web: WebFacts | None,
) -> Compromised:
    """Does the main page, or a reported one, show an intruder's work?

    That is hidden spam links, a defacement, a false check that has the visitor paste a command, or an established site
    that now leads to gambling or pills. A page that writes about these, or is in that trade itself, does not count.
    It is false only if each page was read whole.
    """
    threshold = policy.threshold("compromised")
    seen = None if isinstance(page, Missing) else page
    concepts = Concepts("spam", seen.outline.all_words) if seen else None
    clues = list(_page_clues(seen, concepts)) if seen and concepts else []
    established = None
    if subject:
        url = _destination(seen, web)
        was_established = _was_established(subject, previous)
        if was_established and (takeover := _takeover(seen, url, subject)):
            clues.append(takeover)
            established = True
        elif seen and concepts and not seen.kind and not _is_elsewhere(url, subject):
            established = (was_established and bool(clues)) or not spam.touches_a_trade(seen.outline, concepts)
        else:
            established = was_established and seen is not None and seen.kind == "error"
    worst = worst_page(Judgement.of(clues), page, reported, web, _judge_reported, threshold)
    return replace(Compromised.of(worst.score, worst.reasons, threshold), established=established)
