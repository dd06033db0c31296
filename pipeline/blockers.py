"""Says why the work that a command waits for is not moving."""

from collections.abc import Collection
from datetime import datetime

from django.conf import settings
from django.db.models import Q, QuerySet

from pipeline.batch_lease import CLASSIFY, path_from
from pipeline.rendering import RENDER
from scans.scan_types import queue_of
from schedules.models import Batch, Host, Job, Run, ScanOutage
from schedules.operations import controls, hosts


def holding_up(runs: QuerySet[Run], jobs: QuerySet[Job], manual_host: str | None) -> str:
    """Gives the reason why these runs are not moving, or "". `jobs` are those of the runs that are waited for."""
    if controls.everything_paused():
        return "everything is paused"
    batches = Batch.objects.filter(run__in=runs)
    return (
        hosts.capacity(manual_host).reason
        or _unserved_queues(batches, manual_host)
        or _parked_work(batches, jobs, manual_host)
    )


def left_out(types: Collection[str], since: datetime) -> list[str]:
    """Says which of these scan types an outage has kept from being recorded since that time, and why."""
    outages = ScanOutage.objects.filter(
        Q(postponing=True) | Q(ended_at__gte=since, confirmed_at__gte=since), scan_type__in=types
    )
    return [
        f"{each.scan_type} scans were left out, since {each.host} was shut out of them: {each.reason}."
        for each in outages.select_related("host").order_by("scan_type", "host__name")
    ]


def _unserved_queues(batches: QuerySet[Batch], manual_host: str | None) -> str:
    if settings.ZONEWATCH_EMBEDDED:
        return ""
    needed: set[str] = set()
    for stage, kind in batches.filter(parked=False).values_list("stage", "run__kind").distinct():
        needed.update(["urgent"] if kind == Run.Kind.URGENT else map(queue_of, path_from(stage)))
    needed.discard(RENDER)  # its jobs go on without it
    for worker in hosts.live_workers():
        if offered := needed.intersection(worker.queues.split()):
            # A host that may not scan still classifies.
            needed -= offered & {CLASSIFY} if controls.unavailable_reason(worker.host, manual_host) else offered
    return f"no worker takes the queue{'s' * (len(needed) > 1)} {', '.join(sorted(needed))}" if needed else ""


def _parked_work(batches: QuerySet[Batch], jobs: QuerySet[Job], manual_host: str | None) -> str:
    names = set(batches.filter(parked=True).values_list("host", flat=True))
    if not names or jobs.filter(judged=False).exclude(batch__parked=True).exists():
        return ""
    reasons = {controls.unavailable_reason(host, manual_host) for host in Host.objects.filter(name__in=names)} - {""}
    return "; ".join([f"the work that is left is kept by {', '.join(sorted(names))}", *sorted(reasons)])
