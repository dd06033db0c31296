"""The abuse desk. A case's other parts are no older than the case, and go with it."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db.models import Q

from classification.models import (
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


def _pages_about(subject: Subject) -> Q:
    """Also its pages that are kept in the cases of domains that lead to it."""
    elsewhere = EvidencePage.objects.filter(url__contains=subject.domain.name).values_list("pk", "url")
    return Q(case__domain=subject.domain) | Q(pk__in=[pk for pk, url in elsewhere if subject.owns_url(url)])


class Pages(Rows):
    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any] | Attachment]:
        for row in self.about(subject).filter(collected_at__gte=cutoff).values().iterator(20):
            body, name = bytes(row.pop("body")), f"evidence/{row['id']}"
            yield row | {"file": name}
            yield Attachment(name, body)


class Cases(Rows):
    def download(self, subject: Subject, cutoff: datetime) -> Iterator[dict[str, Any]]:
        for row in self.about(subject).filter(opened_at__gte=cutoff).order_by("pk").values():
            yield row | {
                "evidence": list(Evidence.objects.filter(case=row["id"]).values()),
                "history": list(CaseEvent.objects.filter(case=row["id"]).order_by("pk").values()),
            }


_cases = Cases(Case, "web", "opened_at", name="abuse cases, with their evidence and history", position=55)
_cases.models = (Case, CaseEvent, CaseTrait, Evidence)
register(_cases)
register(Pages(EvidencePage, "content", domain=_pages_about, name="pages and quotes in abuse cases"))
register(Rows(PageTraits, "web", name="page fingerprints and favicon hashes"))
register(Rows(Fault, "web", "seen_at", position=55))
register(Rows(Notice, "web"))
register(Rows(Disclosure, "web"))
exempt("What admins set for notices and hand-overs.", NoticeSettings, NoticeTemplate, Recipient, Registrar)
