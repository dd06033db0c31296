"""Turns due domains, reports and checks into jobs, and jobs into batches. Any number of dispatchers may run at once."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from abuse.models import Report
from abuse.suspicious.watching import any_check_is_due, claim_urls, due_checks, watched_urls
from pipeline import batches, rendering
from pipeline.cancelling import wind_up
from pipeline.rendering import RENDER
from scans.models import Domain
from scans.opt_outs import OptOutList
from scans.scan_types import scan_types
from schedules import due_times, runs
from schedules.due_times import due_domains
from schedules.models import Batch, Intake, Job, Replan, Run
from schedules.models.outages import postponed_types
from schedules.operations import controls, hosts
from schedules.planning import History, Planner
from schedules.runs import NewJob

_CHECK_TYPES = ("dns", "web")


def todays_run(kind: str) -> Run:
    return Run.objects.get_or_create(kind=kind, day=timezone.now().date())[0]


def unattended_runs() -> QuerySet[Run]:
    """Gives the open runs that the dispatcher feeds. A hand-typed one is fed by its command."""
    return Run.objects.exclude(kind=Run.Kind.HAND).filter(finished_at=None)


def waiting_reports() -> QuerySet[Report]:
    """Gives the new reports, but for those of a domain whose urgent scan has yet to bring its evidence."""
    urgent = Job.objects.filter(run__kind=Run.Kind.URGENT, run__day__isnull=False)
    under_way = urgent.filter(domain=OuterRef("domain"), previous="")
    return Report.objects.filter(~Exists(under_way), dispatched_at=None)


def _held_back(kind: str) -> bool:
    """Says whether this kind of run is stopped. A pause lasts until it is ended, a cancellation for the day."""
    stopped = Q(state=Run.State.PAUSED, day__isnull=False) | Q(state=Run.State.CANCELLED, day=timezone.now().date())
    return Run.objects.filter(stopped, kind=kind).exists()


def _has_checks(moment: datetime) -> bool:
    """Says whether URLs are due for a check that can be made. During a pause or an outage they stay due."""
    if not any_check_is_due(moment) or _held_back(Run.Kind.URGENT):
        return False
    return (controls.paused_scopes() | postponed_types()).isdisjoint(_CHECK_TYPES)


class DueWork:
    """What was due at one moment. Jobs that other dispatchers add once all of it is claimed are no part of it."""

    def __init__(self, due_by: datetime) -> None:
        self.due_by = due_by
        self.last_job: int | None = None

    @property
    def runs(self) -> QuerySet[Run]:
        return unattended_runs().exclude(state=Run.State.PAUSED)

    @property
    def jobs(self) -> QuerySet[Job]:
        jobs = Job.objects.filter(run__in=self.runs)
        return jobs if self.last_job is None else jobs.filter(pk__lte=self.last_job)

    def is_left(self) -> bool:
        reports = Report.objects.filter(dispatched_at=None, reported_at__lte=self.due_by)
        if (
            Replan.objects.exists()
            or Intake.objects.filter(run__in=self.runs).exists()
            or (reports.exists() and not _held_back(Run.Kind.URGENT))
            or _has_checks(self.due_by)
            or (due_domains(self.due_by).exists() and not _held_back(Run.Kind.SCHEDULED))
        ):
            self.last_job = None
            return True
        if self.last_job is None:
            self.last_job = Job.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
        return self.jobs.exists()


def feed(run: Run) -> list[Batch]:
    """Gives a run's batches to send now: new ones, and those whose message was lost."""
    if run.state == Run.State.CANCELLED:
        wind_up(run)
    if run.state != Run.State.RUNNING or controls.everything_paused():
        return []
    slots = hosts.capacity(controls.manual_host(run)).slots
    if not slots:
        return []
    if not run.day:
        _add_watched_urls(run)
    return batches.recover([run]) + batches.form(run, batches.room(run, slots)) + _feed_browsers(run)


def _feed_browsers(run: Run) -> list[Batch]:
    if not batches.waiting(run, RENDER).exists() and not Batch.objects.filter(run=run, stage=RENDER).exists():
        return []
    slots = rendering.slots(run)
    rendering.give_up_waiting(run, has_slots=slots > 0)
    return batches.form(run, batches.room(run, slots, RENDER), RENDER)


def _add_watched_urls(run: Run) -> None:
    """Gives the scans that someone asked for the watched pages of their domains' cases, before they start."""
    unstarted = Job.objects.filter(run=run, batch=None, started_at=None, urls="", todo__contains="web")
    if not unstarted.filter(judged=False).exists():  # far cheaper than building the query below
        return
    watched = watched_urls().values("case__domain")
    jobs = list(unstarted.filter(domain__in=watched).values_list("pk", "domain_id"))
    urls = claim_urls([domain_id for _, domain_id in jobs]) if jobs else {}
    for pk, domain_id in jobs:
        Job.objects.filter(pk=pk).update(urls="\n".join(urls.get(domain_id, ())))


def may_have_work() -> bool:
    """Says whether `dispatch` could do anything now, at a fraction of its cost."""
    now = timezone.now()
    # A day's run stays open while it is empty. Any other open run has to be fed or closed.
    is_resting = Q(day=now.date(), state__in=(Run.State.RUNNING, Run.State.PAUSED))
    return (
        Job.objects.exists()
        or Batch.objects.exists()
        or Replan.objects.exists()
        or Run.objects.filter(~is_resting, finished_at=None).exists()
        or Report.objects.filter(dispatched_at=None).exists()
        or due_domains(now).exists()
        or any_check_is_due(now)
        or hosts.silent_workers().exists()
    )


