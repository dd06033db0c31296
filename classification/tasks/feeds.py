from datetime import timedelta

from celery import shared_task

from classification.suspicious.feeds import fetch_due_feeds
from scans.chores import chore


@chore("Fetch the abuse feeds that are due", every=timedelta(minutes=1))
@shared_task
def fetch_feeds() -> None:
    from schedules.controls import may_send

    fetch_due_feeds(use_network=may_send())
