from datetime import timedelta

from celery import shared_task

from abuse.risk import scoring
from core.periodic import periodic_task


@periodic_task("Score the registrations that wait for it", every=timedelta(minutes=1))
@shared_task(name="zonewatch.score_registrations")
def score_registrations() -> None:
    scoring.score_pending()
