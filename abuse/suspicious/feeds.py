"""Fetches abuse feeds, and reports what they list for the first time."""

import hashlib
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from abuse.models import Feed, FeedEntry, Report
from abuse.models.cases import Source
from abuse.suspicious.indicators import Indicator
from abuse.suspicious.lists import MAX_BYTES, read_indicators
from abuse.suspicious.reporting import (
    PIECE,
    UNREADABLE,
    MatchedIndicator,
    ReportingResult,
    match_indicators,
    save_reports,
)
from core.pieces import pieces
from scans.importers.fetching import fetch_due, opened
from scans.importers.rows import Unreadable

DOWNLOAD_SECONDS = 300
# Feeds copy from each other, so a verdict on a page stands this long against the same claim from another feed.
VERDICT_STANDS = timedelta(days=30)


def fetch_due_feeds(*, use_network: bool) -> None:
    fetch_due(Feed.objects.all(), fetch_feed, use_network=use_network)


def fetch_feed(feed: Feed) -> ReportingResult:
    outcome = ReportingResult()
    with opened(feed, max_bytes=MAX_BYTES, seconds=DOWNLOAD_SECONDS) as file:
        indicators = read_indicators(file, outcome.bad_row, on_left_out=outcome.left_out)
        indicators = (each._replace(threat=each.threat or feed.abuse) for each in indicators)
        found = list(match_indicators(indicators, outcome, by_hand=False))
    if not found and set(outcome.dropped) == {UNREADABLE}:
        raise Unreadable("None of its entries is a URL or a host name.")
    for chunk in pieces(found, PIECE):
        with transaction.atomic():
            Feed.objects.select_for_update().get(pk=feed.pk)
            _report_unseen(feed, chunk, outcome)
    summary = outcome.summary if found or outcome.dropped else "It is empty."
    Feed.objects.filter(pk=feed.pk).update(summary=summary)
    return outcome


def _digest(indicator: Indicator) -> str:
    return hashlib.blake2b((indicator.url or indicator.host).encode(), digest_size=16).hexdigest()


def _report_unseen(feed: Feed, found: list[MatchedIndicator], outcome: ReportingResult) -> None:
    """Reports the entries that this feed has not listed before, and remembers them."""
    now = timezone.now()
    unseen = {_digest(match.indicator): match for match in found}
    seen = FeedEntry.objects.filter(feed=feed, digest__in=unseen)
    seen.filter(seen_at__lt=now - timedelta(days=1)).update(seen_at=now)
    for digest in seen.values_list("digest", flat=True):
        del unseen[digest]
        outcome.drop("seen before")

    names = {match.name for match in unseen.values()}
    recently_verified = Report.objects.filter(domain__name__in=names, verified_at__gte=now - VERDICT_STANDS)
    recently_verified = recently_verified.filter(source=feed.name[:200])  # another source's word is news
    verified = set()
    domain_ids = {}
    for name, url, domain_id in recently_verified.values_list("domain__name", "url", "domain_id"):
        verified.add((name, url))
        domain_ids[name] = domain_id

    to_report = []
    for match in unseen.values():
        if (match.name, match.url) in verified:
            outcome.drop("already verified")
        else:
            to_report.append(match)
    reports = save_reports(to_report, feed.name, channel=Source.FEED)
    outcome.reports += reports
    domain_ids |= {report.domain.name: report.domain_id for report in reports}
    FeedEntry.objects.bulk_create(
        FeedEntry(feed=feed, digest=digest, domain_id=domain_ids[match.name], seen_at=now)
        for digest, match in unseen.items()
    )
