from contextlib import suppress
from datetime import timedelta

from celery import shared_task

from core.locks import Busy
from core.periodic import periodic_task
from retention import erasure


@periodic_task("Carry out waiting erasures", every=timedelta(minutes=1))
@shared_task(name="zonewatch.run_erasures")
def run_erasures() -> None:
    with suppress(Busy):  # whoever has the lock takes them up, or else the next run does
        erasure.run_waiting_erasures()
