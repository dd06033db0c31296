from contextlib import suppress
from datetime import timedelta

from celery import shared_task

from retention import proof
from retention.locks import Busy
from retention.purge import purge
from scans.chores import chore
from scans.clock import WrongClock


@chore("Purge expired data", every=proof.EVERY, first=True)
@shared_task
def purge_expired() -> None:
    with suppress(Busy, WrongClock):  # the purge that is running does the job, or another host's
        purge("the schedule", wait=False)


@chore("Check that the retention limits hold", every=timedelta(minutes=30))
@shared_task
def check_retention() -> None:
    proof.check()
