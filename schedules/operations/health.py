"""How the crawler is doing, for the front page and the metrics. No query here grows with the size of the zone."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from scans.models import Domain, Observation
from scans.scan_types import scan_types
from schedules.due_times import due_domains
from schedules.models import Category, Job, Run
from schedules.models.outages import postponed_types
from schedules.operations.controls import paused_scopes
from schedules.planning import Plan, Planner

OVERDUE_AFTER = timedelta(hours=1)
COUNTED = 100_000  # due domains, from the index alone
PLACED = 2_000  # of the longest waiting, whose category is worked out
_TIMED = 20_000  # scans
_DISPATCH = "zonewatch.dispatch"


@dataclass(slots=True)
class CategoryBacklog:
    due: int = 0
    overdue: int = 0
    since: datetime | None = None


@dataclass(frozen=True, slots=True)
class Backlog:
    categories: dict[Category, CategoryBacklog]
    total: int  # up to COUNTED
    is_partial: bool  # some waiting domains may be missing from the categories' figures
    is_capped: bool  # and from the total too


def _held_back(some_paused: bool) -> list[Domain]:
    """Gives domains that may be waiting though their due time does not say so."""
    stopped = Run.objects.filter(day__isnull=False, finished_at=None).exclude(state=Run.State.RUNNING)
    claimed = Job.objects.filter(run__in=stopped, judged=False).values_list("domain_id", flat=True)
    domains = list(Domain.objects.filter(pk__in=list(claimed[:PLACED])))
    if some_paused:  # due times are worked out without those scan types
        domains += Domain.objects.filter(active=True).order_by("pk")[:PLACED]
    return domains


def backlog() -> Backlog:
    """Counts the domains whose scan is due, those that a pause or a cancelled run holds back included."""
    now = timezone.now()
    due = due_domains(now).order_by("due_at")
    longest_due = list(due[:PLACED])
    held_back = _held_back(bool(paused_scopes() & scan_types().keys()))
    domains = {domain.pk: domain for domain in (*longest_due, *held_back)}
    running = Job.objects.filter(domain__in=list(domains), run__state=Run.State.RUNNING, batch__isnull=False)
    under_way = set(running.values_list("domain_id", flat=True)) if held_back else set()
    planner = Planner(domains.keys())
    planner.paused = postponed_types()
    categories = {category: CategoryBacklog() for category in planner.table}
    for domain in domains.values():
        plan = planner.plan(domain, now)
        if plan.category and plan.due_by(now) and domain.pk not in under_way:
            since = _due_since(domain, plan, now)
            waiting = categories[plan.category]
            waiting.due += 1
            waiting.overdue += now - since > OVERDUE_AFTER
            waiting.since = min(since, waiting.since or since)
    total = sum(each.due for each in categories.values())
    if len(longest_due) == PLACED:
        total = max(total, due.values("due_at")[:COUNTED].count())
    is_sampled = len(held_back) >= PLACED
    return Backlog(categories, total, is_partial=is_sampled or total > PLACED, is_capped=is_sampled or total >= COUNTED)


def _due_since(domain: Domain, plan: Plan, now: datetime) -> datetime:
    if domain.due_at and domain.due_at <= now:
        return domain.due_at
    return min(plan.due.values())


def scans_per_hour() -> int:
    """Counts the finished scans that began in the last hour. If there are very many, it estimates from the latest."""
    recent = Observation.objects.filter(
        data_class="web", kind=Observation.LABELS, collected_at__gte=timezone.now() - timedelta(hours=1)
    )
    times = recent.order_by("-collected_at").values_list("collected_at", flat=True)
    if (count := times[:_TIMED].count()) < _TIMED:
        return count
    return round(_TIMED * 3600 / max(1, (times[0] - times[_TIMED - 1]).total_seconds()))


def last_beat() -> datetime | None:
    at: datetime | None = PeriodicTask.objects.filter(task=_DISPATCH).values_list("last_run_at", flat=True).first()
    return at


def beat_problem() -> str:
    entry = PeriodicTask.objects.filter(task=_DISPATCH).first()
    if entry and not entry.enabled:
        return f"The periodic task “{entry.name}” is switched off, so nothing is scanned on a schedule."
    if entry and entry.last_run_at and not entry.schedule.is_due(entry.last_run_at + timedelta(minutes=1)).is_due:
        return ""
    when = f"since {entry.last_run_at:%Y-%m-%d %H:%M} UTC" if entry and entry.last_run_at else "yet"
    return f"Beat seems not to be running: it has dispatched nothing {when}. Start it, unless cron runs zonewatch tick."
