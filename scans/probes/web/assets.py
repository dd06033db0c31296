"""The `content` scan: the images, style sheets and scripts that the stored pages use from the domain's own site."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from scans.probes.contract import Document
from scans.probes.web import links, markup
from scans.probes.web.facts import Asset
from scans.probes.web.urls import split
from scans.probes.web.walk import Walk, Walker

_MAX_REDIRECTS = 3


def _enqueue(walker: Walker, urls: Iterable[str], limit: int) -> None:
    journal = walker.journal
    known = {*journal.asset_queue, *journal.routes}
    new = [url for url in dict.fromkeys(urls) if url not in known and split(url).site == walker.own_site]
    room = max(0, limit - len(journal.asset_queue))
    journal.asset_queue += new[:room]
    journal.assets_over_limit += len(new[room:])


def plan_assets(walker: Walker, pages: Sequence[Document], limit: int) -> None:
    """Queues the assets of these pages. A page that is served at several URLs is read once, at the first of them."""
    journal = walker.journal
    journal.assets_from = journal.attempt_count
    distinct: dict[bytes, Document] = {}
    for page in pages:
        if split(page.url).site == walker.own_site:
            distinct.setdefault(page.body, page)
    urls: list[str] = []
    for page in distinct.values() if limit else ():
        icons, others = links.asset_links(page)
        if page is pages[0]:
            journal.icons = icons[:limit]
        urls += icons[:1] + others + icons[1:]
    _enqueue(walker, urls, limit)
    if limit > len(journal.asset_queue) and pages and pages[0].body in distinct and not journal.icons:
        main = pages[0]
        if main.status < 300 and markup.is_html(main.header("content-type"), main.body):
            journal.icons = [f"{split(main.url).origin}/favicon.ico"]  # where a browser looks
            _enqueue(walker, journal.icons, limit)


def fetch_assets(walker: Walker, limit: int, outbox: list[Document]) -> Walk[None]:
    """Fetches the queued assets. Each goes to `outbox` as it arrives, and its body leaves the journal."""
    journal = walker.journal
    page_urls = {route.urls[-1] for route in journal.routes.values()}
    while journal.asset_count < len(journal.asset_queue):
        url = journal.asset_queue[journal.asset_count]
        route = yield from walker.follow(url, _MAX_REDIRECTS, within=walker.own_site)
        asset = Asset(url, route.end)
        if route.end == "reply":
            attempt = journal.last_reply(route.urls[-1])
            asset = replace(asset, status=attempt.exchange.status)
            if (asset.status or 0) < 300:
                document = journal.document(route.urls[-1])
                is_page = document and markup.is_html(document.header("content-type"), document.body)
                asset = replace(asset, sha256=attempt.digest, icon=url in journal.icons and not is_page)
                if document and document.url not in page_urls:
                    outbox.append(document)
                    if document.header("content-type").lower().startswith("text/css"):
                        _enqueue(walker, links.style_links(document), limit)
            if route.urls[-1] not in page_urls:
                # The stored copy has the headers.
                attempt.exchange = replace(attempt.exchange, headers=())
                journal.bodies.pop(attempt.digest, None)  # a page with the same body was saved before the assets' turn
        journal.recent_assets.append(asset)
