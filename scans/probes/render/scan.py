"""One domain's `render` scan: each of its pages is rendered, fed with what it lacked, and rendered again."""

import time
from contextlib import suppress
from dataclasses import replace

import msgspec
from msgspec import Struct

from scans.probes.contract import Document, Done, Interim, Outcome, Target, Waiting
from scans.probes.render import images
from scans.probes.render.browser import Browser, Stopped
from scans.probes.render.context import RenderContext
from scans.probes.render.facts import Frame, RenderFacts, Rendering, Unfetched, stored_url
from scans.probes.render.messages import Dom, Snapshot
from scans.probes.render.replay import ESSENTIAL, Replay, Want, is_page, named_in
from scans.probes.render.resources import Resources
from scans.probes.text import clean
from scans.probes.web import markup
from scans.probes.web.urls import BadUrl, normalise

MAX_PAGES = 10
MAX_ROUNDS = 6

_HTML = (("Content-Type", "text/html; charset=utf-8"),)
_JPEG = (("Content-Type", "image/jpeg"),)


class PageState(Struct):
    to_fetch: list[Want] = []  # before its next round
    picked: list[Want] = []  # all that has been fetched for it
    lacking: list[Want] = []  # what its last round asked for in vain
    rounds: int = 0
    is_due: bool = True  # for another round
    rendering: Rendering | None = None  # of its last round
    products: list[Document] = []  # of that round, until they are handed over


class State(Struct):
    pages: dict[str, PageState] = {}
    journal: bytes | None = None
    handed_over: set[str] = set()  # the URLs of the resources


def _load(state: bytes | None) -> State:
    with suppress(msgspec.DecodeError):  # there is none, or another version wrote it
        return msgspec.msgpack.decode(state or b"", type=State)
    return State()


