"""What one domain's pages may be fed with: what its scan has stored, and what the web probe's code fetches for them."""

import time
from collections.abc import Iterable, Sequence
from functools import cached_property, partial

from scans.probes.contract import Document, ProbeContext, Target
from scans.probes.names import owner_of
from scans.probes.render.replay import DOCUMENTS, ESSENTIAL, KINDS, Reply, Want, without_timestamps
from scans.probes.web.facts import Route
from scans.probes.web.job import WebJob
from scans.probes.web.journal import Priority, load
from scans.probes.web.urls import split
from scans.probes.web.walk import Walk, Walker

MAX_FETCHES = 60  # for one domain
MAX_BYTES = 16 * 1024 * 1024
MAX_STYLE_SHEETS = 8
MAX_IMAGES = 12

_MAX_REDIRECTS = 10
_WITHHOLDING = (401, 403, 429)
_FAILS_FOR_ALL = ("no_address", "bad_redirect", "not_http")  # for a visitor too


def _withheld(end: str, status: int | None) -> str:
    if end != "reply":
        return "" if end in _FAILS_FOR_ALL else end.replace("_", " ")
    return f"status {status}" if status and (status in _WITHHOLDING or status >= 500) else ""


class Resources:
    def __init__(self, context: ProbeContext, target: Target, journal: bytes | None) -> None:
        self.journal = load(journal, target.parts)
        self._context = context
        self._target = target
        self._site = owner_of(target.domain)

    def find(self, url: str) -> Reply | None:
        """Gives what a URL came to, or None if it has not been tried."""
        page = next((page for page in self._target.pages if page.url == url), None)
        if page:
            return Reply((url,), page)
        if route := self.journal.routes.get(without_timestamps(url)):
            return self._reply(route)
        if document := self.journal.document(url):  # the end of a redirect
            return Reply((url,), document)
        if document := self._target.stored.get(url):
            return Reply((url,), document)
        return self._failed_assets.get(url)

    def _reply(self, route: Route) -> Reply:
        document = self.journal.document(route.urls[-1]) if route.end == "reply" else None
        if document and document.truncated:
            return Reply(route.urls, document, "cut short")
        return Reply(route.urls, document, _withheld(route.end, document.status if document else None))

    @cached_property
    def _failed_assets(self) -> dict[str, Reply]:
        content = self._target.facts.get("content")
        failed = [each for each in content.assets if (each.status or 0) >= 400] if content else []
        return {each.url: Reply((each.url,), None, _withheld(each.end, each.status)) for each in failed}

    def fetched(self) -> list[Document]:
        documents = (self.journal.document(route.urls[-1]) for route in self.journal.routes.values())
        return list({each.url: each for each in documents if each and each.status < 300}.values())

    def choose(self, wanted: Iterable[Want], earlier: Sequence[Want], with_images: bool) -> list[Want]:
        """Picks what is to be fetched, in order. `earlier` has been picked for the same page."""
        limit = self._context.max_assets
        room = {"stylesheet": min(limit, MAX_STYLE_SHEETS), "image": min(limit, MAX_IMAGES) if with_images else 0}
        chosen: list[Want] = []
        for want in sorted(dict.fromkeys(wanted), key=self._rank):
            taken = sum(each.kind == want.kind for each in (*earlier, *chosen))
            if taken < room.get(want.kind, MAX_FETCHES) and not self.find(want.url):
                chosen.append(want)
        return chosen[: max(0, MAX_FETCHES - len(self.journal.routes))]

    def _rank(self, want: Want) -> tuple[bool, bool, int]:
        # A site that many pages use may keep us waiting, and use up the time that our own site's files need.
        return want.kind not in ESSENTIAL, split(want.url).site != self._site, KINDS.index(want.kind)

    def job(self, wanted: Sequence[Want]) -> WebJob[bool]:
        """Makes the job that fetches these, for the web probe's coordinator."""
        job: WebJob[bool] = WebJob(self._target.domain, None, partial(self._fetch, wanted))
        job.journal = self.journal
        return job

    def _fetch(self, wanted: Sequence[Want], _: WebJob[bool]) -> Walk[bool]:
        journal = self.journal
        walker = Walker(self._context.connector, journal, self._site)
        walker.notes_refusals = False
        for url, kind in wanted:
            key = without_timestamps(url)
            if key in journal.routes:
                continue
            if sum(attempt.exchange.size for attempt in journal.attempts) > MAX_BYTES:
                journal.routes[key] = Route((url,), "deferred", "the page is too large")
                continue
            walker.priority = Priority.OTHER if kind in ESSENTIAL else Priority.ASSET
            journal.assets_since = journal.assets_since or time.time()
            journal.routes[key] = yield from walker.follow(url, _MAX_REDIRECTS, as_page=kind in DOCUMENTS)
        return True
