"""Lets `crawl` wait while the workers fetch."""

import threading
import time

from django.db import InterfaceError, OperationalError, connection
from kombu.exceptions import OperationalError as BrokerError
from redis.exceptions import RedisError

from core.clock import watch_clock
from core.progress import Progress
from pipeline import shutdown
from pipeline.crawls import crawl_lease
from pipeline.foreground import with_clock_alarms
from pipeline.tasks.crawls import send
from schedules.crawls import blockers, todo
from schedules.models import Crawl

_POLL = 0.25  # seconds
_FIRST_TIMEOUT, _LATER_TIMEOUT = 30, 300  # seconds without a worker that can go on


def wait_for_crawl(crawl_id: int, progress: Progress, stop: threading.Event) -> str:
    """Waits until the crawl no longer runs. Gives the reason for giving up sooner, if any."""
    worked_at, timeout = time.monotonic(), _FIRST_TIMEOUT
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
            timeout = _LATER_TIMEOUT if crawl.fetched else timeout
            blocker = with_clock_alarms(blockers.waiting_for(crawl))
            progress.show(crawl.fetched, min(crawl.max_pages, crawl.fetched + todo.waiting(crawl)), int(not blocker))
            if crawl.strikes:
                progress.say("The site is busy (429 or 503) or out of reach, so the crawl slows down.")
        except (OperationalError, InterfaceError, BrokerError, RedisError) as error:
            blocker = f"the database or the broker failed ({' '.join(str(error).split())})"
            connection.close()
        if not blocker:
            worked_at = time.monotonic()
        elif time.monotonic() - worked_at > timeout:
            return blocker
        else:
            progress.say(f"Waiting: {blocker}.")
        stop.wait(_POLL)
    progress.say("Pausing: a request that is under way ends first. Press Ctrl-C again to leave at once.")
    return "interrupted"
