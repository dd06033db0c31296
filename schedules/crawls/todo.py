"""A crawl's one queue in the frontier, which also remembers every URL that the crawl has seen."""

from collections.abc import Sequence
from typing import NamedTuple

from frontier import queues
from frontier.models import Queue
from frontier.queues import clock
from frontier.queues.reading import queues_of
from scans.probes.web.urls import ROBOTS_PATH, split
from schedules.models.crawls import DEEPEST, Crawl

# These bound what a site of endless links makes us store.
_URLS_PER_PAGE = 20
_URLS_AT_LEAST = 10_000


class Link(NamedTuple):
    url: str
    depth: int = 0
    hops: int = 0  # the redirects in a row that led to it
    tries: int = 0  # that found the site busy or out of reach


def frontier_id(crawl: Crawl) -> str:
    return queues.own_crawl(crawl.pk)


def queue_of(crawl: Crawl) -> Queue | None:
    return queues_of(frontier_id(crawl)).first()


def waiting(crawl: Crawl) -> int:
    return queue.active if (queue := queue_of(crawl)) else 0


def is_on_site(url: str, domain: str) -> bool:
    return f".{split(url).host}".endswith(f".{domain}")


def _entry(crawl: Crawl, link: Link, due: int | None) -> queues.Entry:
    metadata = {"depth": [str(link.depth)], "hops": [str(link.hops)], "tries": [str(link.tries)]}
    return queues.Entry(link.url, crawl.domain.name, frontier_id(crawl), metadata, due)


def _due(crawl: Crawl, link: Link) -> int:
    """Gives the date that sets a link's place in the queue.

    Dates just before the crawl's start make it breadth first, with redirects' targets next. A URL that the site
    refused goes to the back.
    """
    if link.tries:
        return clock.now()
    depth_zero = int(crawl.created_at.timestamp()) - DEEPEST - 1
    return depth_zero - 1 if link.hops else depth_zero + link.depth


def add(crawl: Crawl, links: Sequence[Link]) -> None:
    """Queue those that are on the site and new. Notes in `crawl.left_out`, without saving, a limit that refuses one."""
    name = crawl.domain.name
    queue = queue_of(crawl)
    stored = queue.active + queue.completed if queue else 0
    room = max(_URLS_AT_LEAST, _URLS_PER_PAGE * crawl.max_pages) - stored
    wanted = []
    for link in links:
        if not is_on_site(link.url, name) or split(link.url).target == ROBOTS_PATH:
            continue
        if link.depth <= crawl.max_depth and (room > 0 or link.hops):
            wanted.append(link)
        elif not crawl.left_out and not queues.find_url(frontier_id(crawl), link.url, name):
            crawl.left_out = Crawl.Ending.DEPTH if link.depth > crawl.max_depth else Crawl.Ending.LINKS
    is_new = queues.put([_entry(crawl, link, None) for link in wanted])
    queues.put([_entry(crawl, link, _due(crawl, link)) for link, new in zip(wanted, is_new, strict=True) if new])


def take(crawl: Crawl) -> Link | None:
    # The crawl's own lease keeps other tasks out, so this one need not outlast a task that dies.
    for stored in queues.lease(frontier_id(crawl), crawl.domain.name, max_per_queue=1, seconds=1):
        return Link(stored.url, *(int(stored.metadata[name][0]) for name in ("depth", "hops", "tries")))
    return None


def put_back(crawl: Crawl, link: Link) -> None:
    queues.put([_entry(crawl, link, _due(crawl, link))])


def complete(crawl: Crawl, link: Link) -> None:
    queues.put([_entry(crawl, link, queues.COMPLETED)])
