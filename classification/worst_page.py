"""What the signals share that judge the reported pages as well as the main one."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from classification.classifiers.web_status import UNMEASURED
from classification.inputs import Page, ReportedPages
from classification.results import CouldNotTell, Missing, NotApplicable
from classification.signals import Clue, combine
from scans.probes.text import clean
from scans.probes.web.facts import WebFacts

ABOUT_REPORTED_PAGE = "This is about the reported page"


@dataclass(frozen=True)
class Judgement:
    score: float
    reasons: list[str]
    reported_url: str = ""  # set when a reported page scores, and the main page does not

    @classmethod
    def of(cls, clues: Iterable[Clue]) -> Self:
        ranked = sorted(clues, key=lambda clue: -clue.weight)
        return cls(combine(ranked), [clue.reason for clue in ranked])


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


def worst_page(
    main: Judgement,
    page: Page | Missing,
    reported: ReportedPages | None,
    web: WebFacts | None,
    judge: Callable[[Page], Judgement],
    threshold: float,
) -> Judgement:
    """Gives the worst of the main page's judgement and those that `judge` makes of the reported pages.

    Raises CouldNotTell if that is under the threshold and a page was not read whole.
    """
    worst = main
    others = reported.pages if reported else ()
    for other in others:
        found = judge(other)
        if found.score > worst.score:
            url = clean(other.source_url or other.document.url, 300)
            reasons = [f"{ABOUT_REPORTED_PAGE} {url}.", *found.reasons]
            worst = Judgement(found.score, reasons, url if main.score < threshold else "")
    score = round(worst.score, 3)
    if score < threshold or (not score and isinstance(page, Missing)):
        _require_all_read(page, others, web)
    return Judgement(score, worst.reasons, worst.reported_url)
