"""The indicators by which a case relates to other domains."""

from abuse import case_urls
from abuse.hunting import commonness, indicators
from abuse.hunting.indicators import Indicator
from abuse.models import Case, EvidencePage
from classification.inputs import Page
from scans.limits import cutoffs
from scans.probes.contract import Document

_MAX_PAGES = 3
_MAX_INDICATORS = 40


def indicators_of(case: Case) -> list[Indicator]:
    """Reads them from the pages in its evidence, since the site may have been cleaned by now."""
    pages = case.pages.filter(collected_at__gte=cutoffs()["content"]).exclude(url="")
    if not case_urls.is_about_main_page(case):  # that of a hacked site is the victim's
        pages = pages.exclude(source=EvidencePage.Source.SCAN)
    found: set[Indicator] = set()
    for page in pages.order_by("pk")[:_MAX_PAGES]:
        document = Document(page.url, page.status, (("Content-Type", page.content_type),), bytes(page.body))
        found.update(indicators.extract(Page(document)))
    return sorted(found, key=lambda each: (commonness.is_shared_service(each), each))[:_MAX_INDICATORS]


def telling_indicators(case: Case) -> list[Indicator]:
    return [each for each in indicators_of(case) if not commonness.is_common(each)]