class RenderScan:
    def __init__(self, context: RenderContext, target: Target) -> None:
        self.context = context
        self.target = target
        self.state = _load(target.state)
        self.resources = Resources(context, target, self.state.journal)
        # Someone is waiting for a verdict, and the web scan has yet to fetch the images.
        self.is_early = "web" in target.types
        self.resume_at = 0.0  # time.monotonic()
        pages = [page for page in target.pages if is_page(page)]
        for page in pages[:MAX_PAGES]:
            if page.url not in self.state.pages:
                self.state.pages[page.url] = PageState()
                self._plan(self.state.pages[page.url], named_in(page))

    @property
    def to_fetch(self) -> list[Want]:
        return [want for page in self.state.pages.values() for want in page.to_fetch]

    @property
    def next_url(self) -> str | None:
        """Gives a page that is ready for its next round."""
        return next((url for url, page in self.state.pages.items() if page.is_due and not page.to_fetch), None)

    def note_fetched(self) -> None:
        """Takes note that all of `to_fetch` has been tried. A page that gained nothing needs no other round."""
        for page in self.state.pages.values():
            if page.to_fetch and page.rendering:
                replies = [self.resources.find(want.url) for want in page.to_fetch]
                documents = [reply.document for reply in replies if reply and reply.document]
                navigates = any(want.kind == "document" for want in page.to_fetch)
                page.is_due = navigates or any(document.status < 300 for document in documents)
            page.to_fetch = []

    def render(self, browser: Browser, url: str) -> None:
        page = self.state.pages[url]
        page.rounds += 1
        page.is_due = False
        replay = Replay(self.resources.find)
        try:
            snapshot = browser.render(url, replay.answer, self.context.checkpoint)
        except Stopped as stop:
            page.rendering, page.products, page.lacking = Rendering(url, stop.end), [], []
            return
        page.rendering, page.products = _results(url, replay, snapshot)
        page.lacking = [Want(*each) for each in replay.asked.items() if not self._has_whole(each[0])]
        if page.rounds < MAX_ROUNDS:
            # A page that is about to leave needs nothing but the next one.
            leaving = [want for want in page.lacking if want.kind == "document" and not self.resources.find(want.url)]
            self._plan(page, leaving or page.lacking)

    def _has_whole(self, url: str) -> bool:
        reply = self.resources.find(url)
        return reply is not None and not reply.withheld

    def _plan(self, page: PageState, wanted: list[Want]) -> None:
        page.to_fetch = self.resources.choose(wanted, page.picked, with_images=not self.is_early)
        page.picked += page.to_fetch

    def outcome(self, skipped: str = "") -> Outcome:
        """Gives the result, or else the state with which a later call goes on. `skipped` says why none can."""
        if not skipped and (self.to_fetch or self.next_url):
            seconds = 0 if self.next_url else max(0.0, self.resume_at - time.monotonic())
            return Waiting(seconds, self._save())
        pages = self.state.pages.values()
        renderings = tuple(self._finished(page, page.rendering) for page in pages if page.rendering)
        # The stored copies have the headers.
        exchanges = tuple(replace(each.exchange, headers=(), tls=None) for each in self.resources.journal.attempts)
        documents = [product for page in pages for product in page.products] + self._new_resources()
        result = Done({"render": RenderFacts(renderings, exchanges, skipped)}, documents=documents)
        if skipped or not self.is_early:
            return result
        for page in pages:
            page.products = []
            page.is_due = any(want.kind == "image" for want in page.lacking) and self.context.max_assets > 0
        return Interim(result, self._save())

    def _finished(self, page: PageState, rendering: Rendering) -> Rendering:
        unfetched = []
        for url, kind in page.lacking:
            reply = self.resources.find(url)
            if kind in ESSENTIAL and (reason := reply.withheld if reply else "over the limits for one page"):
                unfetched.append(Unfetched(url, reason))
        is_main = rendering.url == self.target.facts["web"].main_route.urls[-1]
        return replace(rendering, main=is_main, unfetched=tuple(unfetched))

    def _new_resources(self) -> list[Document]:
        """Gives what was fetched for the pages, to be stored. A scan without assets stores only further pages."""
        new = [each for each in self.resources.fetched() if each.url not in self.state.handed_over]
        self.state.handed_over.update(each.url for each in new)
        keeps_assets = self.context.max_assets > 0
        return [each for each in new if keeps_assets or markup.is_html(each.header("content-type"), each.body)]

    def _save(self) -> bytes:
        self.state.journal = self.resources.journal.save()
        return msgspec.msgpack.encode(self.state)


def _frame_url(frame: Dom, page_url: str) -> str:
    try:
        return normalise(frame.url)
    except BadUrl:  # such as about:blank
        return page_url


def _results(url: str, replay: Replay, snapshot: Snapshot) -> tuple[Rendering, list[Document]]:
    """Gives a round's facts, and its products for the content store."""
    if not replay.shown:  # the browser never asked for it
        return Rendering(url, "crashed"), []
    shown, at = replay.shown, round(time.time(), 3)
    frames = [frame for frame in snapshot.frames if frame.html]
    rendering = Rendering(
        url,
        "rendered",
        at=at,
        final_url=shown.url,
        status=shown.status,
        redirects=tuple(replay.navigations) if len(replay.navigations) > 1 else (),
        frames=tuple(Frame(_frame_url(frame, shown.url), frame.share) for frame in frames),
        resources=tuple(clean(each, 2000) for each in replay.asked if each != url),
        image_hash=images.image_hash(snapshot.screenshot),
    )
    products = [
        Document(name, 200, _HTML, dom.html.encode(), fetched_at=at, truncated=dom.truncated)
        for name, dom in zip(rendering.document_urls, [snapshot.page, *frames], strict=True)
    ]
    pictures = {"screenshot": snapshot.screenshot, "thumbnail": images.thumbnail(snapshot.screenshot)}
    products += [
        Document(stored_url(part, shown.url), 200, _JPEG, body, fetched_at=at) for part, body in pictures.items()
    ]
    return rendering, products
