"""What `crawl` does while the workers fetch, and what it prints afterwards."""

import threading
import time
from collections import Counter
from collections.abc import Iterator

from django.db import InterfaceError, OperationalError, connection
from kombu.exceptions import OperationalError as BrokerError
from redis.exceptions import RedisError

from core.bulk import to_json
from core.clock import watch_clock
from core.progress import Progress, duration
from pipeline import shutdown
from pipeline.crawls import crawl_lease
from pipeline.foreground import with_clock_alarms
from pipeline.tasks.crawls import send
from schedules.crawls import blockers, todo
from schedules.models import Crawl, CrawledPage

LISTED = 100
_POLL = 0.25  # seconds
_PATIENCE_AT_FIRST, _PATIENCE_LATER = 30, 300  # seconds without a worker that can go on
_JSON_FIELDS = ("url", "depth", "end", "status", "detail", "location", "title")


def attend(crawl_id: int, progress: Progress, stop: threading.Event) -> str:
    """Until the crawl no longer runs. Gives the reason for giving up sooner, if any."""
    worked_at, patience = time.monotonic(), _PATIENCE_AT_FIRST
    while not stop.is_set():
        if shutdown.worker_died.is_set():
            return shutdown.WORKER_DIED
        try:
            if problem := watch_clock():
                return problem
            send(crawl_lease.revive(crawl_id))
            if not (crawl := Crawl.objects.unexpired().filter(pk=crawl_id, state=Crawl.State.RUNNING).first()):
                return ""
            if crawl.trouble and not crawl.fetched:  # a worker's resolver or store never worked
                return crawl.trouble
            patience = _PATIENCE_LATER if crawl.fetched else patience
            obstacle = with_clock_alarms(blockers.waiting_for(crawl))
            progress.show(crawl.fetched, min(crawl.max_pages, crawl.fetched + todo.waiting(crawl)), int(not obstacle))
            if crawl.strikes:
                progress.say("The site is busy (429 or 503) or out of reach, so the crawl slows down.")
        except (OperationalError, InterfaceError, BrokerError, RedisError) as error:
            obstacle = f"the database or the broker failed ({' '.join(str(error).split())})"
            connection.close()
        if not obstacle:
            worked_at = time.monotonic()
        elif time.monotonic() - worked_at > patience:
            return obstacle
        else:
            progress.say(f"Waiting: {obstacle}.")
        stop.wait(_POLL)
    progress.say("Pausing: a request that is under way ends first. Press Ctrl-C again to leave at once.")
    return "interrupted"


def json_lines(crawl: Crawl) -> Iterator[str]:
    for page in crawl.pages.order_by("pk").iterator():
        yield to_json({name: getattr(page, name) for name in _JSON_FIELDS} | {"signals": page.signals.split()})


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _line(page: CrawledPage, width: int) -> str:
    flags = "".join(f"[{flag}] " for flag in page.flags)
    return f"{page.result:<{width}}  {page.url}  {flags}{page.remark[:120]}".rstrip()


def summary(crawl: Crawl) -> Iterator[str]:
    """The first pages, the first flagged ones among the rest, and the totals."""
    pages = crawl.pages.order_by("pk")
    listed = list(pages[:LISTED])
    if listed:
        listed += pages.filter(pk__gt=listed[-1].pk).exclude(signals="")[:LISTED]
        width = max(len(page.result) for page in listed)
        yield from (_line(page, width) for page in listed)
        results = Counter(page.result for page in pages.only("crawl", "status", "end").iterator())
        if more := results.total() - len(listed):
            yield f"... and {more:,} more, which the admin lists under Site crawls."
        yield "\nResults: " + ", ".join(f"{result} ({count:,})" for result, count in results.most_common()) + "."
    stored = pages.exclude(capture_id=None).count()
    yield f"Crawl {crawl.pk} of {crawl.domain.name} stored {_count(stored, 'page')} in {duration(crawl.seconds)}."
    if crawl.flagged:
        yield f"Flagged for abuse: {_count(crawl.flagged, 'page')}. The admin has the domain's cases."
    if crawl.ending:
        yield f"It finished because {crawl.get_ending_display()}."
    if left := todo.waiting(crawl):
        yield f"Found and not fetched: {_count(left, 'URL')}."
