"""The reported URLs that scans are to fetch."""

from collections.abc import Collection

from django.db.models import QuerySet

from abuse.models import Report

_MAX_REPORTED_URLS = 5


def open_url_reports() -> QuerySet[Report]:
    return Report.objects.filter(verified_at=None).exclude(url="")


def open_report_urls(domain_ids: Collection[int]) -> dict[int, list[str]]:
    """Returns the latest few reported pages of each domain that nobody has verified yet."""
    found: dict[int, list[str]] = {}
    reports = open_url_reports().filter(domain__in=domain_ids).order_by("-pk")
    for domain_id, url in reports.values_list("domain_id", "url"):
        urls = found.setdefault(domain_id, [])
        if url not in urls and len(urls) < _MAX_REPORTED_URLS:
            urls.append(url)
    return found
