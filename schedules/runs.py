"""Starting, pausing, cancelling and closing runs."""

import random
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Case, F, QuerySet, Value, When
from django.utils import timezone

from core import bulk
from core.audit import audit
from scans.models import Domain, Zone
from scans.scan_types import scan_types
from schedules.models import Intake, Job, Run
from schedules.planning import with_carriers

OPEN = (Run.State.RUNNING, Run.State.PAUSED)
INTAKE_PIECE = 10_000  # jobs in one transaction, which takes about a fifth of a second


def checked_types(types: Iterable[str] | None) -> set[str]:
    """Checks the names of scan types, and gives all of them by default. Raises ValueError."""
    chosen = set(scan_types() if types is None else types)
    if unknown := chosen - scan_types().keys():
        raise ValueError(f"there is no scan type {min(unknown)!r}; choose from {', '.join(scan_types())}")
    if not chosen:
        raise ValueError(f"name at least one scan type of {', '.join(scan_types())}")
    return with_carriers(chosen)


class NewJob(NamedTuple):
    domain_id: int
    types: Collection[str]
    urls: Collection[str] = ()  # reported pages


def add_jobs(run: Run, jobs: Iterable[NewJob], asked_at: datetime | None = None) -> int:
    """Adds jobs to a run, and gives their number. A domain that is in the run already is passed over."""
    now = asked_at or timezone.now()
    # A random place in the line keeps one hoster's or registrant's names from arriving together.
    rows = [
        (run.pk, domain_id, " ".join(types), "\n".join(urls), now - timedelta(seconds=1 + random.random()))
        for domain_id, types, urls in jobs
    ]
    added = len(bulk.insert(Job, ["run", "domain", "todo", "urls", "wake_at"], rows, "DO NOTHING", returning="id"))
    if added:
        # A day's run may have been closed by a dispatcher whose clock is on another day.
        state = Case(When(state=Run.State.DONE, then=Value(Run.State.RUNNING)), default=F("state"))
        Run.objects.filter(pk=run.pk).update(total=F("total") + added, state=state, finished_at=None)
    return added


def drop_jobs(jobs: QuerySet[Job]) -> None:
    """Takes jobs out of their runs. A task that is working on one stores nothing more for it."""
    rows = list(jobs.select_for_update(of=["self"], skip_locked=True).values_list("pk", "run_id"))
    Job.objects.filter(pk__in=[pk for pk, _ in rows]).only("pk").delete()
    for run_id, count in sorted(Counter(run_id for _, run_id in rows).items()):
        Run.objects.filter(pk=run_id).update(total=F("total") - count)


def domain_ids(names: Collection[str]) -> list[int]:
    """Gives these names' ids. Names that are not known yet are added, outside any zone."""
    now = timezone.now()
    known = Domain.objects.filter(name__in=names)
    missing = set(names) - set(known.values_list("name", flat=True))
    bulk.insert(Domain, ["name", "added_at"], [(name, now) for name in sorted(missing)], "DO NOTHING")
    return list(known.values_list("pk", flat=True))


def start_by_hand(names: Iterable[str], types: Collection[str], started_by: str, **options: Any) -> Run:
    """Makes a run that the caller feeds. If reading the names fails, nothing is left to scan."""
    run = Run.objects.create(kind=Run.Kind.HAND, started_by=started_by, origin=settings.ZONEWATCH_HOST_NAME, **options)
    try:
        for chunk in bulk.chunks(names, 2000):
            add_jobs(run, [NewJob(domain_id, types) for domain_id in domain_ids(chunk)])
            Run.objects.filter(pk=run.pk).update(fed_at=timezone.now())
    except BaseException:
        Job.objects.filter(run=run).only("pk").delete()
        run.delete()
        raise
    run.refresh_from_db()
    return run


