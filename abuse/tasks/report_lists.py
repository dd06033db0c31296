import logging
from datetime import timedelta

from celery import shared_task
from django.db import transaction
from kombu.exceptions import OperationalError

from abuse.models import ReportList
from abuse.suspicious.background import report_piece, stalled_lists
from core.periodic import periodic_task
from core.pieces import let_others_write

log = logging.getLogger(__name__)


@shared_task(name="zonewatch.report_list")
def report_list(list_id: int) -> None:
    while report_piece(list_id):
        let_others_write()


def start(stored: ReportList) -> None:
    """Hands a stored list to a worker."""

    def send() -> None:
        try:
            report_list.apply_async((stored.pk,), retry=False)
        except OperationalError:
            log.warning("The broker is away, so %s is reported later.", stored)

    transaction.on_commit(send)


@periodic_task("Take up reported lists whose message or worker was lost", every=timedelta(minutes=1))
@shared_task(name="zonewatch.resume_report_lists")
def resume_report_lists() -> None:
    for list_id in stalled_lists():
        report_list(list_id)
