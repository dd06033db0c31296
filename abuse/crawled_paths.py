"""Keeps crawled pages' paths, which are content, out of the `web` facts of the scans that check those pages."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from abuse.case_urls import site_of
from abuse.models import CaseUrl, Report
from classification.judged import Judged
from scans import observations
from scans.observations import NewObservation
from scans.probes.web.facts import Exchange, Route, WebFacts

LEFT_OUT = "…"  # in place of a path


def crawled_among(domain_id: int, urls: Collection[str]) -> set[str]:
    """Picks the URLs that only a crawl brought to the domain's cases."""
    if not urls:
        return set()
    crawled = CaseUrl.objects.filter(case__domain=domain_id, source=CaseUrl.Source.CRAWL, url__in=urls)
    reported = Report.objects.filter(domain=domain_id).values("url")
    return set(crawled.exclude(url__in=reported).values_list("url", flat=True))


def without_paths(web: WebFacts, crawled: Collection[str]) -> WebFacts:
    """Cuts these URLs, and those that they led to, down to their sites. Each request stays on record."""
    others = [*web.routes, *web.robots.values(), *(route for route in web.reported if route.urls[0] not in crawled)]
    hidden = {url for route in web.reported for url in route.urls} - {url for route in others for url in route.urls}

    def cut(url: str) -> str:
        return site_of(url) + LEFT_OUT if url in hidden else url

    def cut_route(route: Route) -> Route:
        return Route(tuple(map(cut, route.urls)), route.end) if route.urls[0] in crawled else route

    def cut_exchange(each: Exchange) -> Exchange:
        return replace(each, url=cut(each.url), headers=()) if each.url in hidden else each

    return replace(web, reported=tuple(map(cut_route, web.reported)), exchanges=tuple(map(cut_exchange, web.exchanges)))


def forget(finished: Sequence[Judged]) -> None:
    """Rewrites the stored facts of scans that have ended, and whose pages have reached their cases."""
    rewritten = []
    for scan in finished:
        web = scan.facts.get("web")
        if web and (crawled := crawled_among(scan.domain.pk, [route.urls[0] for route in web.reported])):
            rewritten.append(NewObservation(scan.domain.pk, scan.at, "web", without_paths(web, crawled)))
    observations.store_observations(rewritten)
