"""Which URLs of cases the scans are to fetch, and when."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from abuse.lifecycle import of_present_holder
from abuse.mitigation import SAME_INCIDENT
from abuse.models import CaseUrl
from abuse.models.case_items import UrlState
from abuse.models.cases import LIVE, Verdict
from scans.limits import cutoffs

MAX_URLS_A_SCAN = 5  # the others get the next scan
# By the time since the verdict, or since the page went: the time between checks.
_INTERVALS = ((timedelta(days=3), timedelta(hours=1)), (timedelta(days=14), timedelta(hours=6)))
_LATER = timedelta(days=1)
_LOST_CHECK = timedelta(hours=1)  # a check whose scan brought nothing is due again after this


def next_check(url: CaseUrl) -> datetime | None:
    """Says when a URL that has just been checked is due again. Only a confirmed one is."""
    if url.verdict != Verdict.CONFIRMED or not url.decided_at:
        return None
    now = timezone.now()
    if url.state == UrlState.GONE and url.gone_at and now - url.gone_at > SAME_INCIDENT:
        return None
    age = now - max(filter(None, [url.decided_at, url.gone_at, url.case.confirmed_at]))
    return now + next((interval for until, interval in _INTERVALS if age < until), _LATER)


def _is_due(moment: datetime) -> Q:
    return Q(check_at__lte=moment) | Q(check_at__gt=timezone.now() + 2 * _LATER)  # or set while the clock was ahead


def _fetchable() -> QuerySet[CaseUrl]:
    has_path = ~Q(source=CaseUrl.Source.CRAWL) | Q(quoted_at__gte=cutoffs()["content"])
    return CaseUrl.objects.filter(of_present_holder(), has_path)


def checked_urls() -> QuerySet[CaseUrl]:
    return CaseUrl.objects.filter(of_present_holder(), check_at__isnull=False)


def due_checks(moment: datetime) -> QuerySet[CaseUrl]:
    """Selects the URLs that are due. Those of a name that is out of the zone wait for its return."""
    return _fetchable().filter(_is_due(moment), case__domain__active=True)


def any_check_is_due(moment: datetime) -> bool:
    """Says whether `due_checks` has any. Most often a much simpler query settles that."""
    return CaseUrl.objects.filter(_is_due(moment), case__domain__active=True).exists() and due_checks(moment).exists()


def watched_urls() -> QuerySet[CaseUrl]:
    """Selects the URLs that go along with a scan: reported ones without a verdict, and those that are checked."""
    is_waiting = Q(verdict="", source=CaseUrl.Source.REPORT, case__state__in=LIVE)
    return _fetchable().filter(is_waiting | Q(check_at__isnull=False)).exclude(source=CaseUrl.Source.SCAN)


def claim_urls(domain_ids: Collection[int]) -> dict[int, list[str]]:
    """Returns the few URLs of each domain that its next scan is to fetch, and counts their checks as under way."""
    now = timezone.now()
    rows = watched_urls().filter(case__domain__in=domain_ids).annotate(is_due=_is_due(now))
    rows = rows.order_by(F("is_due").desc(nulls_last=True), F("checked_at").asc(nulls_first=True), "-pk")
    found: dict[int, list[str]] = {}
    claimed = []
    for pk, domain_id, url, is_due in rows.values_list("pk", "case__domain", "url", "is_due"):
        urls = found.setdefault(domain_id, [])
        if len(urls) < MAX_URLS_A_SCAN:
            urls.append(url)
            claimed += [pk] if is_due else []
    main_pages = Q(source=CaseUrl.Source.SCAN, case__domain__in=domain_ids)  # each web scan fetches those
    CaseUrl.objects.filter(Q(pk__in=claimed) | main_pages, _is_due(now)).update(check_at=now + _LOST_CHECK)
    return found
