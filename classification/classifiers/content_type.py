from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Network, ip_address

from classification.classifiers.web_status import NOT_TRIED
from classification.datafiles import rules
from classification.inputs import Page, Sample
from classification.pages.kinds import is_empty
from classification.pages.outline import host_of
from classification.pages.words import entries
from classification.registry import classifier
from classification.results import CouldNotTell, Missing, NotApplicable, label
from classification.web_evidence import is_walled
from scans.probes.dns.facts import DnsFacts
from scans.probes.web.facts import WebFacts


@dataclass(frozen=True)
class ContentType:
    type: str | None = label("content.type", "Page type")


@cache
def _parking(table: str) -> tuple[str, ...]:
    return tuple(f".{name}" for name in entries(rules("page_types")[table]["parked"]))


@cache
def _parking_networks() -> list[IPv4Network]:
    return [IPv4Network(network) for network in entries(rules("page_types")["networks"]["parked"])]


def _sent_to_a_seller(urls: tuple[str, ...]) -> bool:
    sellers = [f".{host_of(url)}".endswith(_parking("hosts")) for url in urls]
    return len(sellers) > 1 and sellers[-1] and not sellers[0]


def _has_parking_servers(dns: DnsFacts | None) -> bool:
    servers = dns.records["NS"].values if dns and "NS" in dns.records else ()
    return bool(servers) and all(f".{server.rstrip('.')}".endswith(_parking("name_servers")) for server in servers)


def _on_parking_network(address: str) -> bool:
    return bool(address) and any(ip_address(address) in network for network in _parking_networks())


@classifier("content_type", version=2)
def classify(
    page: Page | Missing, web: WebFacts | None, dns: DnsFacts | None, sample: Sample | None = None
) -> ContentType:
    """Is the main page a site's own content, or parked, a placeholder, an error or a bot wall?

    Phrases in some thirty languages and the markup of known services decide, and count for less the more a page
    says. An error status means an error unless the page is one of the other kinds. A redirect to a domain seller,
    or the name servers of a parking service, mean parked even when the page could not be fetched.
    """
    if sample:
        page = sample.page
    if web and web.routes and web.main_route.end in NOT_TRIED:
        raise CouldNotTell("the main page has not been tried yet")
    if web and web.routes and _sent_to_a_seller(web.main_route.urls):
        return ContentType("parked")
    if is_walled(web, None if isinstance(page, Missing) else page):
        return ContentType("challenge")
    if isinstance(page, Missing):
        if web and not page.absent and _has_parking_servers(dns):
            return ContentType("parked")
        raise NotApplicable(page.reason) if page.absent else CouldNotTell(page.reason)

    document, outline = page.document, page.outline
    if outline.text_size < 3000 and _has_parking_servers(dns):
        return ContentType("parked")
    if page.kind:
        return ContentType(page.kind)
    if not 200 <= document.status < 300:
        return ContentType("error")
    if outline.text_size < 200 and _on_parking_network(document.address):
        return ContentType("parked")
    if page.is_unreadable or (page.is_cut_short and is_empty(outline)):
        raise CouldNotTell("the page was cut short before it said anything")
    is_blank = is_empty(outline) and not page.shell_reason and (page.is_html or not document.body.strip())
    return ContentType("placeholder" if is_blank else "content")
