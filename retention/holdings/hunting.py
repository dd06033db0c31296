"""Hunting. Indicators and matches quote pages, and so may what an analyst searched for."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from abuse.hunting import hunts, index, watching
from abuse.models import Hunt, HuntMatch, IndexedPage, PageIndicator, RuleMatch, StandingRule
from core.models import AuditEntry
from retention.holder_mentions import delete_hunts
from retention.holding import SLICE
from retention.holdings import Attachment, Rows, Subject, exempt, housekeeping, register
from retention.mentions import mentions


def _pages_about(model: type[HuntMatch | RuleMatch]) -> Callable[[Subject], Q]:
    """Selects a domain's rows, and those of its pages that were read for domains that lead to it."""

    def about(subject: Subject) -> Q:
        elsewhere = model.objects.filter(url__contains=subject.domain.name).values_list("url", flat=True)
        return Q(domain__in=subject.ids) | Q(url__in={url for url in elsewhere.iterator() if subject.owns_url(url)})

    return about


def _indexed_pages_about(subject: Subject) -> Q:
    elsewhere = IndexedPage.objects.filter(subject.maybe_elsewhere).values_list("pk", "url")
    return Q(domain__in=subject.ids) | Q(pk__in=[pk for pk, url in elsewhere if subject.owns_url(url)])


def _hunts_naming(subject: Subject) -> Q:
    return Q(pk__in=[pk for pk, text in Hunt.objects.values_list("pk", "conditions") if mentions(subject, text)])


class IndexedPages(Rows):
    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any]]:
        for page in self.about(subject).filter(collected_at__gte=cutoff).order_by("collected_at"):
            indicators = list(page.indicators.values("kind", "value"))
            yield {"url": page.url, "collected_at": page.collected_at, "indicators": indicators}


class Hunts(Rows):
    def remove_slice(self, rows: QuerySet[Any]) -> int:
        return delete_hunts(list(rows.values_list("pk", flat=True)[:SLICE]))

    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # a search is about other domains too


_pages = IndexedPages(IndexedPage, "content", domain=_indexed_pages_about, name="indicators of pages")
_pages.models = (IndexedPage, PageIndicator)
register(_pages)
# After the stored pages, since a running hunt saves a match only while its page is there.
register(Rows(HuntMatch, "content", domain=_pages_about(HuntMatch), name="matches of hunts", position=55))
register(Hunts(Hunt, "content", "created_at", domain=_hunts_naming, position=56))
register(Rows(RuleMatch, "content", domain=_pages_about(RuleMatch), name="matches of standing rules"))
_terms = Rows(
    AuditEntry,
    "content",
    "at",
    domain=None,
    blank={"detail": ""},
    where=Q(action__in=(hunts.STARTED, index.LOOKED_UP)),
    name="search terms in the audit trail",
)
_terms.models = ()  # who searched, and when, is kept with the rest of the trail
register(_terms)
exempt("What analysts told zonewatch to look for. Erasure takes a holder's data out.", StandingRule)
housekeeping("watched domains that no standing rule matches")(watching.release)
