"""Deleting, in slices, so that other writers get their turn. Each function returns the number of URLs removed."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from urllib.parse import urlsplit

from django.db.models import QuerySet

from frontier.models.queues import Queue, QueuedUrl
from frontier.queues import clock, line, sql
from frontier.queues.reading import queues_of

SLICE = 5000
QUEUE_SLICE = 500


def delete_queue(crawl: str, key: str) -> int:
    return _delete_queues(queues_of(crawl, key)) if key else 0


def delete_crawl(crawl: str) -> int:
    return _delete_queues(queues_of(crawl))


def purge_crawl(crawl: str, key: str = "", *, days: int) -> int:
    """Delete the URLs of a crawl, or of one queue, that are older than that; with 0, all. The queues stay."""
    cutoff = clock.now() - days * 86400 if days else clock.now() + 1
    queues = queues_of(crawl, key).order_by("key").values_list("id", "key")
    removed, last = 0, ""
    while page := list(queues.filter(key__gt=last)[:QUEUE_SLICE]):
        last = page[-1][1]
        removed += _drain(QueuedUrl.objects.filter(queue_id__in=[queue for queue, _ in page], created_at__lt=cutoff))
    return removed


def purge_own(before: datetime, *, dry_run: bool = False) -> int:
    """For retention: delete the URLs of our own crawls that were created before then, and the queues left empty."""
    old = QueuedUrl.objects.filter(queue__own=True, created_at__lt=before.timestamp())
    return old.count() if dry_run else _drain(old, drop_empty_queues=True)


def erase_site(site: str, *, dry_run: bool = False) -> int:
    """For erasure: delete from our own crawls the queues and URLs of a domain (in A-labels) and its subdomains."""
    site = site.lower()
    if not site:
        raise ValueError("no site was named")

    def on_site(host: str) -> bool:
        return f".{host.lower().rstrip('.')}".endswith(f".{site}")

    mentions = Queue.objects.filter(own=True, key__icontains=site).values_list("id", "key")
    queues = {queue for queue, key in mentions if on_site(key)}
    # A caller chooses its keys, so a URL of the site may wait in any queue.
    elsewhere = QueuedUrl.objects.filter(queue__own=True, url__icontains=site).exclude(queue_id__in=queues)
    strays = [(pk, queue) for pk, queue, url in elsewhere.values_list("id", "queue_id", "url") if on_site(_host(url))]
    if dry_run:
        return QueuedUrl.objects.filter(queue_id__in=queues).count() + len(strays)
    removed = _delete_queues(Queue.objects.filter(id__in=queues))
    rest = iter(strays)
    while urls := list(islice(rest, SLICE)):
        removed += _delete_urls(urls, drop_empty_queues=True)
    return removed


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _delete_queues(queues: QuerySet[Queue]) -> int:
    removed = 0
    while ids := list(queues.order_by("crawl", "key").values_list("id", flat=True)[:QUEUE_SLICE]):
        urls = QueuedUrl.objects.filter(queue_id__in=ids)
        while len(found := list(urls.values_list("id", "queue_id")[:SLICE])) == SLICE:
            removed += _delete_urls(found)
        with sql.writing():  # the last URLs go with their queues, so that a put cannot come in between
            _lock(ids)
            removed += urls.delete()[0]
            _drop(ids)
    return removed


def _drain(urls: QuerySet[QueuedUrl], drop_empty_queues: bool = False) -> int:
    removed = 0
    while found := list(urls.values_list("id", "queue_id")[:SLICE]):
        removed += _delete_urls(found, drop_empty_queues)
    return removed


def _delete_urls(urls: Sequence[tuple[int, int]], drop_empty_queues: bool = False) -> int:
    """Delete URLs, each given as (id, queue id), and correct their queues' counts."""
    queues = list({queue for _, queue in urls})
    with sql.writing():
        _lock(queues)
        gone = sql.run_over(
            [(url,) for url, _ in urls],
            "id bigint",
            f"DELETE FROM frontier_queuedurl WHERE id {sql.among('SELECT id FROM given')} RETURNING queue_id, due",
        )
        changes: dict[int, line.CountChange] = defaultdict(line.CountChange)
        for queue, due in gone:
            changes[queue].add(due, -1)
        line.settle(changes)
        if drop_empty_queues:
            _drop(queues, "AND active + completed = 0")
    return len(gone)


def _lock(queues: Sequence[int]) -> None:
    sql.run_over(
        [(queue,) for queue in queues],
        "id bigint",
        f"SELECT id FROM frontier_queue WHERE id {sql.among('SELECT id FROM given')} ORDER BY crawl, key FOR UPDATE",
    )


def _drop(queues: Sequence[int], condition: str = "") -> None:
    sql.run_over(
        [(queue,) for queue in queues],
        "id bigint",
        f"DELETE FROM frontier_queue WHERE id {sql.among('SELECT id FROM given')} {condition}",
    )
