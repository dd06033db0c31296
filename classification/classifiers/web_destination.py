from dataclasses import dataclass

from classification.classifiers.web_status import without_reply
from classification.registry import classifier
from classification.results import label
from scans.probes.names import is_address
from scans.probes.web.facts import WebFacts
from scans.probes.web.urls import split


@dataclass(frozen=True)
class WebDestination:
    final_url: str | None = label("web.final_url", "Final URL", facet=False)
    redirects: int | None = label("web.redirects", "Redirects")
    other_site: bool | None = label("web.other_site", "Redirects to another site")
    other_tld: bool | None = label("web.other_tld", "Redirects to another TLD")
    sampled: bool | None = label("web.sampled", "Labelled from a sample of its target")


@classifier("web_destination", version=2)
def classify(web: WebFacts) -> WebDestination:
    """Where the main page is, and in how many redirects. A target that could not be fetched still counts.

    A target that many domains lead to, such as a domain seller, may be sampled. Only the status and the page type
    are then given, from the sample.
    """
    route = web.main_route
    if route.end in ("redirect_loop", "bad_redirect") or (route.end != "reply" and len(route.urls) == 1):
        raise without_reply(route)
    start, end = split(route.urls[0]), split(route.urls[-1])
    other_tld = not is_address(end.host) and end.host.rpartition(".")[2] != start.host.rpartition(".")[2]
    return WebDestination(
        route.urls[-1], len(route.urls) - 1, end.site != start.site, other_tld, route.end == "sampled"
    )
