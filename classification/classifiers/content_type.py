from dataclasses import dataclass

from classification.classifiers.web_status import NOT_TRIED
from classification.inputs import Page, Sample
from classification.pages import parking
from classification.pages.kinds import is_empty
from classification.registry import classifier
from classification.results import CouldNotTell, Missing, NotApplicable, label
from classification.web_evidence import is_walled
from scans.probes.dns.facts import DnsFacts
from scans.probes.web.facts import WebFacts


@dataclass(frozen=True)
class ContentType:
    type: str | None = label("content.type", "Page type")


@classifier("content_type", version=3)
def classify(
    page: Page | Missing, web: WebFacts | None, dns: DnsFacts | None, sample: Sample | None = None
) -> ContentType:
    """Is the main page a site's own content, or parked, a placeholder, an error or a bot wall?

    Phrases in some thirty languages and the markup of known services decide, and count for less the more a page
    says. An error status means an error unless the page is one of the other kinds. A redirect to a domain seller,
    or the name servers of a parking service, mean parked even when the page could not be fetched. Its aliases and
    addresses decide for a page that says little.
    """
    if sample:
        page = sample.page
    if web and web.routes and web.main_route.end in NOT_TRIED:
        raise CouldNotTell("the main page has not been tried yet")
    if web and web.routes and parking.is_sent_to_a_seller(web.main_route.urls):
        return ContentType("parked")
    if is_walled(web, None if isinstance(page, Missing) else page):
        return ContentType("challenge")
    if isinstance(page, Missing):
        if web and not page.absent and (kind := parking.kind_by_name_servers(dns)):
            return ContentType(kind)
        raise NotApplicable(page.reason) if page.absent else CouldNotTell(page.reason)

    document, outline = page.document, page.outline
    by_servers = parking.kind_by_name_servers(dns) or parking.kind_by_alias(dns, document.url)
    if by_servers and outline.text_size < 3000:
        return ContentType(by_servers)
    if page.kind:
        return ContentType(page.kind)
    if not 200 <= document.status < 300:
        return ContentType("error")
    if outline.text_size < 200 and (by_address := parking.kind_by_address(document.address)):
        return ContentType(by_address)
    if page.is_unreadable or (page.is_cut_short and is_empty(outline)):
        raise CouldNotTell("the page was cut short before it said anything")
    is_blank = is_empty(outline) and not page.shell_reason and (page.is_html or not document.body.strip())
    return ContentType("placeholder" if is_blank else "content")
