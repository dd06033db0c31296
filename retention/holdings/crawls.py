"""Whole-site crawls. Their URLs and titles come out of pages, so they are content."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from retention.holdings import Rows, Subject, register
from scans.probes.names import parent_of
from schedules.crawls import steering
from schedules.models import Crawl, CrawledPage

_CRAWLS_PER_SLICE = 10
_DOWNLOADED = ("id", "url", "state", "ending", "created_at", "finished_at", "fetched", "flagged")


def _crawls_about(subject: Subject) -> Q:
    named = Crawl.objects.filter(url__contains=subject.domain.name).values_list("pk", "url")
    return Q(domain__in=subject.ids) | Q(pk__in=[pk for pk, url in named if subject.owns_url(url)])


def _pages_about(subject: Subject) -> Q:
    """Selects the pages of its crawls, and those of other crawls that lie on it or redirect to it."""
    name = subject.domain.name
    named = CrawledPage.objects.filter(Q(url__contains=name) | Q(location__contains=name))
    elsewhere = named.exclude(crawl__domain__in=subject.ids).values_list("pk", "url", "location")
    strays = [pk for pk, *urls in elsewhere.iterator() if any(map(subject.owns_url, urls))]
    return Q(crawl__in=Crawl.objects.filter(domain__in=subject.ids)) | Q(pk__in=strays)


class Crawls(Rows):
    """Removes each crawl whole, with its queue and pages: one that had forgotten a URL would fetch it again."""

    def remove_slice(self, rows: QuerySet[Any]) -> int:
        crawls = list(rows.only("pk")[:_CRAWLS_PER_SLICE])
        for crawl in crawls:
            steering.remove(crawl)
        return len(crawls)

    def erase(self, subject: Subject) -> Iterator[int]:
        yield from super().erase(subject)
        above = [parent_of(subject.domain.name)]
        while above[-1]:
            above.append(parent_of(above[-1]))
        wider = Crawl.objects.filter(domain__name__in=above)  # would come upon the erased name again
        for crawl in wider.filter(finished_at=None):
            steering.cancel(crawl, "zonewatch, for an erasure")
        wider.update(token="", busy=False, journal=None)

    def download(self, subject: Subject, cutoff: datetime) -> Iterable[Mapping[str, Any]]:
        return self.about(subject).filter(created_at__gte=cutoff).order_by("pk").values(*_DOWNLOADED)


# First of all: a task stores pages only for a crawl that still exists, so nothing comes back during an erasure.
register(Crawls(Crawl, "content", "created_at", domain=_crawls_about, position=0))
register(Rows(CrawledPage, "content", domain=_pages_about, position=1))
