"""Reads what one scan found at each URL, page by page. It writes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from abuse.models import CaseUrl, EvidencePage
from abuse.models.case_items import Obstacle, UrlState
from abuse.page_index import same_page
from classification.inputs import Page, ReportedPages, Subject
from classification.pages.fingerprint import fingerprint
from classification.rendered_inputs import rendered_inputs
from classification.runner import NOT_SCANNED, Runner
from classification.saved_pages import labels_of
from classification.signals import AbusePolicy, page_signals
from classification.views import views_of
from classification.web_evidence import is_walled
from scans.models import Domain
from scans.probes.contract import Document
from scans.probes.render.facts import RenderFacts
from scans.probes.web.facts import Route, WebFacts
from scans.renderings import read_rendered

_GONE_STATUSES = (404, 410, 451)
_NO_SITE = ("parked", "placeholder")
_REFUSED_FOR = timedelta(minutes=30)  # one refusal may be a restart
_OBSTACLES = {
    "robots_denied": Obstacle.ROBOTS,
    "robots_error": Obstacle.ROBOTS,
    "no_reply": Obstacle.NO_REPLY,
    "not_http": Obstacle.NO_REPLY,
    "bad_redirect": Obstacle.NO_REPLY,
    "redirect_loop": Obstacle.NO_REPLY,
}


class Hit(NamedTuple):
    """A signal that fires."""

    score: float | None
    reasons: Sequence[str]


@dataclass
class Sighting:
    """What was at a URL. Its state is UP for any page that is served, whether or not that is the one in the case."""

    url: str
    at: datetime
    state: UrlState
    obstacle: str = ""
    document: Document | None = None
    fingerprint: str = ""
    is_empty_site: bool = False  # a parking or suspension page
    hits: dict[str, Hit] = field(default_factory=dict)  # by the name of a page signal

    def shows(self, url: CaseUrl) -> bool:
        """Tells whether this is the page that the case has, or nearly."""
        return bool(self.fingerprint and url.fingerprint and same_page(self.fingerprint, url.fingerprint))

    def differs_from(self, url: CaseUrl) -> bool:
        """Tells whether this is known to be another page than the case has. An empty page is no other."""
        has_new_signal = not self.hits.keys() <= set(url.signals)
        return has_new_signal or bool(self.fingerprint and url.fingerprint and not self.shows(url))


def page_hits(labels: Mapping[str, Any]) -> dict[str, Hit]:
    """Lists the page signals that fire in these labels."""
    return {
        signal.name: Hit(labels.get(signal.score_label), labels.get(signal.reasons_label) or ())
        for signal in page_signals()
        if labels.get(signal.label)
    }


def of_document(document: Document, at: datetime, hits: dict[str, Hit]) -> Sighting:
    return _of_page(document.url, Page(document), at, hits)


def _of_page(url: str, page: Page, at: datetime, hits: dict[str, Hit], shown: Page | None = None) -> Sighting:
    """`shown` is what a browser made of the page. The fingerprint is the source's, which every scan has."""
    shown = shown or page
    found = Sighting(url, at, UrlState.UP, document=page.document, hits=hits)
    status = page.document.status
    if not hits:  # a kit may be served with any status
        if page.is_wall:
            return replace(found, state=UrlState.UNKNOWN, obstacle=Obstacle.BOT_WALL)
        if status in _GONE_STATUSES or (status >= 400 and page.kind in _NO_SITE):
            return replace(found, state=UrlState.GONE)
        if status >= 400:
            return replace(found, state=UrlState.UNKNOWN, obstacle=Obstacle.WITHHELD)
        found.obstacle = Obstacle.UNREAD if shown.why_unread else ""
        found.is_empty_site = shown.kind in _NO_SITE
    found.fingerprint = fingerprint(page.outline) or ""
    return found


class ScanReader:
    """Gives the sightings of one web scan. Each page is judged on its own."""

    def __init__(
        self,
        domain: Domain,
        at: datetime,
        web: WebFacts,
        documents: Sequence[Document],
        policy: AbusePolicy,
        render: RenderFacts | None = None,
    ) -> None:
        self.at = at
        self.web = web
        self.pages = {document.url: Page(document) for document in documents}
        self.render = render or RenderFacts()
        self.rendered = read_rendered(domain.pk, render)
        subject = Subject(domain.name, at, domain.registered_at, domain.cancelled_at)
        self.inputs: dict[type, Any] = {Subject: subject, AbusePolicy: policy}
        found = (self._read(route, is_reported=True) for route in web.reported)
        self.reported = {each.url: each for each in found if each}

    def main_page(self) -> Sighting | None:
        return self._read(self.web.main_route, is_reported=False)

    def _judge(self, page: Page, is_reported: bool) -> dict[str, Hit]:
        inputs = self.inputs | {Page: page, ReportedPages: ReportedPages((page,)) if is_reported else NOT_SCANNED}
        inputs |= rendered_inputs(inputs, self.render, self.rendered, None)
        return page_hits(labels_of(Runner().run(inputs, [signal.classifier for signal in page_signals()])))

    def _read(self, route: Route, is_reported: bool) -> Sighting | None:
        """Returns None if the scan has yet to try the URL, or no longer has its page."""
        url = route.urls[0]
        if route.end == "reply":
            if not (page := self.pages.get(route.urls[-1])):
                return None
            views = views_of(page, self.render.page(route.urls[-1]), self.rendered.get(route.urls[-1], ()))
            return _of_page(url, page, self.at, self._judge(page, is_reported), views.best)
        if route.end == "pending":
            return None
        if route.end == "no_address":
            return Sighting(url, self.at, UrlState.GONE)
        return Sighting(url, self.at, UrlState.UNKNOWN, self._obstacle(route))

    def _obstacle(self, route: Route) -> Obstacle:
        if is_walled(replace(self.web, routes=(route,), main=0), None):
            return Obstacle.BOT_WALL
        origin = "/".join(route.urls[-1].split("/", 3)[:3])
        attempt = self.web.exchange(route.urls[-1]) or self.web.exchange(f"{origin}/robots.txt")
        if route.end == "no_reply" and attempt and attempt.error_kind == "refused":
            return Obstacle.REFUSED
        return _OBSTACLES.get(route.end, Obstacle.NOT_FETCHED)


def _only_others_saw(url: CaseUrl) -> bool:
    """Tells whether an analyst has attached evidence of a page that has never been served to us."""
    return not url.seen_up_at and url.pages.filter(source=EvidencePage.Source.ATTACHED).exists()


def state_of(url: CaseUrl, found: Sighting, is_name_flagged: bool) -> UrlState:
    """Says whether the abuse that a case has at this URL is still there."""
    if found.obstacle == Obstacle.REFUSED == url.obstacle and url.checked_at:
        return UrlState.GONE if found.at - url.checked_at >= _REFUSED_FOR else UrlState.UNKNOWN
    if found.state == UrlState.GONE and found.document and _only_others_saw(url):
        return UrlState.UNKNOWN
    if found.state != UrlState.UP or found.hits or found.shows(url):
        return found.state
    if not url.signals:
        # No classifier knows this abuse, so only a page to compare with can show that it has gone.
        is_comparable = url.fingerprint or (url.seen_up_at and found.fingerprint)
        if found.is_empty_site and not found.obstacle:
            return UrlState.GONE
        if not is_comparable or (url.is_main_page and is_name_flagged):
            return UrlState.UP
    return UrlState.UNKNOWN if found.obstacle else UrlState.GONE
