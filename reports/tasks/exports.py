from contextlib import suppress
from datetime import timedelta

from celery import shared_task

from reports.export.targets import export_due
from retention.locks import Busy, exclusively
from scans.chores import chore
from schedules.controls import may_send


@chore("Run the exports that are due", every=timedelta(minutes=1), after_scans=True)
@shared_task
def run_exports() -> None:
    with suppress(Busy), exclusively("scheduled exports", wait=False):
        export_due(exclusively, use_network=may_send())
