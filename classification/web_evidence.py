"""What the classifiers of the main page share: telling whether a bot wall answered in the site's place."""

from collections.abc import Iterable

from classification.inputs import Page
from classification.pages.walls import has_wall_headers
from classification.results import CouldNotTell
from scans.probes.connector import ConnectorRefusal
from scans.probes.web.facts import Exchange, Route, WebFacts
from scans.probes.web.urls import split

# Routes that a refusal stopped, perhaps that of robots.txt.
_STOPPED = ("deferred", "robots_error", "robots_denied")


def is_wall(reply: Exchange) -> bool:
    """Do the reply's headers show that a bot wall sent it?"""
    return has_wall_headers(reply.status, reply.headers)


def _last_reply(web: WebFacts) -> Exchange | None:
    route = web.main_route
    if web.final or route.end not in _STOPPED:
        return web.final
    origin = "/".join(route.urls[-1].split("/", 3)[:3])
    robots = web.robots.get(origin)
    urls = [route.urls[-1], *(robots.urls[-1:] if robots else ()), *route.urls[-2:-1]]
    replies = [reply for url in urls if (reply := web.exchange(url)) and reply.status]
    return next(filter(is_wall, replies), None)


def is_walled(web: WebFacts | None, page: Page | None) -> bool:
    """Did a bot wall answer for the main page, or stop the scan on the way there?"""
    if page and page.is_wall:
        return True
    reply = _last_reply(web) if web and web.routes else None
    return reply is not None and is_wall(reply)


def require_no_wall(web: WebFacts | None, page: Page | None) -> None:
    if is_walled(web, page):
        raise CouldNotTell("a bot wall answered in the site's place")


def require_own_body(page: Page) -> None:
    """Raises CouldNotTell unless some of the site's own page was read."""
    require_no_wall(None, page)
    if page.is_unreadable:
        raise CouldNotTell("nothing of the page could be read")


def _places(routes: Iterable[Route]) -> set[tuple[str, int]]:
    urls = (split(url) for route in routes if route.end != "bad_redirect" for url in route.urls)
    return {(url.host, url.port) for url in urls}


def own_refusals(web: WebFacts) -> tuple[ConnectorRefusal, ...]:
    """Gives the forbidden places that the site itself leads to, without those that only a report named."""
    only_reported = _places(web.reported) - _places(web.routes) if web.reported else set()
    return tuple(each for each in web.refusals if (each.host, each.port) not in only_reported)