def dispatch(due_by: datetime | None = None) -> list[Batch]:
    """Makes one pass over all work that nobody typed by hand. The caller sends the batches."""
    hosts.expire_silent_workers()
    _cancel_abandoned_runs()
    due_times.replan_some(due_by)
    slots = hosts.capacity(None).slots
    if slots and not controls.everything_paused():
        claim_reports()
        claim_checks(slots, due_by or timezone.now())
        claim_due(slots, due_by or timezone.now())
    to_send = []
    for run in unattended_runs().order_by("pk"):
        runs.add_next_jobs(run)
        to_send += feed(run)
        runs.close_finished(run)
    return to_send


def _cancel_abandoned_runs() -> None:
    """Cancels the hand-typed runs whose command was killed."""
    silent_since = timezone.now() - timedelta(seconds=max(300, settings.ZONEWATCH_LEASE))
    left = Q(finished_at=None) | Exists(Job.objects.filter(run=OuterRef("pk")))
    recent = Q(finished_at=None) | Q(finished_at__gt=timezone.now() - timedelta(days=1))
    for run in Run.objects.filter(recent, left, kind=Run.Kind.HAND, fed_at__lt=silent_since):
        runs.cancel_run(run, "zonewatch, because its command had ended")
        if wind_up(run):
            Job.objects.filter(run=run).only("pk").delete()


def claim_reports() -> None:
    """Makes an urgent job for each domain with a new report."""
    if not waiting_reports().exists() or _held_back(Run.Kind.URGENT):
        return
    run = todays_run(Run.Kind.URGENT)
    with transaction.atomic():
        reported = set(waiting_reports().order_by("pk").values_list("domain_id", flat=True)[:2000])
        # The domains' locks keep a second dispatcher from claiming them too, as reported or as due.
        locked = list(_locked(Domain.objects.filter(pk__in=reported)).values_list("pk", flat=True))
        ids = list(set(waiting_reports().filter(domain__in=locked).values_list("domain_id", flat=True)))
        now, urls = timezone.now(), claim_urls(ids)
        Report.objects.filter(domain__in=ids, dispatched_at=None).update(dispatched_at=now)
        planner = Planner(ids)
        domains = Domain.objects.filter(pk__in=ids)
        due_times.save(
            [due_times.assuming_success(planner, each, History.of(each), scan_types(), now) for each in domains]
        )
        # The new scan does all that these would, and they would take half of its turns at the site.
        runs.drop_jobs(Job.objects.filter(domain__in=ids, run__day__isnull=False))
        runs.add_jobs(run, [NewJob(domain_id, scan_types(), urls.get(domain_id, ())) for domain_id in ids])


def claim_checks(slots: int, moment: datetime) -> None:
    """Makes an urgent job for each domain with a URL that is due for a check, but leaves room for reports."""
    if not _has_checks(moment):
        return
    run = todays_run(Run.Kind.URGENT)
    limit = slots * settings.ZONEWATCH_BATCH_SIZE
    wanted = limit - Job.objects.filter(run=run)[:limit].count()
    under_way = Job.objects.filter(run__kind=Run.Kind.URGENT, run__day__isnull=False, domain=OuterRef("case__domain"))
    due = due_checks(moment).filter(~Exists(under_way)).order_by("check_at").values_list("case__domain", flat=True)
    with transaction.atomic():
        locked = list(_locked(Domain.objects.filter(pk__in=set(due[:wanted]))).values_list("pk", flat=True))
        ids = set(due.filter(case__domain__in=locked))  # another dispatcher may have claimed some
        urls = claim_urls(ids)
        runs.add_jobs(run, [NewJob(domain_id, _CHECK_TYPES, urls.get(domain_id, ())) for domain_id in ids])


def _locked(domains: QuerySet[Domain]) -> QuerySet[Domain]:
    return domains.select_for_update(skip_locked=True, no_key=True)


def claim_due(slots: int, moment: datetime) -> None:
    """Makes jobs for as many due domains as the workers can start on. The rest stay due."""
    if not due_domains(moment).exists() or _held_back(Run.Kind.SCHEDULED):
        return
    run = todays_run(Run.Kind.SCHEDULED)
    wanted = batches.room(run, slots) * settings.ZONEWATCH_BATCH_SIZE
    wanted -= batches.waiting(run)[:wanted].count()
    for _ in range(20):  # a domain may turn out to have nothing due
        if wanted <= 0 or (added := _claim(run, min(wanted, 5000), moment)) is None:
            break
        wanted -= added


@transaction.atomic
def _claim(run: Run, count: int, moment: datetime) -> int | None:
    """Looks at up to `count` due domains. Gives the number of jobs made, or None if no domain was due."""
    domains = list(_locked(due_domains(moment)).order_by("due_at")[:count])
    if not domains:
        return None
    ids, now = [domain.pk for domain in domains], timezone.now()
    planner, opt_outs = Planner(ids), OptOutList()
    under_way = set(Job.objects.filter(domain__in=ids, run__day__isnull=False).values_list("domain_id", flat=True))
    types_to_scan, schedules = {}, []
    for domain in domains:
        history = History.of(domain)
        due = planner.plan(domain, now, history).due_by(now)
        opted_out = {kind for kind in due if opt_outs.covers(kind, domain.name, "")}
        for kind in opted_out:
            history.note(kind, now.timestamp(), failed=False)  # its turn passes
        if due - opted_out and domain.pk not in under_way:  # a scan under way plans the next one as it ends
            types_to_scan[domain.pk] = due - opted_out
        schedules.append(due_times.assuming_success(planner, domain, history, due, now))
    due_times.save(schedules)
    # A suspect page is watched along with its domain.
    urls = claim_urls([domain_id for domain_id, types in types_to_scan.items() if "web" in types])
    jobs = [NewJob(domain_id, types, urls.get(domain_id, ())) for domain_id, types in types_to_scan.items()]
    return runs.add_jobs(run, jobs)
