"""The abuse desk. A case's other parts go with it, or before it if they are older."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import F, Q, QuerySet

from abuse.models import (
    Case,
    CaseEvent,
    CaseTrait,
    Disclosure,
    Evidence,
    EvidencePage,
    Fault,
    Notice,
    NoticeSettings,
    NoticeTemplate,
    PageTraits,
    Recipient,
    Registrar,
)
from retention.holdings import Attachment, Rows, Subject, exempt, register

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


class Cases(Rows):
    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any]]:
        for row in self.about(subject).filter(opened_at__gte=cutoff).order_by("pk").values():
            yield row | {
                "evidence": list(Evidence.objects.filter(case=row["id"], scanned_at__gte=cutoff).values()),
                "history": list(CaseEvent.objects.filter(case=row["id"]).order_by("pk").values()),
            }


class EarlierScans(Rows):
    """Evidence that is older than its case, such as the last scan in a case that a crawl opened."""

    def remove_slice(self, rows: QuerySet[Any]) -> int:
        cases = list(rows.values_list("pk", flat=True)[:_SLICE])
        CaseTrait.objects.filter(case__in=cases).delete()
        return Evidence.objects.filter(pk__in=cases).delete()[0]


_cases = Cases(Case, "web", "opened_at", name="abuse cases, with their evidence and history", position=55)
_cases.models = (Case, CaseEvent, CaseTrait, Evidence)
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
register(Pages(EvidencePage, "content", domain=_pages_about, name="pages and quotes in abuse cases"))
register(Rows(PageTraits, "web", name="page fingerprints and favicon hashes"))
register(Rows(Fault, "web", "seen_at", position=55))
register(Rows(Notice, "web"))
register(Rows(Disclosure, "web"))
exempt("What admins set for notices and hand-overs.", NoticeSettings, NoticeTemplate, Recipient, Registrar)
