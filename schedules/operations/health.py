"""How the crawler is doing, for the front page and the metrics. No query here grows with the size of the zone."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils import timezone
from django_celery_beat.models import PeriodicTask

from scans.models import Observation
from schedules.due_times import due_domains
from schedules.models import Category
from schedules.planning import Planner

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

    @property
    def is_partial(self) -> bool:
        """Were some due domains left out of the categories' figures?"""
        return self.total > PLACED

    @property
    def is_capped(self) -> bool:
        return self.total >= COUNTED


def backlog() -> Backlog:
    now = timezone.now()
    due = due_domains(now).order_by("due_at")
    domains = list(due[:PLACED])
    planner = Planner([domain.pk for domain in domains])
    categories = {category: CategoryBacklog() for category in planner.table}
    for domain in domains:
        plan = planner.plan(domain, now)
        if plan.category and domain.due_at and plan.due_by(now):
            waiting = categories[plan.category]
            waiting.due += 1
            waiting.overdue += now - domain.due_at > OVERDUE_AFTER
            waiting.since = waiting.since or domain.due_at
    if len(domains) < PLACED:
        return Backlog(categories, sum(each.due for each in categories.values()))
    return Backlog(categories, due.values("due_at")[:COUNTED].count())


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
