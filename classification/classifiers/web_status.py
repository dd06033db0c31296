from dataclasses import dataclass

from classification.inputs import Page, Sample
from classification.registry import classifier
from classification.results import CouldNotTell, Finding, FindingKind, NotApplicable, label
from classification.web_evidence import is_walled, require_no_wall
from scans.probes.web.facts import Exchange, Route, WebFacts

REDIRECT_LOOP = FindingKind(
    "web.redirect_loop",
    "error",
    "Redirects never reach a page",
    "Check the redirect rules of the server, the application and any proxy for one that undoes another.",
)
TRUNCATED = FindingKind(
    "web.truncated",
    "warning",
    "Page is too large or too slow",
    "Only its start was judged. Make the page smaller, or have the server finish its reply sooner.",
)

# Ends that say nothing of what is at the URL.
UNMEASURED = (
    "deferred",
    "opted_out",
    "no_route",
    "lookup_failed",
    "robots_denied",
    "robots_error",
    "sampled",
    "pending",
)
NOT_TRIED: tuple[str, ...] = ("pending",)

_STATUS_AT_START = {
    "no_reply": "unreachable",
    "not_http": "error",
    "bad_redirect": "error",
    "redirect_loop": "error",
    "no_address": "no_address",
    "robots_denied": "robots_denied",
    "robots_error": "error",
    "forbidden": "forbidden",
    "deferred": "deferred",
}
_STATUS_AFTER_REDIRECT = _STATUS_AT_START | {"no_address": "error", "lookup_failed": "unreachable"}


@dataclass(frozen=True)
class WebStatus:
    status: str | None = label("web.status", "Web")
    findings: tuple[Finding, ...] = ()


def without_reply(route: Route) -> Exception:
    """Returns the exception that skips a classifier, for a route that has no reply to judge."""
    return CouldNotTell(route.detail) if route.end in UNMEASURED else NotApplicable(route.detail)


def main_reply(web: WebFacts, page: Page | None = None) -> Exchange:
    """Returns the site's own reply for the main page."""
    require_no_wall(web, page)
    if final := web.final:
        return final
    raise without_reply(web.main_route)


def _findings(web: WebFacts) -> tuple[Finding, ...]:
    found: dict[str, Finding] = {}
    for route in (web.main_route, *web.routes):
        if route.end == "redirect_loop":
            found.setdefault(route.end, REDIRECT_LOOP(f"From {route.urls[0]}, {route.detail}."))
        elif route.end == "reply" and (reply := web.exchange(route.urls[-1])) and reply.truncated:
            what = f"The page that {route.urls[0]} leads to was cut off after {reply.size:,} bytes: {reply.error}."
            found.setdefault(route.end, TRUNCATED(what))
    return tuple(found.values())


@classifier("web_status", version=2, findings=[REDIRECT_LOOP, TRUNCATED])
def classify(web: WebFacts, page: Page | None = None, sample: Sample | None = None) -> WebStatus:
    """How the request for the main page ended.

    A redirect to a name with no address is an error, and one to a host that does not reply is unreachable. It is
    `blocked` when a bot wall answered, for the page or for robots.txt.
    """
    route = web.main_route
    if is_walled(web, sample.page if sample else page):
        return WebStatus("blocked")
    if web.sample_status:
        return WebStatus("ok" if 200 <= web.sample_status < 300 else "error")
    if final := web.final:
        return WebStatus("ok" if 200 <= (final.status or 0) < 300 else "error", _findings(web))
    statuses = _STATUS_AFTER_REDIRECT if len(route.urls) > 1 else _STATUS_AT_START
    if status := statuses.get(route.end):
        return WebStatus(status, _findings(web))
    raise CouldNotTell(route.detail)
