from contextlib import suppress
from datetime import timedelta

from celery import shared_task

from core.locks import Busy, exclusively
from core.periodic import periodic_task
from reports.export.targets import export_due
from schedules.operations.controls import may_send


@periodic_task("Run the exports that are due", every=timedelta(minutes=1), after_scans=True)
@shared_task(name="zonewatch.run_exports")
def run_exports() -> None:
    with suppress(Busy), exclusively("scheduled exports", wait=False):
        export_due(exclusively, use_network=may_send())
