"""Reads a case's URLs for those who show or send them."""

from collections.abc import Iterable
from datetime import datetime
from urllib.parse import urlsplit

from django.utils import timezone

from abuse.models import Case, CaseUrl
from abuse.models.case_items import UrlState
from abuse.models.cases import Verdict
from scans.limits import cutoffs
from scans.probes.text import clean
from scans.probes.web.urls import BadUrl, normalise


def as_fetched(url: str) -> str:
    """Spells a URL as a scan's facts do."""
    try:
        return normalise(url)
    except BadUrl:
        return clean(url, 2000)


def site_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/"


def without_expired_paths(urls: Iterable[CaseUrl]) -> list[CaseUrl]:
    """Cuts down the crawled URLs that have expired and wait for the purge, without saving them."""
    found = list(urls)
    quoted = [(each, each.quoted_at) for each in found if each.quoted_at]
    if quoted:
        cutoff = cutoffs()["content"]
        for each, at in quoted:
            if at < cutoff:
                each.url = each.site
                each.quoted_at = None
    return found


def worst_first(urls: Iterable[CaseUrl]) -> list[CaseUrl]:
    """Sorts URLs: the dismissed last, then by score, with live and reported pages before the others."""

    def order(url: CaseUrl) -> tuple[bool, float, bool, bool, int]:
        is_dismissed = url.verdict == Verdict.DISMISSED
        return is_dismissed, -(url.score or 0), url.state == UrlState.GONE, url.is_main_page, url.pk

    return sorted(urls, key=order)


def urls_of(case: Case) -> list[CaseUrl]:
    return worst_first(without_expired_paths(case.urls.all()))


def urls_up(case: Case) -> list[CaseUrl]:
    """Returns the confirmed URLs that are not known to be gone, the worst first. A case about a name may have none."""
    return [each for each in urls_of(case) if each.verdict == Verdict.CONFIRMED and each.state != UrlState.GONE]


def gone_at(case: Case) -> datetime | None:
    """Returns when the last of its confirmed pages went, if all are gone."""
    # A name that never had a site, such as a botnet's, is not mitigated by having none.
    urls = case.urls.filter(verdict=Verdict.CONFIRMED)
    urls = urls.exclude(source=CaseUrl.Source.SCAN, state=UrlState.GONE, seen_up_at=None)
    if urls and all(url.state == UrlState.GONE for url in urls):
        return max(url.gone_at or timezone.now() for url in urls)
    return None


def quoted_at(urls: Iterable[CaseUrl]) -> datetime | None:
    """Returns when the oldest of these URLs that are content was collected. A message loses their paths from then."""
    return min((each.quoted_at for each in urls if each.quoted_at), default=None)


def is_about_main_page(case: Case) -> bool:
    """Tells a case about a whole site from one about a page that lies beside it."""
    urls = urls_of(case)
    return not urls or not (urls[0].has_path or urls[0].has_lost_path)
