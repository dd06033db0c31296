"""One task at a time holds a crawl. One whose task or message was lost is revived."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from pipeline import shutdown
from pipeline.leases import Stale, lease_end
from schedules.crawls import blockers
from schedules.models import Crawl
from schedules.operations import hosts

_MAX_COUNTDOWN = 60  # seconds; a longer wait is made of several, so that a lost message is soon noticed


class Message(NamedTuple):
    crawl_id: int
    token: str
    countdown: float = 0


class Hold:
    def __init__(self, crawl_id: int, token: str) -> None:
        """Raises Stale."""
        self.token = uuid.uuid4().hex
        self._row = Crawl.objects.filter(pk=crawl_id, token=self.token)
        offered = Crawl.objects.unexpired().filter(pk=crawl_id, token=token, state=Crawl.State.RUNNING)
        offered.update(token=self.token, busy=True, lease_until=lease_end())
        if not (crawl := self._row.select_related("domain").first()):
            raise Stale
        self.crawl = crawl

    def checkpoint(self) -> bool:
        """Renews the lease. False once nothing new should be started."""
        ours = self._row.filter(state=Crawl.State.RUNNING).update(lease_until=lease_end())
        return bool(ours) and not shutdown.stopping.is_set() and not blockers.on_this_host(self.crawl)

    @contextmanager
    def writing(self, *fields: str) -> Iterator[None]:
        """A transaction in which the crawl is still ours, and at whose end these fields are saved. Raises Stale."""
        with transaction.atomic():
            if not self._row.select_for_update().values_list("pk"):
                raise Stale
            yield
            self._row.update(lease_until=lease_end(), **{name: getattr(self.crawl, name) for name in fields})

    def pass_on(self) -> Message:
        """To the task that the message starts when the crawl is next due."""
        now = timezone.now()
        countdown = min(max(0.0, (self.crawl.wake_at - now).total_seconds()), _MAX_COUNTDOWN)
        self._row.update(busy=False, lease_until=lease_end(now + timedelta(seconds=countdown)))
        return Message(self.crawl.pk, self.token, countdown)

    def let_go(self, **fields: Any) -> None:
        """With no message, so that the crawl is revived when nothing holds it up. By then the journal may be old."""
        self._row.update(busy=False, lease_until=timezone.now(), journal=None, **fields)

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


def revive(crawl_id: int | None = None) -> list[Message]:
    """The messages to send for running crawls, or for that one, that have no live task."""
    running = Crawl.objects.filter(finished_at=None, state=Crawl.State.RUNNING).defer("journal")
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
            messages.append(Message(crawl.pk, token))
    return messages
