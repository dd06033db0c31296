from contextlib import suppress
from datetime import timedelta

from celery import shared_task

from core.locks import Busy, exclusively
from core.periodic import periodic_task
from reports.counts.freshness import count_is_due
from reports.counts.snapshots import take_snapshot
from reports.map import hubs


@periodic_task("Count the zone for the dashboards", every=timedelta(minutes=5), after_scans=True)
@shared_task(name="zonewatch.count_zone")
def count_zone(even_if_fresh: bool = False) -> None:
    with suppress(Busy), exclusively("count", wait=False):
        if even_if_fresh or count_is_due():
            take_snapshot()


@periodic_task("Rank the servers that the zone depends on", every=timedelta(minutes=5), after_scans=True)
@shared_task(name="zonewatch.rank_servers")
def rank_servers() -> None:
    with suppress(Busy), exclusively("ranking", wait=False):
        if hubs.ranking_is_due():
            hubs.close_gone_domains()
            hubs.rank_hubs()
