from datetime import timedelta

from celery import shared_task

from abuse.suspicious.feeds import fetch_due_feeds
from core.periodic import periodic_task
from schedules.operations.controls import may_send


@periodic_task("Fetch the abuse feeds that are due", every=timedelta(minutes=1))
@shared_task(name="zonewatch.fetch_feeds")
def fetch_feeds() -> None:
    fetch_due_feeds(use_network=may_send())
