"""The URLs of our own crawls. They were read from pages, so they are content."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from frontier.models import FrontierNode, FrontierState, Queue, QueuedUrl
from frontier.queues.deleting import erase_site, purge_own
from retention.holdings import Due, Holding, Subject, exempt, register


class OwnUrls(Holding):
    """The URLs in our own queues. Those of outside clients are theirs to purge: zonewatch did not collect them."""

    name = "URLs of our own crawls"
    data_class = "content"
    models = (Queue, QueuedUrl)
    position = 10

    def oldest(self) -> datetime | None:
        times = QueuedUrl.objects.filter(queue__own=True).order_by("created_at").values_list("created_at", flat=True)
        return next((datetime.fromtimestamp(seconds, UTC) for seconds in times[:1]), None)

    def count(self, due: Due) -> int:
        return purge_own(due.before, dry_run=True)

    def purge(self, due: Due) -> int:
        return purge_own(due.before)  # it commits slice by slice

    def erase(self, subject: Subject) -> Iterator[int]:
        return map(erase_site, sorted(subject.names))

    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any]]:
        urls = QueuedUrl.objects.filter(
            queue__own=True, url__icontains=subject.domain.name, created_at__gte=cutoff.timestamp()
        )
        for url, created_at in urls.values_list("url", "created_at").iterator():
            if subject.owns_url(url):
                yield {"url": url, "found_at": datetime.fromtimestamp(created_at, UTC)}


register(OwnUrls())
exempt("The URL Frontier's settings and running nodes.", FrontierNode, FrontierState)
