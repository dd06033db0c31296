"""A task's lease on a crawl, and the revival of a crawl whose task or message was lost."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import F, Q
from django.utils import timezone

from pipeline import shutdown
from pipeline.leases import MAX_COUNTDOWN, Lease, LeaseNotHeld, lease_end
from schedules.crawls import blockers
from schedules.models import Crawl
from schedules.operations import hosts

_RUNNING = Q(finished_at=None, state=Crawl.State.RUNNING)


class CrawlMessage(NamedTuple):
    crawl_id: int
    token: str
    countdown: float = 0


class CrawlLease(Lease):
    """Each task gives the crawl a new token, so a repeated message finds nothing."""

    ON_RELEASE = {"busy": False}

    def __init__(self, crawl_id: int, token: str) -> None:
        self.token = uuid.uuid4().hex
        offered = Crawl.objects.unexpired().filter(pk=crawl_id, token=token, state=Crawl.State.RUNNING)
        held = Crawl.objects.filter(pk=crawl_id, token=self.token)
        super().__init__(offered, held, token=self.token, busy=True)
        if not (crawl := held.select_related("domain").first()):
            raise LeaseNotHeld
        self.crawl = crawl

    def checkpoint(self) -> bool:
        """Renews the lease, and gives False once nothing new should be started."""
        is_ours = self.renew(state=Crawl.State.RUNNING)
        return is_ours and not shutdown.stopping.is_set() and not blockers.on_this_host(self.crawl)

    @contextmanager
    def writing(self, *fields: str) -> Iterator[None]:
        """Opens a transaction under the lease, at whose end these fields of the crawl are saved."""
        with self.transaction():
            yield
            self._row.update(lease_until=lease_end(), **{name: getattr(self.crawl, name) for name in fields})

    def pass_on(self) -> CrawlMessage:
        """Releases the crawl, and gives the message that starts its next task. A long wait is made of several."""
        now = timezone.now()
        wait = max(0.0, (self.crawl.wake_at - now).total_seconds())
        countdown = min(wait, MAX_COUNTDOWN)
        self.release(lease_end(now + timedelta(seconds=countdown)))
        return CrawlMessage(self.crawl.pk, self.token, countdown)

    def let_go(self, **fields: Any) -> None:
        """Releases the crawl with no message, so that it is revived once nothing holds it up."""
        self.release(timezone.now(), journal=None, **fields)  # by then the journal may be old

    def finish(self, ending: str) -> None:
        self._row.filter(finished_at=None).update(state=Crawl.State.FINISHED, ending=ending, finished_at=timezone.now())
        self.let_go()


def _has_ended(process: str) -> bool:
    """Only of a process on this host can we tell."""
    pid, _, host = process.partition("@")
    if host != settings.ZONEWATCH_HOST_NAME or not pid.isdecimal():
        return False
    try:
        os.kill(int(pid), 0)  # no signal is sent
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def any_running() -> bool:
    return Crawl.objects.filter(_RUNNING).exists()


def revive(crawl_id: int | None = None) -> list[CrawlMessage]:
    """The messages to send for running crawls, or for that one, that have no live task."""
    running = Crawl.objects.filter(_RUNNING).defer("journal")
    embedded, messages = settings.ZONEWATCH_EMBEDDED, []
    for crawl in (running if crawl_id is None else running.filter(pk=crawl_id)).unexpired():
        # Embedded, a message lives in the memory of the process that sent it.
        is_lost = crawl.lease_until <= timezone.now() or (embedded and _has_ended(crawl.sent_by))
        if not is_lost or blockers.on_every_host(crawl, only_this_process=embedded):
            continue
        # A message that is merely late keeps its worth, or a long queue would never let one through.
        token = uuid.uuid4().hex if crawl.busy else crawl.token
        unchanged = running.filter(pk=crawl.pk, token=crawl.token, lease_until=crawl.lease_until)
        sent = {"token": token, "sent_by": hosts.worker_name(), "lease_until": lease_end()}
        if unchanged.update(busy=False, journal=None, crashes=F("crashes") + int(crawl.busy), **sent):
            messages.append(CrawlMessage(crawl.pk, token))
    return messages
