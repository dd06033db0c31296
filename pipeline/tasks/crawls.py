"""A whole-site crawl is one task that queues itself again."""

from collections.abc import Iterable
from datetime import timedelta

from celery import shared_task

from core.periodic import periodic_task
from pipeline.crawls import crawl_lease
from schedules.crawls.blockers import QUEUE


@shared_task(name="zonewatch.crawl")
def crawl(crawl_id: int, token: str) -> None:
    from pipeline.crawls.rounds import run_round  # loads the web probe

    if message := run_round(crawl_id, token):
        send([message])


def send(messages: Iterable[crawl_lease.CrawlMessage]) -> None:
    for crawl_id, token, countdown in messages:
        crawl.apply_async((crawl_id, token), queue=QUEUE, countdown=countdown)


@periodic_task("Start and revive site crawls", every=timedelta(seconds=2), only_if=crawl_lease.any_running)
@shared_task(name="zonewatch.revive_crawls")
def revive_crawls() -> None:
    send(crawl_lease.revive())
