"""Judges and stores a fetched page, and queues its links."""

from collections.abc import Sequence
from typing import Any

from django.core.files.storage import default_storage
from django.utils import timezone

from abuse.cases import add_page_evidence
from abuse.hunting.page_reading import index_crawled
from abuse.page_index import FINGERPRINT
from classification.inputs import Page, Subject
from classification.profiles import label_owners
from classification.registry import classifiers
from classification.runner import Runner
from classification.saved_pages import labels_of
from classification.signals import AbusePolicy, page_signals
from pipeline.crawls.crawl_lease import CrawlLease
from pipeline.leases import LeaseNotHeld
from scans import warc
from scans.models import Capture, Domain
from scans.probes.contract import Failed
from scans.probes.text import clean
from scans.probes.web import refresh
from scans.probes.web.fetch import Fetched
from scans.probes.web.links import page_links
from scans.probes.web.walk import MAX_REDIRECTS
from schedules.crawls import todo
from schedules.crawls.todo import Link
from schedules.models import Crawl, CrawledPage

_NOT_ASKED_FOR = ("robots_denied", "robots_error", "forbidden", "opted_out", "no_route", "no_address")


def judge(domain: Domain, page: Page, policy: AbusePolicy) -> dict[str, Any]:
    owners, known = label_owners(), classifiers()
    wanted = [known[owners[label][0]] for label in (FINGERPRINT, *(signal.label for signal in page_signals()))]
    subject = Subject(domain.name, timezone.now(), domain.registered_at, domain.cancelled_at)
    return labels_of(Runner().run({Page: page, Subject: subject, AbusePolicy: policy}, wanted))


def _row(crawl: Crawl, link: Link, outcome: Fetched | Failed) -> CrawledPage:
    row = CrawledPage(crawl=crawl, url=link.url, depth=link.depth)
    if isinstance(outcome, Failed):
        row.end, row.detail = "failed", outcome.reason
        return row
    row.end, row.detail, row.location = outcome.end, clean(outcome.detail, 500), outcome.location
    row.status = outcome.reply.status if outcome.reply else None
    if row.location and not todo.is_on_site(row.location, crawl.domain.name):
        row.detail = "that leaves the site"
    elif row.location and link.hops >= MAX_REDIRECTS:
        row.end, row.detail = "redirect_loop", f"there are more than {MAX_REDIRECTS} redirects in a row"
    elif outcome.document and outcome.document.truncated:
        row.detail = "only its start was kept"
    return row


def _index(placed: Sequence[warc.IndexEntry]) -> int | None:
    """Gives the id of the one capture, if there is one."""
    warc.index(placed)
    for each in placed:
        return Capture.objects.get(domain=each.domain, collected_at=each.collected_at, file=each.file).pk
    return None


def keep(lease: CrawlLease, link: Link, outcome: Fetched | Failed, policy: AbusePolicy) -> None:
    """Stores a URL's outcome in one transaction, so that it is either done with or still to do.

    Raises LeaseNotHeld and Outage.
    """
    crawl, domain = lease.crawl, lease.crawl.domain
    row = _row(crawl, link, outcome)
    links = [Link(row.location, link.depth, link.hops + 1)] if row.location and row.end == "reply" else []
    labels: dict[str, Any] = {}
    placed = []
    if document := outcome.document if isinstance(outcome, Fetched) else None:
        page = Page(document)
        labels = judge(domain, page, policy)
        row.title = page.title or ""
        row.signals = " ".join(signal.name for signal in page_signals() if labels.get(signal.label))
        links = [Link(url, link.depth + 1) for url in (refresh.target_of(document), *page_links(document)) if url]
        placed = warc.write_file([warc.DomainDocument(domain.pk, domain.name, document)], crawl=crawl.pk)
    try:
        with lease.writing("fetched", "redirects", "flagged", "left_out", "journal", "crashes", "strikes"):
            row.capture_id = _index(placed)
            row.save()
            todo.complete(crawl, link)
            todo.add(crawl, links)
            if document:
                index_crawled(domain.pk, page, timezone.now())
            if document and row.signals:
                add_page_evidence(domain, document, labels)
                crawl.flagged += 1
            if row.location:
                crawl.redirects += 1
            elif row.end not in _NOT_ASKED_FOR:
                crawl.fetched += 1
            crawl.journal, crawl.crashes = None, 0
    except LeaseNotHeld:  # the domain may have been erased meanwhile
        for each in placed:
            default_storage.delete(each.file)
        raise
