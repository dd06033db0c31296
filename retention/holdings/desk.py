"""The abuse desk. A case's other parts go with it, or before it if they are older."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import F, Q, QuerySet

from abuse.case_urls import without_expired_paths
from abuse.models import (
    Case,
    CaseEvent,
    CaseSignal,
    CaseTrait,
    CaseUrl,
    Disclosure,
    Evidence,
    EvidencePage,
    Fault,
    FormerHolderDetail,
    MergedCase,
    Notice,
    NoticeSettings,
    NoticeTemplate,
    PageTraits,
    PastCase,
    Recipient,
    Registrar,
)
from abuse.monthly.entries import delete_cases
from retention.holdings import Attachment, Due, Rows, Subject, exempt, register

_SLICE = 500


def _pages_about(subject: Subject) -> Q:
    """Selects the pages of its cases, and its pages that are kept in the cases of domains that lead to it."""
    elsewhere = EvidencePage.objects.filter(url__contains=subject.domain.name).values_list("pk", "url")
    return Q(case__domain__in=subject.ids) | Q(pk__in=[pk for pk, url in elsewhere if subject.owns_url(url)])


class Pages(Rows):
    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any] | Attachment]:
        for row in self.about(subject).filter(collected_at__gte=cutoff).values().iterator(20):
            body = bytes(row.pop("body"))
            name = f"evidence/{row['id']}"
            yield row | {"file": name}
            yield Attachment(name, body)


def _crawled_urls_on(subject: Subject) -> Q:
    elsewhere = CaseUrl.objects.filter(site__contains=subject.domain.name).values_list("pk", "site")
    return Q(pk__in=[pk for pk, site in elsewhere if subject.owns_url(site)])


class CrawledUrls(Rows):
    """The path of a crawled page. The row stays with its verdict, and names only the site from then on."""

    def remove_slice(self, rows: QuerySet[Any]) -> int:
        chosen = rows.filter(pk__in=rows.values("pk")[:_SLICE])
        return chosen.update(url=F("site"), quoted_at=None)

    def download(self, subject: Subject, cutoff: datetime) -> list[Attachment]:
        return []  # they are handed out with their cases


def _url_row(url: CaseUrl) -> dict[str, Any]:
    return {field.attname: getattr(url, field.attname) for field in CaseUrl._meta.concrete_fields}


class Cases(Rows):
    """Each leaves its entry in the monthly report."""

    def remove_slice(self, rows: QuerySet[Any], erased: bool = True) -> int:
        return delete_cases(rows.order_by("pk")[:_SLICE], erased=erased)

    def purge(self, due: Due) -> int:
        return self.remove_slice(self.expired(due), erased=False)

    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any]]:
        for row in self.about(subject).filter(opened_at__gte=cutoff).order_by("pk").values():
            yield row | {
                "evidence": list(Evidence.objects.filter(case=row["id"], scanned_at__gte=cutoff).values()),
                "signals": list(CaseSignal.objects.filter(case=row["id"]).order_by("pk").values()),
                "urls": [_url_row(url) for url in without_expired_paths(CaseUrl.objects.filter(case=row["id"]))],
                "merged": list(MergedCase.objects.filter(case=row["id"]).values()),
                "history": list(CaseEvent.objects.filter(case=row["id"]).order_by("pk").values()),
            }


class EarlierScans(Rows):
    """Evidence that is older than its case, such as the last scan in a case that a crawl opened."""

    def remove_slice(self, rows: QuerySet[Any]) -> int:
        cases = list(rows.values_list("pk", flat=True)[:_SLICE])
        CaseTrait.objects.filter(case__in=cases).delete()
        return Evidence.objects.filter(pk__in=cases).delete()[0]


_cases = Cases(Case, "web", "opened_at", name="abuse cases, with their evidence and history", position=55)
_cases.models = (Case, CaseEvent, CaseSignal, CaseTrait, CaseUrl, Evidence, FormerHolderDetail, MergedCase)
register(_cases)
register(
    EarlierScans(
        Evidence,
        "web",
        "scanned_at",
        domain=None,
        where=Q(scanned_at__lt=F("case__opened_at")),
        name="earlier scans in abuse cases",
        position=56,
    )
)
register(
    CrawledUrls(
        CaseUrl,
        "content",
        "quoted_at",
        domain=_crawled_urls_on,
        where=Q(quoted_at__isnull=False),
        name="crawled URLs in abuse cases",
    )
)
register(Pages(EvidencePage, "content", domain=_pages_about, name="pages and quotes in abuse cases"))
register(Rows(PageTraits, "web", name="page fingerprints and favicon hashes"))
register(Rows(Fault, "web", "seen_at", position=55))
register(Rows(Notice, "web"))
register(Rows(Disclosure, "web"))
exempt("The monthly report's figures of deleted cases. They name no domain, case or day.", PastCase)
exempt("What admins set for notices and hand-overs.", NoticeSettings, NoticeTemplate, Recipient, Registrar)
