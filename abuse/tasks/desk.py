from datetime import timedelta

from celery import shared_task

from abuse import digests, faults, handover, notices, outbox
from core.periodic import periodic_task
from schedules.operations.controls import may_send


@periodic_task("List configuration faults, and queue automatic notices", every=timedelta(minutes=30), after_scans=True)
@shared_task(name="zonewatch.prepare_notices")
def prepare_notices() -> None:
    faults.find_faults()
    notices.queue_automatically()
    digests.queue_automatically()


@periodic_task("Send queued notices and hand-overs", every=timedelta(seconds=30), after_scans=True)
@shared_task(name="zonewatch.send_queued")
def send_queued() -> None:
    outbox.send_notices(may_send)
    handover.send_handovers(may_send)
