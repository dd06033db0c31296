"""A pass over a campaign's domains is one task that queues itself again, behind the scans that came meanwhile."""

import logging
import time
from datetime import timedelta

from celery import shared_task
from django.db import transaction
from kombu.exceptions import OperationalError

from abuse.campaigns import lifecycle
from core.periodic import periodic_task
from core.pieces import let_others_write

log = logging.getLogger(__name__)

_QUEUE = "classify"
_SECONDS_PER_TASK = 4


@shared_task(name="zonewatch.work_on_campaign")
def work_on_campaign(campaign_id: int) -> None:
    stop_at = time.monotonic() + _SECONDS_PER_TASK
    while lifecycle.work(campaign_id):
        let_others_write()
        if time.monotonic() > stop_at:
            start(campaign_id)
            return


def start(campaign_id: int) -> None:
    """Hands a campaign to the workers."""

    def send() -> None:
        try:
            work_on_campaign.apply_async((campaign_id,), queue=_QUEUE, retry=False)
        except OperationalError:
            log.warning("The broker is away, so campaign %s goes on later.", campaign_id)

    transaction.on_commit(send)


@periodic_task("Count campaigns, and take up those that stalled", every=timedelta(minutes=1), after_scans=True)
@shared_task(name="zonewatch.follow_campaigns")
def follow_campaigns() -> None:
    for campaign_id in lifecycle.needing_work():
        work_on_campaign(campaign_id)
