import logging
from datetime import timedelta

from celery import shared_task
from django.db import transaction
from kombu.exceptions import OperationalError

from scans.chores import chore
from scans.importers import sources, uploads
from scans.models import Import

log = logging.getLogger(__name__)


@shared_task
def run_upload(import_id: int) -> None:
    uploads.run_stored(import_id)


def start(record: Import) -> None:
    """Hands a waiting import to a worker."""

    def send() -> None:
        try:
            run_upload.apply_async((record.pk,), retry=False)
        except OperationalError:
            log.warning("The broker is away, so import %s starts later.", record.pk)

    transaction.on_commit(send)


@chore("Take up imports whose message or worker was lost", every=timedelta(minutes=1))
@shared_task
def resume_imports() -> None:
    for import_id in uploads.tidy():
        uploads.run_stored(import_id)


@chore("Import from the sources that are due", every=timedelta(minutes=1))
@shared_task
def import_sources() -> None:
    from schedules.controls import may_send

    sources.import_due_sources(use_network=may_send())
