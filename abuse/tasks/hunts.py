"""A hunt is one task that queues itself again after each piece, behind the scans that have come meanwhile."""

import logging
from datetime import timedelta

from celery import shared_task
from django.db import transaction
from kombu.exceptions import OperationalError

from abuse.hunting import hunts
from abuse.models import Hunt
from core.periodic import periodic_task

log = logging.getLogger(__name__)

QUEUE = "classify"  # that of the other work on stored pages
_WAIT = 2  # seconds


@shared_task(name="zonewatch.hunt")
def hunt_piece(hunt_id: int, position: int) -> None:
    if hunts.must_wait(hunt_id, position):
        hunt_piece.apply_async((hunt_id, position), queue=QUEUE, countdown=_WAIT)
    elif (next_position := hunts.work(hunt_id, position)) is not None:
        hunt_piece.apply_async((hunt_id, next_position), queue=QUEUE)


def start(hunt: Hunt) -> None:
    """Hands a hunt to the workers."""

    def send() -> None:
        try:
            hunt_piece.apply_async((hunt.pk, hunt.position), queue=QUEUE, retry=False)
        except OperationalError:
            log.warning("The broker is away, so %s starts later.", hunt)

    transaction.on_commit(send)


@periodic_task("Take up hunts whose message or worker was lost", every=timedelta(minutes=1))
@shared_task(name="zonewatch.resume_hunts")
def resume_hunts() -> None:
    for hunt in hunts.stalled():
        start(hunt)
