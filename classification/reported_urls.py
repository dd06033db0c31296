"""Takes reported URLs out of what scans found, for readers who may not see reports, such as researchers."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import msgspec
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from classification.web_evidence import own_refusals
from classification.worst_page import ABOUT_REPORTED_PAGE
from scans.limits import cutoffs
from scans.models import Capture, Observation, Screenshot, may_mention
from scans.probes.render.facts import RenderFacts, original_url
from scans.probes.web.facts import ContentFacts, Route, WebFacts
from scans.revisits import Fetch, fetches
from scans.scan_types import scan_types

REASONS = ("abuse.phishing_reasons", "abuse.compromised_reasons", "abuse.scam_reasons")  # may name a reported page
ABOUT_ANOTHER_PAGE = "This is about another page than the main one."
HAS_REPORTED_ROUTE = '"reported":[{'  # in stored web facts; a quote inside a string is escaped


def hidden_from(request: HttpRequest) -> bool:
    return not request.user.has_perm("abuse.view_report")


def stored_content(
    domain_id: int, *, hide_reported: bool, capture_id: int | None = None, latest: int | None = None
) -> list[Fetch]:
    """Lists a domain's pages and assets that have not expired, or only one capture's. The latest is first."""
    captures = _shown_captures(domain_id, hide_reported)
    if capture_id is not None:
        captures = captures.filter(pk=capture_id)
    return fetches(domain_id, cutoffs()["content"], among=captures, latest=latest)[::-1]


def _shown_captures(domain_id: int, hide_reported: bool) -> QuerySet[Capture]:
    stored = Capture.objects.filter(domain=domain_id)
    if not hide_reported:
        return stored
    # What a browser made bears its screenshot's time. The facts name only a scan's last rendering of each page.
    of_main_page = Screenshot.objects.filter(domain=domain_id, main=True).values("collected_at")
    stored = stored.filter(~Q(url__startswith="urn:") | Q(collected_at__in=of_main_page))
    view = PublicView([domain_id])
    return stored.exclude(
        url__in={url for url in stored.values_list("url", flat=True) if not view.shows(domain_id, url)}
    )


def _urls(routes: Collection[Route]) -> set[str]:
    return {url for route in routes for url in route.urls}


def public_web(web: WebFacts) -> WebFacts:
    """Keeps the requests that the scan would have made without a report."""
    if not web.reported:
        return web
    pages = _urls(web.routes)
    robots = {origin: each for origin, each in web.robots.items() if any(url.startswith(f"{origin}/") for url in pages)}
    shown = pages | _urls(robots.values())
    exchanges = tuple(each for each in web.exchanges if each.url in shown)
    return replace(web, reported=(), robots=robots, exchanges=exchanges, refusals=own_refusals(web))


def public_render(render: RenderFacts) -> RenderFacts:
    """Keeps the main page's rendering, and the requests that were made for it."""
    pages = tuple(page for page in render.pages if page.main)
    if pages and pages == render.pages and not render.skipped:
        return render
    shown = {url for page in pages for url in page.urls}
    return replace(render, pages=pages, exchanges=tuple(each for each in render.exchanges if each.url in shown))


def _rendered_urls(render: RenderFacts) -> set[str]:
    return {each.url for each in render.exchanges}.union(*(page.urls for page in render.pages))


def public_labels(labels: dict[str, Any]) -> dict[str, Any]:
    return labels | {
        name: [ABOUT_ANOTHER_PAGE if reason.startswith(ABOUT_REPORTED_PAGE) else reason for reason in labels[name]]
        for name in REASONS
        if labels.get(name)
    }


def _host(url: str) -> str:
    return "".join(url.split("/")[2:3])


def _top_folder(url: str) -> str:
    """Gives the host and the first part of the path."""
    return "/".join(url.partition("?")[0].split("/")[2:4])


class PublicView:
    """Shows the measurements and stored pages of some domains without what a report brought in.

    An asset's URL may give away the folder of the page that used it, and nothing records which page that was.
    So all that lies in the top folder of a reported page is hidden, except the pages that any scan reaches. If only
    the report led to its host, the whole host is hidden.
    """

    def __init__(self, domain_ids: Collection[int]) -> None:
        scans = Observation.objects.filter(
            may_mention(HAS_REPORTED_ROUTE),
            domain__in=domain_ids,
            kind="web",
            collected_at__gte=cutoffs()["content"],
        )
        self._ordinary_pages: dict[int, set[str]] = defaultdict(set)
        self._hidden: dict[int, set[str]] = defaultdict(set)  # hosts and top folders
        for domain_id, data in scans.with_json("domain_id"):
            if HAS_REPORTED_ROUTE not in data:
                continue
            web = scan_types()["web"].decode(data)
            self._ordinary_pages[domain_id] |= _urls(web.routes)
            ordinary_hosts = {_host(url) for url in _urls(web.routes)}
            for url in _urls(web.reported) - _urls(web.routes):
                self._hidden[domain_id].add(_top_folder(url) if _host(url) in ordinary_hosts else _host(url))
        # A browser may have gone anywhere from a reported page.
        self._rendered: dict[int, set[str]] = defaultdict(set)
        shots = Screenshot.objects.filter(domain__in=list(self._hidden), main=False)
        for domain_id, url in shots.values_list("domain_id", "final_url"):
            self._rendered[domain_id].add(url)
        renders = Observation.objects.filter(domain__in=list(self._hidden), kind="render", failure="")
        for domain_id, data in renders.with_json("domain_id"):
            render = scan_types()["render"].decode(data)
            self._rendered[domain_id] |= _rendered_urls(render) - _rendered_urls(public_render(render))

    def shows(self, domain_id: int, url: str) -> bool:
        url = original_url(url)
        is_hidden = self._hidden[domain_id] & {_host(url), _top_folder(url)} or url in self._rendered[domain_id]
        return url in self._ordinary_pages[domain_id] or not is_hidden

    def measurements(self, domain_id: int, kind: str, data: str) -> str:
        """Takes and gives the JSON of one observation."""
        if kind == "web" and HAS_REPORTED_ROUTE in data:
            return msgspec.json.encode(public_web(scan_types()[kind].decode(data))).decode()
        if kind == "content" and self._hidden[domain_id] and data != "null":
            return msgspec.json.encode(self._public_content(domain_id, scan_types()[kind].decode(data))).decode()
        if kind == "render" and data != "null":
            return msgspec.json.encode(public_render(scan_types()[kind].decode(data))).decode()
        return data

    def _public_content(self, domain_id: int, content: ContentFacts) -> ContentFacts:
        return replace(
            content,
            pages=tuple(url for url in content.pages if self.shows(domain_id, url)),
            assets=tuple(each for each in content.assets if self.shows(domain_id, each.url)),
            exchanges=tuple(each for each in content.exchanges if self.shows(domain_id, each.url)),
        )
