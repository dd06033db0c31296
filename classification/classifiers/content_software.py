from dataclasses import dataclass

from classification.inputs import Page
from classification.pages.software import Product, products
from classification.registry import classifier
from classification.results import label
from classification.web_evidence import require_own_body


@dataclass(frozen=True)
class SiteSoftware:
    cms: str | None = label("content.cms", "CMS")
    cms_version: str | None = label("content.cms_version", "CMS version")
    shop: str | None = label("content.shop", "Shop software")
    shop_version: str | None = label("content.shop_version", "Shop software version")
    forum: str | None = label("content.forum", "Forum software")
    forum_version: str | None = label("content.forum_version", "Forum software version")


def _first(found: list[Product], *kinds: str) -> tuple[str | None, str | None]:
    """Returns the name and version of the first product of these kinds."""
    return next(((product.name, product.version) for product in found if product.kind in kinds), (None, None))


@classifier("content_software", version=2)
def classify(page: Page) -> SiteSoftware:
    """Which CMS, shop and forum software made the main page, and which versions?

    A generator tag or header is believed. Otherwise paths, class names, cookies and footers decide. Shop or forum
    software that makes the whole page is its CMS too.
    """
    require_own_body(page)
    found = products(page)
    cms, cms_version = _first(found, "cms", "shop", "forum")
    shop, shop_version = _first(found, "shop")
    forum, forum_version = _first(found, "forum")
    return SiteSoftware(cms, cms_version, shop, shop_version, forum, forum_version)
