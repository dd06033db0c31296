import logging
from datetime import timedelta

from celery import shared_task
from django.db import transaction
from kombu.exceptions import OperationalError

from core.periodic import periodic_task
from scans.importers import uploads
from scans.models import Import

log = logging.getLogger(__name__)


@shared_task(name="zonewatch.run_upload")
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


@periodic_task("Take up imports whose message or worker was lost", every=timedelta(minutes=1))
@shared_task(name="zonewatch.resume_imports")
def resume_imports() -> None:
    for import_id in uploads.tidy():
        uploads.run_stored(import_id)
