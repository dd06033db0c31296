"""Lets `scan`, `tick` and `demo` wait for the task graph: feeds it, shows progress, and handles Ctrl-C."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from django.db.models import Q
from django.utils import timezone
from kombu.exceptions import OperationalError as BrokerError
from redis.exceptions import RedisError

from classification.records import Record, records
from core import clock
from core.progress import Progress
from pipeline import batches, dispatch, shutdown
from pipeline.blockers import holding_up
from pipeline.cancelling import wind_up
from pipeline.tasks.graph import send
from scans.models import Domain
from schedules import runs
from schedules.due_times import due_domains
from schedules.models import Job, Run

log = logging.getLogger(__name__)

_POLL, _SLOWEST_POLL = 0.25, 2.0  # seconds; the second is the dispatcher's own pace
_FIRST_TIMEOUT, _LATER_TIMEOUT = 30, 300  # seconds without a worker that can scan


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Gives an event that the first Ctrl-C or SIGTERM sets. The second ends the process."""
    asked = threading.Event()

    def handle(*_: object) -> None:
        if asked.is_set():
            os._exit(130)
        asked.set()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def releasing_leases() -> Iterator[None]:
    """Releases an embedded worker's idle batches at the end, so that another process takes them up at once."""
    try:
        yield
    finally:
        if settings.ZONEWATCH_EMBEDDED:
            batches.expire_idle_leases()


def with_clock_alarms(blocker: str) -> str:
    """Adds the clock alarms to a reason, since workers whose clock is wrong look as if there were none."""
    if not blocker:
        return ""
    return " ".join([f"{blocker}.", *clock.clock_alarms()]).removesuffix(".")


def _poll_until_done(
    step: Callable[[], bool],
    finished: Callable[[], int],
    held_up: Callable[[], str],
    progress: Progress,
    stop: threading.Event,
) -> str:
    """Calls `step` until it says that all is done. Gives the reason for giving up sooner, if any.

    Waits add up until a domain is finished, since an outage may seem to end only to come back.
    """
    looked_at = time.monotonic()
    waited = 0.0
    count = finished()
    timeout = _FIRST_TIMEOUT
    while not stop.is_set():
        if shutdown.worker_died.is_set():
            return shutdown.WORKER_DIED
        try:
            # With a wrong clock, a step would take back the leases of hosts that are well.
            if not (blocker := clock.watch_clock()):
                if step():
                    return ""
                blocker = with_clock_alarms(held_up())
            if (
                not blocker
                and timeout < _LATER_TIMEOUT
                and Job.objects.filter(~Q(done=""), batch__isnull=False).exists()
            ):
                timeout = _LATER_TIMEOUT
        except (OperationalError, InterfaceError, BrokerError, RedisError) as error:
            blocker = f"the database or the broker failed ({' '.join(str(error).split())})"
            connection.close()
        before, looked_at = looked_at, time.monotonic()
        if blocker:
            waited += looked_at - before
            if waited > timeout:
                return blocker
            progress.say(f"Waiting: {blocker}.")
        elif finished() != count:
            waited, count = 0, finished()
        stop.wait(min(max(_POLL, progress.elapsed / 20), _SLOWEST_POLL))
    progress.say("Stopping: the requests under way end first. Press Ctrl-C again to leave at once.")
    return "interrupted"


def _pass_records(run: Run, take: Callable[[list[Record]], None]) -> None:
    while jobs := dict(Job.objects.filter(run=run, judged=True).values_list("pk", "domain_id")[:200]):
        domains = list(Domain.objects.filter(pk__in=jobs.values()).order_by("name"))
        finished = records(domains, with_restricted=True)
        Job.objects.filter(pk__in=jobs).only("pk").delete()
        take(finished)


def wait_for_run(run: Run, take: Callable[[list[Record]], None], progress: Progress, stop: threading.Event) -> str:
    """Feeds a hand-typed run until it ends, and passes each record to `take`. Gives the reason if it ended early."""

    def step() -> bool:
        run.refresh_from_db()
        if (timezone.now() - run.fed_at).total_seconds() > 10:
            Run.objects.filter(pk=run.pk).update(fed_at=timezone.now())
        send(dispatch.feed(run))
        over = run.state == Run.State.CANCELLED or runs.close_finished(run)
        _pass_records(run, take)
        progress.show(run.finished, run.total, Job.objects.filter(batch__run=run).count())
        return over

    def held_up() -> str:
        return holding_up(Run.objects.filter(pk=run.pk), Job.objects.filter(run=run), run.origin)

    reason = "an error"
    try:
        reason = _poll_until_done(step, lambda: run.finished, held_up, progress, stop)
    finally:
        if run.state == Run.State.CANCELLED:
            reason = "cancelled by an admin"
        if reason:
            runs.cancel_run(run, run.started_by)
            while not wind_up(run):
                time.sleep(_POLL)
    _pass_records(run, take)
    run.refresh_from_db()
    progress.clear()
    return reason


def scan_due_work(progress: Progress, stop: threading.Event) -> tuple[int, str]:
    """Scans what is due now. Gives the number of domains scanned, and the reason if it ended early."""
    now = timezone.now()
    before = dict(dispatch.unattended_runs().values_list("pk", "finished"))
    newest = max(Run.objects.order_by("-pk").values_list("pk", flat=True)[:1], default=0)
    total = due_domains(now).count() + Job.objects.filter(run__in=before).count()
    backlog, finished = dispatch.DueWork(now), 0

    def step() -> bool:
        nonlocal finished
        send(dispatch.dispatch(now))
        is_done = not backlog.is_left()  # asked first, so that the count includes the last batch
        started_since = Run.objects.exclude(kind=Run.Kind.HAND).filter(pk__gt=newest)
        ours = started_since | Run.objects.filter(pk__in=before)
        finished = sum(run.finished - before.get(run.pk, 0) for run in ours)
        progress.show(finished, max(total, finished), Job.objects.filter(batch__run__in=ours).count())
        return is_done

    reason = _poll_until_done(
        step, lambda: finished, lambda: holding_up(backlog.runs, backlog.jobs, None), progress, stop
    )
    progress.clear()
    return finished, reason
