"""The path of a scan: a chain of probes, a chord of classifier groups, and the task that finalises."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from celery import chain, chord, shared_task
from celery.exceptions import Ignore

from classification.scan_inputs import GROUPS
from core.periodic import periodic_task
from pipeline import dispatch as dispatching
from pipeline.batch_lease import CLASSIFY, path_from
from pipeline.classify import classify_group
from pipeline.finalise import finalise_batch
from pipeline.leases import LeaseNotHeld
from pipeline.periodic import DISPATCH
from pipeline.rendering import RENDER
from pipeline.stages import Next, run_stage
from scans.probe_setup import browser_problem
from scans.scan_types import queue_of, stages
from schedules.models import Batch, Run

CONTROL, URGENT = "control", "urgent"


def scan_queues() -> list[str]:
    """The queues whose tasks contact other people's servers."""
    return [URGENT, *(stage.name for stage in stages() if not stage.shares_queue), "crawl"]


def all_queues() -> list[str]:
    return [CONTROL, *scan_queues(), CLASSIFY]


def servable_queues() -> list[str]:
    """The queues that this host has all it needs for."""
    return [queue for queue in all_queues() if queue != RENDER or not browser_problem()]


# The limit on retries has to be lifted here: `retry(max_retries=None)` means the default of three.
@shared_task(name="zonewatch.probe", bind=True, max_retries=None)
def probe(task: Any, batch_id: int, token: str, stage: str, round_number: int) -> None:
    try:
        end = run_stage(batch_id, token, stage, round_number)
    except LeaseNotHeld:
        raise Ignore from None  # which ends this copy of the chain
    if end.next is Next.NOTHING:
        raise Ignore
    if end.next is Next.ROUND:
        raise task.retry((batch_id, token, stage, round_number + 1), countdown=end.wait)


# Without a stored result, the embedded backend never calls a chord's body.
@shared_task(name="zonewatch.classify", ignore_result=False)
def classify(batch_id: int, token: str, group: str) -> None:
    with suppress(LeaseNotHeld):
        classify_group(batch_id, token, group)


@shared_task(name="zonewatch.finalise")
def finalise(batch_id: int, token: str) -> None:
    with suppress(LeaseNotHeld):
        finalise_batch(batch_id, token)


def send(batches: Iterable[Batch]) -> None:
    """Queues the graph for each batch, from the stage that it has reached."""
    for batch in batches:
        urgent_queue = URGENT if batch.run.kind == Run.Kind.URGENT else None
        lease = batch.pk, batch.token
        # A follow-up needs more than any worker has, so it keeps to its own queue even when it is urgent.
        probe_queue = urgent_queue if batch.stage in path_from() else None
        probes = [
            probe.si(*lease, name, batch.round if name == batch.stage else 0).set(queue=probe_queue or queue_of(name))
            for name in path_from(batch.stage)[:-1]
        ]
        groups = [classify.si(*lease, group).set(queue=urgent_queue or CLASSIFY) for group in GROUPS]
        chain(*probes, chord(groups, finalise.si(*lease).set(queue=urgent_queue or CLASSIFY))).apply_async()


@periodic_task("Dispatch due scans", every=timedelta(seconds=2), only_if=dispatching.may_have_work)
@shared_task(name=DISPATCH)
def dispatch() -> None:
    send(dispatching.dispatch())
