"""What `scan`, `tick` and `demo` do while the task graph works: feed it, show progress, and take Ctrl-C."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.management.base import CommandError
from django.db import InterfaceError, OperationalError, connection
from django.db.models import Q
from django.utils import timezone
from kombu.exceptions import OperationalError as BrokerError
from redis.exceptions import RedisError

from classification.records import Record, records
from core import clock
from core.progress import Progress
from pipeline import batches, dispatch, periodic, shutdown
from pipeline.blockers import holding_up
from pipeline.cancelling import wind_up
from pipeline.clock_repair import mend_future_times
from pipeline.tasks.graph import send
from retention import proof
from scans import probe_setup
from scans.models import Domain
from scans.probes.connector import Outage
from schedules import runs
from schedules.due_times import due_domains
from schedules.models import Job, Run
from schedules.operations import controls, hosts

log = logging.getLogger(__name__)

_POLL = 0.25  # seconds
_PATIENCE_AT_FIRST, _PATIENCE_LATER = 30, 300  # seconds without a worker that can scan
NO_IPV6 = "This machine has no IPv6. IPv6 addresses are not tried, and no domain is blamed for that."


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM sets the event; the second ends the process."""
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


def catch_up(progress: Progress) -> None:
    """What `tick` and beat do as they start, but with a purge only if it is late."""
    first_use = Domain.objects.order_by("pk").values_list("added_at", flat=True).first()
    if proof.LATE in proof.purge_problems(since=first_use):
        progress.say("The purge is late, so it runs first.")
        periodic.run_at_start_up()
    else:
        mend_future_times()


@contextmanager
def handing_back() -> Iterator[None]:
    """Around an embedded worker that may leave work undone, so that another process takes it up at once."""
    try:
        yield
    finally:
        if settings.ZONEWATCH_EMBEDDED:
            batches.expire_idle_leases()


def check_ready(progress: Progress) -> None:
    """Refuse at once what could only end in waiting."""
    if controls.everything_paused():
        raise CommandError("everything is paused; an admin can resume it on the front page")
    if paused := controls.paused_scopes():
        progress.say(f"Paused, and so left out: {', '.join(sorted(paused))}.")
    if not settings.ZONEWATCH_EMBEDDED:
        if any(worker.host.has_ipv6 is False for worker in hosts.live_workers()):
            progress.say(NO_IPV6.replace("This machine", "A worker's machine"))
        return
    if reason := controls.permission_problem(host := controls.this_host(), manual_host=settings.ZONEWATCH_HOST_NAME):
        raise CommandError(reason)
    if reason := hosts.shortage():
        raise CommandError(reason)
    try:
        hosts.check_own_services()
    except Outage as outage:
        raise CommandError(f"{str(outage).rstrip('.')}. Nothing was scanned.") from None
    if host.trouble:
        hosts.end_outage(host)
    if not probe_setup.connector().has_ipv6():
        progress.say(NO_IPV6)


def with_clock_alarms(obstacle: str) -> str:
    """The workers of a host whose clock is wrong are off duty, which looks as if there were none."""
    return " ".join([f"{obstacle}.", *clock.clock_alarms()]).removesuffix(".") if obstacle else ""


def _attend(
    step: Callable[[], bool],
    finished: Callable[[], int],
    held_up: Callable[[], str],
    progress: Progress,
    stop: threading.Event,
) -> str:
    """Call `step` until it says that all is done. Gives the reason for giving up sooner, if any.

    Waits add up until a domain is finished, since an outage may seem to end only to come back.
    """
    looked_at, waited, count, patience = time.monotonic(), 0.0, finished(), _PATIENCE_AT_FIRST
    while not stop.is_set():
        if shutdown.worker_died.is_set():
            return shutdown.WORKER_DIED
        try:
            # With a wrong clock, a step would take back the leases of hosts that are well.
            if not (obstacle := clock.watch_clock()):
                if step():
                    return ""
                obstacle = with_clock_alarms(held_up())
            if (
                not obstacle
                and patience < _PATIENCE_LATER
                and Job.objects.filter(~Q(done=""), batch__isnull=False).exists()
            ):
                patience = _PATIENCE_LATER
        except (OperationalError, InterfaceError, BrokerError, RedisError) as error:
            obstacle = f"the database or the broker failed ({' '.join(str(error).split())})"
            connection.close()
        before, looked_at = looked_at, time.monotonic()
        if obstacle:
            waited += looked_at - before
            if waited > patience:
                return obstacle
            progress.say(f"Waiting: {obstacle}.")
        elif finished() != count:
            waited, count = 0, finished()
        stop.wait(_POLL if progress.elapsed < 10 else 3 * _POLL)
    progress.say("Stopping: the requests under way end first. Press Ctrl-C again to leave at once.")
    return "interrupted"


def _hand_over(run: Run, take: Callable[[list[Record]], None]) -> None:
    while jobs := dict(Job.objects.filter(run=run, judged=True).values_list("pk", "domain_id")[:200]):
        finished = records(list(Domain.objects.filter(pk__in=jobs.values()).order_by("name")))
        Job.objects.filter(pk__in=jobs).only("pk").delete()
        take(finished)


def attend_run(run: Run, take: Callable[[list[Record]], None], progress: Progress, stop: threading.Event) -> str:
    """See a hand-typed run through, handing each record to `take`. Gives the reason if it ended early."""

    def step() -> bool:
        run.refresh_from_db()
        if (timezone.now() - run.fed_at).total_seconds() > 10:
            Run.objects.filter(pk=run.pk).update(fed_at=timezone.now())
        send(dispatch.feed(run))
        over = run.state == Run.State.CANCELLED or runs.close_finished(run)
        _hand_over(run, take)
        progress.show(run.finished, run.total, Job.objects.filter(batch__run=run).count())
        return over

    def held_up() -> str:
        return holding_up(Run.objects.filter(pk=run.pk), Job.objects.filter(run=run), run.origin)

    reason = "an error"
    try:
        reason = _attend(step, lambda: run.finished, held_up, progress, stop)
    finally:
        if run.state == Run.State.CANCELLED:
            reason = "cancelled by an admin"
        if reason:
            runs.cancel_run(run, run.started_by)
            while not wind_up(run):
                time.sleep(_POLL)
    _hand_over(run, take)
    run.refresh_from_db()
    progress.clear()
    return reason


def attend_due_work(progress: Progress, stop: threading.Event) -> tuple[int, str]:
    """Scan what is due now. Gives the number of domains scanned, and the reason if it ended early."""
    now = timezone.now()
    before = dict(dispatch.unattended_runs().values_list("pk", "finished"))
    newest = max(Run.objects.order_by("-pk").values_list("pk", flat=True)[:1], default=0)
    total = due_domains(now).count() + Job.objects.filter(run__in=before).count()
    backlog, finished = dispatch.Backlog(now), 0

    def step() -> bool:
        nonlocal finished
        send(dispatch.dispatch(now))
        ours = Run.objects.exclude(kind=Run.Kind.HAND).filter(pk__gt=newest) | Run.objects.filter(pk__in=before)
        finished = sum(run.finished - before.get(run.pk, 0) for run in ours)
        progress.show(finished, max(total, finished), Job.objects.filter(batch__run__in=ours).count())
        return not backlog.is_left()

    reason = _attend(step, lambda: finished, lambda: holding_up(backlog.runs, backlog.jobs, None), progress, stop)
    progress.clear()
    return finished, reason
