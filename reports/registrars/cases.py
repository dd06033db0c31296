"""A registrar's confirmed cases, with nothing of how they came about."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlsplit

from django.db.models import QuerySet

from abuse.case_urls import without_expired_paths
from abuse.defang import defang
from abuse.models import Case, CaseUrl
from abuse.models.case_items import UrlState
from abuse.models.cases import Abuse, Outcome, Verdict


@dataclass(frozen=True, slots=True)
class ConfirmedUrl:
    url: str
    state: str
    checked_at: datetime | None

    @property
    def defanged(self) -> str:
        return defang(self.url, 2000)

    @property
    def state_in_words(self) -> str:
        return str(UrlState(self.state).label)


@dataclass(frozen=True, slots=True)
class ConfirmedCase:
    id: int
    domain: str
    abuse: str
    state: str  # confirmed or closed
    outcome: str
    confirmed_at: datetime | None
    closed_at: datetime | None
    urls: list[ConfirmedUrl]

    @property
    def abuse_in_words(self) -> str:
        return str(Abuse(self.abuse or Abuse.OTHER).label)

    @property
    def outcome_in_words(self) -> str:
        return str(Outcome(self.outcome).label) if self.outcome else ""


def confirmed_cases(registrar: str) -> QuerySet[Case]:
    """Selects by the domain's registrar of today. What a former holder did is not shown to the next one's."""
    cases = Case.objects.unexpired().filter(verdict=Verdict.CONFIRMED, former_holder=False)
    return cases.filter(domain__registrar=registrar).select_related("domain")


def _url_on(name: str, url: CaseUrl) -> str | None:
    """Gives the URL if it lies on this domain. A main page may have led to a name of another registrar."""
    host = (urlsplit(url.site).hostname or "").rstrip(".")
    if host == name or host.endswith(f".{name}"):
        return url.url
    return f"http://{name}/" if url.is_main_page else None


def describe(cases: Iterable[Case]) -> list[ConfirmedCase]:
    found = {
        case.pk: ConfirmedCase(
            id=case.pk,
            domain=case.domain.name,
            abuse=case.abuse,
            state="confirmed" if case.is_live else "closed",
            outcome=case.outcome,
            confirmed_at=case.decided_at,
            closed_at=case.closed_at,
            urls=[],
        )
        for case in cases
    }
    confirmed = CaseUrl.objects.filter(case__in=list(found), verdict=Verdict.CONFIRMED).order_by("pk")
    for url in without_expired_paths(confirmed):
        case = found[url.case_id]
        if shown := _url_on(case.domain, url):
            case.urls.append(ConfirmedUrl(shown, url.state, url.checked_at))
    return list(found.values())
