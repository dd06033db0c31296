from datetime import timedelta

from celery import shared_task

from core.periodic import periodic_task
from scans.importers import sources
from scans.traffic import sources as traffic_sources
from schedules.operations.controls import may_send


@periodic_task("Import from the sources that are due", every=timedelta(minutes=1))
@shared_task(name="zonewatch.import_sources")
def import_sources() -> None:
    sources.import_due_sources(use_network=may_send())


@periodic_task("Import the query counts that are due", every=timedelta(minutes=1))
@shared_task(name="zonewatch.import_query_counts")
def import_query_counts() -> None:
    traffic_sources.import_due_sources(use_network=may_send())
