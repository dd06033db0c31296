"""Fetches abuse feeds, and reports what they list for the first time."""

import hashlib
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from abuse.models import Feed, FeedEntry, Report
from abuse.suspicious.indicators import Indicator
from abuse.suspicious.lists import MAX_BYTES, read_indicators
from abuse.suspicious.matching import Match
from abuse.suspicious.reporting import UNREADABLE, Outcome, matched, save_reports
from core.bulk import chunks
from scans.importers.fetching import fetch_due, opened
from scans.importers.rows import Unreadable

DOWNLOAD_SECONDS = 300
# Feeds copy from each other, so a verdict on a page stands this long against the same claim from another feed.
VERDICT_STANDS = timedelta(days=30)


def fetch_due_feeds(*, use_network: bool) -> None:
    fetch_due(Feed.objects.all(), fetch_feed, use_network=use_network)


def fetch_feed(feed: Feed) -> Outcome:
    outcome = Outcome()
    with opened(feed, max_bytes=MAX_BYTES, seconds=DOWNLOAD_SECONDS) as file:
        found = list(matched(read_indicators(file, outcome.bad_row), outcome, by_hand=False))
    if not found and set(outcome.dropped) == {UNREADABLE}:
        raise Unreadable("None of its entries is a URL or a host name.")
    for chunk in chunks(found, 2000):
        with transaction.atomic():
            Feed.objects.select_for_update().get(pk=feed.pk)
            _report_unseen(feed, chunk, outcome)
    Feed.objects.filter(pk=feed.pk).update(summary=outcome.summary if found or outcome.dropped else "It is empty.")
    return outcome


def _digest(indicator: Indicator) -> str:
    return hashlib.blake2b((indicator.url or indicator.host).encode(), digest_size=16).hexdigest()


def _report_unseen(feed: Feed, found: list[tuple[Match, Indicator]], outcome: Outcome) -> None:
    now = timezone.now()
    by_digest = {_digest(indicator): (match, indicator) for match, indicator in found}
    seen = FeedEntry.objects.filter(feed=feed, digest__in=by_digest)
    seen.filter(seen_at__lt=now - timedelta(days=1)).update(seen_at=now)
    for digest in seen.values_list("digest", flat=True):
        del by_digest[digest]
        outcome.drop("seen before")
    verdicts = Report.objects.filter(
        domain__name__in={match.name for match, _ in by_digest.values()}, verified_at__gte=now - VERDICT_STANDS
    )
    verified = {(name, url): pk for name, url, pk in verdicts.values_list("domain__name", "url", "domain_id")}
    fresh = []
    for match, indicator in by_digest.values():
        if (match.name, indicator.url) in verified:
            outcome.drop("already verified")
        else:
            fresh.append((match, indicator))
    reports = save_reports(fresh, feed.name)
    outcome.reports += reports
    ids = verified | {(report.domain.name, report.url): report.domain_id for report in reports}
    FeedEntry.objects.bulk_create(
        FeedEntry(feed=feed, digest=digest, domain_id=ids[match.name, indicator.url], seen_at=now)
        for digest, (match, indicator) in by_digest.items()
    )