def request_scan(
    domains: Iterable[Domain] | Zone, started_by: str, *, urgent: bool = False, types: Iterable[str] | None = None
) -> Run:
    """Makes a run that the dispatcher takes up once the operator is recorded. Raises ValueError.

    Only the first piece of a large run gets its jobs here. The dispatcher adds the others, and gives an urgent run's
    domains their reported URLs.
    """
    chosen = checked_types(types)
    intake = Intake(types=" ".join(chosen))
    if isinstance(domains, Zone):
        intake.zone = domains
        intake.left = Domain.objects.filter(zone=domains, active=True).count()
    else:
        intake.domain_ids = sorted({domain.pk for domain in domains})
        intake.left = len(intake.domain_ids)
    kind = Run.Kind.URGENT if urgent else Run.Kind.REQUESTED
    with transaction.atomic():
        run = intake.run = Run.objects.create(kind=kind, started_by=started_by[:200], total=intake.left)
        intake.save()
        add_next_jobs(run)
    run.refresh_from_db()
    return run


def add_next_jobs(run: Run) -> None:
    """Makes jobs for the next piece of a running run's intake, if it has one."""
    if not Intake.objects.filter(run=run, run__state=Run.State.RUNNING).exists():
        return
    with transaction.atomic():
        # Cancelling deletes the intake, and so waits for this lock.
        intake = Intake.objects.filter(run=run).select_for_update(skip_locked=True).first()
        if intake is None:
            return
        ids = _next_domain_ids(intake)
        types = intake.types.split()
        added = add_jobs(run, [NewJob(domain_id, types) for domain_id in ids], run.created_at)
        is_last = len(ids) < INTAKE_PIECE
        # The total held these already. Domains may have come or gone since it was counted.
        counted = intake.left if is_last else min(added, intake.left)
        Run.objects.filter(pk=run.pk).update(total=F("total") - counted)
        if is_last:
            intake.delete()
        else:
            Intake.objects.filter(run=run).update(after_id=ids[-1], left=intake.left - counted)


def _next_domain_ids(intake: Intake) -> list[int]:
    domains = Domain.objects.order_by("pk").values_list("pk", flat=True)
    if intake.zone_id:
        return list(domains.filter(zone=intake.zone_id, active=True, pk__gt=intake.after_id)[:INTAKE_PIECE])
    found: list[int] = []
    start = bisect_right(intake.domain_ids, intake.after_id)
    for chunk in bulk.chunks(intake.domain_ids[start:], INTAKE_PIECE):
        found += domains.filter(pk__in=chunk)  # some may have been erased
        if len(found) >= INTAKE_PIECE:
            break
    return found[:INTAKE_PIECE]


def pause_run(run: Run, actor: str) -> bool:
    return _change(run, [Run.State.RUNNING], Run.State.PAUSED, actor, "paused a run")


def resume_run(run: Run, actor: str) -> bool:
    return _change(run, [Run.State.PAUSED], Run.State.RUNNING, actor, "resumed a run")


def cancel_run(run: Run, actor: str) -> bool:
    """Stops a run. The dispatcher then gives what was measured its labels, and scheduled scans stay due."""
    with transaction.atomic():  # or the run could be closed as done in between
        Intake.objects.filter(run=run).delete()
        return _change(run, OPEN, Run.State.CANCELLED, actor, "cancelled a run")


def _change(run: Run, before: Collection[str], after: str, actor: str, action: str) -> bool:
    """Changes a run's state. Gives False if it was in none of the states `before`."""
    changed = bool(Run.objects.filter(pk=run.pk, state__in=before).update(state=after))
    if changed:
        audit(actor, action, str(run))
    run.refresh_from_db()
    return changed


@contextmanager
def if_empty(run: Run) -> Iterator[bool]:
    """Says whether a run has no unfinished job. If so it stays locked, and whoever adds a job then opens it again."""
    unfinished = Job.objects.filter(run=run, judged=False)
    if unfinished.exists():
        yield False
        return
    with transaction.atomic():
        list(Run.objects.filter(pk=run.pk).select_for_update(no_key=True).values_list("pk"))
        yield not unfinished.exists()


def close_finished(run: Run) -> bool:
    """Closes a run that has no job left. A day's run stays open until its day is over, and while it is paused."""
    if run.day and (run.day == timezone.now().date() or run.state == Run.State.PAUSED):
        return False
    if Intake.objects.filter(run=run).exists():
        return False
    still_open = Run.objects.filter(pk=run.pk, state__in=OPEN)
    with if_empty(run) as empty:
        return empty and bool(still_open.update(state=Run.State.DONE, finished_at=timezone.now()))
