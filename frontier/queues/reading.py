"""Looking into the store. Long listings are read in slices, and hold no cursor or transaction between them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet, Sum

from frontier.models.queues import Queue, QueuedUrl
from frontier.queues import clock, line, sql
from frontier.queues.entries import StoredUrl, default_key, is_own, name_fits, unpack_metadata, url_fits

SLICE = 1000

# Hops from crawl to crawl along the index, without reading their queues.
CRAWL_IDS = """WITH RECURSIVE crawls (name) AS (
    SELECT MIN(crawl) FROM frontier_queue
    UNION ALL SELECT (SELECT MIN(crawl) FROM frontier_queue WHERE crawl > name) FROM crawls WHERE name IS NOT NULL
) SELECT name FROM crawls WHERE name IS NOT NULL"""


class Stats(NamedTuple):
    active: int  # leased ones included
    in_process: int
    completed: int
    queues: int
    active_queues: int


def queues_of(crawl: str, key: str = "") -> QuerySet[Queue]:
    """Select the queues of a crawl, or the one with that key."""
    if not name_fits(crawl) or (key and not name_fits(key)):
        return Queue.objects.none()
    return Queue.objects.filter(crawl=crawl, key=key) if key else Queue.objects.filter(crawl=crawl)


def list_crawls(*, own: bool = False) -> list[str]:
    return [crawl for (crawl,) in sql.run(CRAWL_IDS) if is_own(crawl) == own]


def list_queues(crawl: str, start: int = 0, size: int = 100, *, include_inactive: bool = False) -> list[str]:
    queues = queues_of(crawl)
    if not include_inactive:
        queues = queues.filter(active__gt=0, blocked_until__lt=clock.now())
    return list(queues.order_by("key").values_list("key", flat=True)[start : start + size])


def stats(crawl: str, key: str = "") -> Stats:
    queues = queues_of(crawl, key)
    totals = queues.aggregate(
        urls=Sum("active", default=0),
        done=Sum("completed", default=0),
        queues=Count("*"),
        busy=Count("id", filter=Q(active__gt=0)),
    )
    in_process = _count_leases(crawl, key, totals["queues"]) if totals["urls"] else 0
    return Stats(
        active=int(totals["urls"] or 0),
        in_process=in_process,
        completed=int(totals["done"] or 0),
        queues=totals["queues"],
        active_queues=totals["busy"],
    )


def _count_leases(crawl: str, key: str, queues: int) -> int:
    if queues <= SLICE:
        statement = f"""SELECT COALESCE(SUM((SELECT COUNT(*) {line.LIVE_LEASES})), 0) FROM frontier_queue q
            WHERE q.crawl = %(crawl)s {"AND q.key = %(key)s" if key else ""}"""
    else:  # there are far fewer leases than queues
        statement = """SELECT COUNT(*) FROM frontier_queuedurl u WHERE u.leased_until > 0 AND u.leased_until > %(now)s
            AND (SELECT crawl FROM frontier_queue WHERE id = u.queue_id) = %(crawl)s"""
    return int(sql.run(statement, now=clock.now(), crawl=crawl, key=key)[0][0])


def find_url(crawl: str, url: str, key: str = "") -> StoredUrl | None:
    key = key or default_key(url)
    if not (name_fits(crawl) and name_fits(key) and url_fits(url)):
        return None
    found = QueuedUrl.objects.filter(queue__crawl=crawl, queue__key=key, url=url)
    for due, created_at, metadata in found.values_list("due", "created_at", "metadata"):
        return StoredUrl(crawl, key, url, due, created_at, unpack_metadata(metadata))
    return None


def count_urls(crawl: str, key: str = "", *, containing: str = "", ignore_case: bool = False) -> int:
    if containing.strip():
        return sum(1 for _ in list_urls(crawl, key, containing=containing, ignore_case=ignore_case))
    totals = queues_of(crawl, key).aggregate(urls=Sum("active"), done=Sum("completed"))
    return int(totals["urls"] or 0) + int(totals["done"] or 0)


def list_urls(
    crawl: str, key: str = "", *, start: int = 0, containing: str = "", ignore_case: bool = False
) -> Iterator[StoredUrl]:
    """Yield active and completed URLs, by key and then by URL, in byte order. `start` counts matches."""
    queues = _walk_queues(crawl, key)
    if not containing.strip():
        rows = _rows_from(queues, start)
    elif ignore_case:  # in Python, because neither database folds the case of letters beyond ASCII here
        needle = containing.lower()
        rows = islice((row for row in _rows_from(queues, 0) if needle in row[1].lower()), start, None)
    else:
        rows = islice((row for row in _rows_from(queues, 0) if containing in row[1]), start, None)
    for queue_key, url, due, created_at, metadata in rows:
        yield StoredUrl(crawl, queue_key, url, due, created_at, unpack_metadata(metadata))


def _walk_queues(crawl: str, key: str) -> Iterator[tuple[int, str, int]]:
    """Yield the id, key and number of URLs of each queue."""
    queues = queues_of(crawl, key).order_by("key").values_list("id", "key", "active", "completed")
    page = list(queues[:SLICE])
    while True:
        yield from ((queue, name, active + completed) for queue, name, active, completed in page)
        if len(page) < SLICE:
            return
        page = list(queues.filter(key__gt=page[-1][1])[:SLICE])


def _rows_from(queues: Iterator[tuple[int, str, int]], skip: int) -> Iterator[tuple[Any, ...]]:
    """Yield the queues' URLs. Small queues are read many at a time, and large ones a slice at a time."""
    small: dict[int, str] = {}
    load = 0
    for queue, key, size in queues:
        if skip >= size:
            skip -= size
            continue
        if load + size > SLICE:
            yield from _small_queues(small)
            small, load = {}, 0
        if skip or size > SLICE:
            yield from _large_queue(queue, key, skip)
            skip = 0
        else:
            small[queue] = key
            load += size
    yield from _small_queues(small)


def _small_queues(keys: dict[int, str]) -> Iterator[tuple[Any, ...]]:
    by_queue = defaultdict(list)
    for queue, *row in sql.run_over(
        [(queue,) for queue in keys],
        "id bigint",
        f"""SELECT queue_id, url, due, created_at, metadata FROM frontier_queuedurl
            WHERE queue_id {sql.among("SELECT id FROM given")}""",
    ):
        by_queue[queue].append((keys[queue], *row))
    for queue in keys:
        yield from sorted(by_queue[queue])


def _large_queue(queue: int, key: str, skip: int) -> Iterator[tuple[Any, ...]]:
    urls = QueuedUrl.objects.filter(queue_id=queue).order_by("url").values_list("url", "due", "created_at", "metadata")
    page = list(urls[skip : skip + SLICE])
    while True:
        yield from ((key, *row) for row in page)
        if len(page) < SLICE:
            return
        page = list(urls.filter(url__gt=page[-1][0])[:SLICE])
