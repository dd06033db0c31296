from dataclasses import dataclass

from classification.inputs import Page
from classification.registry import classifier
from classification.results import label


@dataclass(frozen=True)
class WebTitle:
    title: str | None = label("web.title", "Title", quotes_page=True)


@classifier("web_title", version=1)
def classify(page: Page) -> WebTitle:
    """The main page's title, decoded as a browser would."""
    return WebTitle(page.title)
