from contextlib import suppress
from datetime import timedelta

from celery import shared_task

from core.clock import WrongClock
from core.locks import Busy
from core.periodic import periodic_task
from retention import proof
from retention.purge import purge


@periodic_task("Purge expired data", every=proof.EVERY, first=True)
@shared_task(name="zonewatch.purge_expired")
def purge_expired() -> None:
    with suppress(Busy, WrongClock):  # the purge that is running does the job, or another host's
        purge("the schedule", wait=False)


@periodic_task("Check that the retention limits hold", every=timedelta(minutes=30))
@shared_task(name="zonewatch.check_retention")
def check_retention() -> None:
    proof.check()
