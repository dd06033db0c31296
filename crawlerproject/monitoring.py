"""Health endpoints, and Prometheus metrics. The metrics come from the database, so they cover every worker."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import Count, Max, QuerySet, Sum
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from abuse.models import Case, Feed, Notice, PlaybookRun, RegistryRequest, Report
from abuse.models.cases import CaseState
from abuse.models.notices import Delivery
from core import postgresql, tokens
from core.models import Alarm
from crawlerproject import checkup
from pipeline.tasks.graph import all_queues
from retention.models import Purge
from scans.models import Import, Source, TrafficSource
from scans.scan_types import scan_types, stages
from schedules.models import Batch, Host, Pause, Run
from schedules.operations import controls, health, hosts, outages

log = logging.getLogger(__name__)


@never_cache
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    """Shows that the process answers. It skips the database, whose failure a restart here would not fix."""
    return JsonResponse({"status": "ok"})


def _database() -> str:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    postgresql.require_writable()
    return "it answers"


@never_cache
@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    """Checks the database and the broker. Anyone may ask, so the cause of a failure goes only to the log."""
    checks = [checkup.run_check("database", _database), checkup.run_check("broker", checkup.check_broker)]
    if shortage := hosts.disk_shortage():
        checks.append(checkup.Check("FAILED", "disk", shortage))
    failed = [each for each in checks if each.status == "FAILED"]
    for each in failed:
        log.warning("not ready: %s: %s", each.subject, each.detail)
    states = {each.subject: "failed" if each in failed else "ok" for each in checks}
    return JsonResponse({"status": "failed" if failed else "ok", **states}, status=503 if failed else 200)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"zonewatch_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"zonewatch_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _unix(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0


def _run_counter(name: str, meaning: str, field: str) -> Metric:
    """Adds up one field of all runs, by their kind."""
    totals = dict(Run.objects.values_list("kind").annotate(total=Sum(field)))
    family = CounterMetricFamily(f"zonewatch_{name}", meaning, labels=["kind"])
    for kind in Run.Kind.values:
        family.add_metric([kind], totals.get(kind, 0))
    return family


def _work() -> Iterator[Metric]:
    yield _run_counter("scans", "Domains scanned.", "finished")
    yield _run_counter("scan_errors", "Scans in which a probe or a classifier broke.", "failed")
    backlog = health.backlog()
    now = timezone.now()
    yield _gauge("due_domains", f"Domains that wait for a scan, counted up to {health.COUNTED}.", backlog.total)
    waiting = {category.name: each for category, each in backlog.categories.items()}
    overdue = {name: each.overdue for name, each in waiting.items()}
    waits = {name: (now - (each.since or now)).total_seconds() for name, each in waiting.items()}
    among = f"among the {health.PLACED} that have waited longest."
    yield _gauges("overdue_domains", f"Domains due for over an hour, {among}", "category", overdue)
    yield _gauges("longest_wait_seconds", f"How long a domain has been due, {among}", "category", waits)
    stages = dict(Batch.objects.values_list("stage").annotate(Count("pk")))
    yield _gauges("batches", "Batches in flight.", "stage", stages)
    reports = Report.objects.filter(dispatched_at=None)[: health.COUNTED].count()
    yield _gauge("waiting_reports", "Reports whose scan has not been dispatched.", reports)


def _workers_and_controls() -> Iterator[Metric]:
    workers = list(hosts.live_workers())
    paused = controls.paused_scopes()
    serving = {queue: sum(queue in worker.queues.split() for worker in workers) for queue in all_queues()}
    yield _gauges("workers", "Live workers that serve a queue.", "queue", serving)
    states = dict.fromkeys(Host.State.values, 0) | dict(Host.objects.values_list("state").annotate(Count("pk")))
    yield _gauges("hosts", "Worker hosts.", "state", states)
    scopes = {scope: scope in paused for scope in (Pause.EVERYTHING, *scan_types())}
    yield _gauges("paused", "1 while it is paused.", "scope", scopes)
    shut_out = Counter(outages.open_outages().values_list("scan_type", flat=True))
    by_type = {stage.name: shut_out[stage.name] for stage in stages()}
    yield _gauges("hosts_shut_out", "Hosts that are shut out of a scan type.", "type", by_type)
    yield _gauge("operator_recorded", "1 once scheduled scans are approved.", bool(controls.current_operator()))
    yield _gauge("open_alarms", "Alarms on the front page.", Alarm.objects.filter(cleared_at=None).count())
    yield _gauges("build_info", "The version that serves this page.", "version", {settings.ZONEWATCH_VERSION: 1})


def _ages() -> Iterator[Metric]:
    yield _gauge(
        "last_beat_timestamp_seconds", "When beat last looked for work; 0 if never.", _unix(health.last_beat())
    )
    purged = Purge.objects.exclude(finished_at=None).order_by("id").values_list("finished_at", flat=True).last()
    yield _gauge("last_purge_timestamp_seconds", "When a purge last finished; 0 if never.", _unix(purged))
    imported = Import.objects.filter(state=Import.State.DONE).aggregate(at=Max("started_at"))["at"]
    yield _gauge("last_import_timestamp_seconds", "When the last good import began; 0 if never.", _unix(imported))
    for kind, model in (("source", Source), ("feed", Feed), ("traffic_source", TrafficSource)):
        enabled = list(model.objects.filter(enabled=True))
        times = {each.name: _unix(each.succeeded_at) for each in enabled}
        yield _gauges(f"{kind}_success_timestamp_seconds", "When it was last fetched; 0 if never.", "name", times)
        failing = {each.name: bool(each.error) or each.is_stale for each in enabled}
        yield _gauges(f"{kind}_failing", "1 if its last fetch failed, or is two intervals old.", "name", failing)


def _by_state(rows: QuerySet[Any], states: Iterable[str]) -> dict[str, int]:
    return dict.fromkeys(states, 0) | dict(rows.order_by().values_list("state").annotate(Count("pk")))


def _abuse_desk() -> Iterator[Metric]:
    cases = Case.objects.unexpired()
    yield _gauges("cases", "Abuse cases that are kept.", "state", _by_state(cases, CaseState.values))
    overdue = cases.undecided().filter(deadline__lt=timezone.now())
    yield _gauge("overdue_cases", "Cases that need a verdict, and are past their deadline.", overdue.count())
    yield _gauge("due_playbook_steps", "Cases whose next step is due.", PlaybookRun.objects.due().count())
    yield _gauges("notices", "Notices and digests.", "state", _by_state(Notice.objects.all(), Delivery.values))
    requests = _by_state(RegistryRequest.objects.all(), RegistryRequest.State.values)
    yield _gauges("registry_requests", "Suspensions and releases.", "state", requests)


class _Collector:
    def collect(self) -> Iterable[Metric]:
        return [*_work(), *_workers_and_controls(), *_ages(), *_abuse_desk()]


@never_cache
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not (token := tokens.find_valid(secret.strip())):
        message = "Send a token with the scope 'metrics' as `Authorization: Bearer TOKEN`.\n"
        return HttpResponse(message, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    if reason := tokens.refusal(token, "metrics", "schedules.view_host"):
        return HttpResponse(f"{reason}\n", "text/plain", 403)
    return HttpResponse(generate_latest(_Collector()), CONTENT_TYPE_LATEST)
