from dataclasses import dataclass

from classification.inputs import Page, Source
from classification.registry import classifier
from classification.results import CouldNotTell, Missing, NotApplicable, label


@dataclass(frozen=True)
class NeedsBrowser:
    needs_browser: bool | None = label("content.needs_browser", "Needs a browser")


@dataclass(frozen=True)
class ReadFrom:
    read_from: str | None = label("content.read_from", "Page read from")


@classifier("content_needs_browser", version=1)
def classify_need(page: Page | Missing, fetched: Source | None) -> NeedsBrowser:
    """Is the main page's source mostly script or frames, or may a small script in it lead to another site?

    Parked pages, error pages and bot walls are known by their source, and need none.
    """
    source = fetched.page if fetched else page
    if isinstance(source, Missing):
        raise NotApplicable(source.reason) if source.absent else CouldNotTell(source.reason)
    if source.is_unreadable:
        raise CouldNotTell(source.why_unread)
    return NeedsBrowser(source.needs_browser or source.may_leave)


@classifier("content_read_from", version=1)
def classify_view(page: Page) -> ReadFrom:
    """Do the main page's title, type and language come from its `source`, or from what a browser `rendered`?

    The abuse signals judge both, and their reasons say when only the browser showed it.
    """
    if page.is_unreadable:
        raise CouldNotTell(page.why_unread)
    return ReadFrom("source" if page.view == "source" else "rendered")
