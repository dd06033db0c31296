from dataclasses import dataclass

from classification.inputs import Page
from classification.registry import classifier
from classification.results import CouldNotTell, label
from classification.web_evidence import require_own_body


@dataclass(frozen=True)
class WebTitle:
    title: str | None = label("web.title", "Title", quotes_page=True)


@classifier("web_title", version=2)
def classify(page: Page) -> WebTitle:
    """The main page's title, decoded as a browser would."""
    require_own_body(page)
    if page.is_cut_short and not page.title:
        raise CouldNotTell("the page was cut short before any title")
    return WebTitle(page.title)
