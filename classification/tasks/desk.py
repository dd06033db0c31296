from datetime import timedelta

from celery import shared_task

from classification.desk import digests, faults, handover, notices, outbox
from scans.chores import chore
from schedules.controls import may_send


@chore("List configuration faults, and queue automatic notices", every=timedelta(minutes=30), after_scans=True)
@shared_task
def prepare_notices() -> None:
    faults.find_faults()
    notices.queue_automatically()
    digests.queue_automatically()


@chore("Send queued notices and hand-overs", every=timedelta(seconds=30), after_scans=True)
@shared_task
def send_queued() -> None:
    outbox.send_notices(may_send)
    handover.send_handovers(may_send)
