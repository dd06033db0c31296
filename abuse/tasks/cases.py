from datetime import timedelta

from celery import shared_task

from abuse import mitigation
from core.periodic import periodic_task


@periodic_task("Close the cases of names that have left the zone", every=timedelta(minutes=1))
@shared_task(name="zonewatch.close_departed_cases")
def close_departed_cases() -> None:
    mitigation.close_departed()
