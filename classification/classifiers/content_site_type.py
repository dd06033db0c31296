from dataclasses import dataclass

from classification.classifiers.content_software import SiteSoftware
from classification.classifiers.content_type import ContentType
from classification.datafiles import rules
from classification.inputs import Page
from classification.pages import model
from classification.pages.outline import host_of
from classification.pages.site_types import site_features, site_type
from classification.pages.words import entries
from classification.registry import classifier
from classification.results import CouldNotTell, NotApplicable, label
from scans.probes.names import site_of


@dataclass(frozen=True)
class SiteType:
    site_type: str | None = label("content.site_type", "Site type")


def by_suffix(host: str) -> str | None:
    """Returns the site type that a suffix such as gov.uk implies."""
    suffix = site_of(host.removeprefix("www.")).split(".")[1:] if host else []
    for kind, labels in rules("site_types")["suffixes"].items():
        if set(entries(labels)) & set(suffix):
            return str(kind)
    return None


@classifier("content_site_type", version=3)
def classify(page: Page, kind: ContentType, software: SiteSoftware) -> SiteType:
    """Is the site a shop, a business, a personal site, a blog, news, a forum, government, education or other?

    A suffix such as gov.uk decides. Otherwise a linear model does, with words in many languages and the site's
    software. Only pages with content have a site type.
    """
    if kind.type == "challenge":
        raise CouldNotTell("a bot wall hides the page")
    if kind.type != "content":
        raise NotApplicable("the page has no content of its own")
    if reserved := by_suffix(host_of(page.document.url)):
        return SiteType(reserved)
    features = site_features(page.outline, shop=bool(software.shop), forum=bool(software.forum))
    return SiteType(site_type(features, model.load("site_type")))
