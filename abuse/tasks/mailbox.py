from datetime import timedelta

from celery import shared_task

from abuse.inbox import polling
from core.periodic import periodic_task


@periodic_task("Read the abuse mailbox", every=timedelta(minutes=1))
@shared_task(name="zonewatch.read_mailbox")
def read_mailbox() -> None:
    polling.read_mailbox()
