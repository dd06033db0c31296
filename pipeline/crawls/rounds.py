"""Runs one round of a crawl: fetches what the gate allows now, one URL at a time, and says when to go on."""

import math
import time
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from classification.policy import current_policy
from classification.signals import AbusePolicy
from frontier.models import SiteTurn
from pipeline.crawls import pages
from pipeline.crawls.crawl_lease import CrawlLease, CrawlMessage
from pipeline.leases import MAX_CRASHES, LeaseNotHeld
from scans import probe_setup
from scans.probes.connector import Outage
from scans.probes.contract import Failed, ProbeContext, Waiting
from scans.probes.web import journal
from scans.probes.web.cache import ResponseCache
from scans.probes.web.fetch import Errand, Fetched, fetch_urls
from scans.probes.web.transfer import retry_after
from scans.probes.web.urls import split
from scans.probes.web.walk import MAX_REDIRECTS
from schedules.crawls import todo
from schedules.crawls.todo import Link
from schedules.models import Crawl
from schedules.operations import controls, hosts

ROUND_SECONDS = 5  # then other work gets the slot
MAX_TRIES = 3  # of one URL
MAX_STRIKES = 8
_THROTTLING = (429, 503)
_ROBOTS_LIFE = timedelta(days=1)
_OUTAGE_REST = timedelta(seconds=30)
_MAX_BACK_OFF = 3600  # seconds, unless the site asks for more
_USUAL_LATENESS = 2  # seconds; a task that is later than this was held up, which is not the crawl's time


class Throttled(NamedTuple):
    url: str
    retry_after: float = 0


def run_round(crawl_id: int, token: str) -> CrawlMessage | None:
    """Runs a round, and gives the message that starts the next, if one is to be sent now."""
    try:
        lease = CrawlLease(crawl_id, token)
    except LeaseNotHeld:
        return None
    try:
        return _round(lease)
    except LeaseNotHeld:
        pass
    except Outage as outage:
        hosts.report_outage(outage, lease.crawl.domain.name, bool(lease.crawl.origin))
        wake_at = timezone.now() + _OUTAGE_REST
        lease.let_go(parked_on=settings.ZONEWATCH_HOST_NAME, trouble=str(outage), wake_at=wake_at)
    except Exception:
        lease.let_go(crashes=F("crashes") + 1)
        raise
    return None


def _round(lease: CrawlLease) -> CrawlMessage | None:
    crawl, started = lease.crawl, time.monotonic()
    lateness = (timezone.now() - crawl.wake_at).total_seconds()
    if lateness < 0:
        return lease.pass_on()
    context, policy = _context(lease), current_policy()
    seconds_before = crawl.seconds + (lateness if lateness < _USUAL_LATENESS else 0)
    wait = 0.0
    while True:
        elapsed = time.monotonic() - started
        crawl.seconds = seconds_before + elapsed
        ending = _ending(crawl, context, wait)
        go_on = lease.checkpoint()
        if ending or wait or not go_on or elapsed > ROUND_SECONDS:
            break
        wait = _fetch_next(lease, context, policy)
    with lease.writing("seconds", "wake_at", "parked_on", "trouble"):
        wait = 0 if ending else wait
        crawl.seconds += wait
        crawl.wake_at = timezone.now() + timedelta(seconds=wait)
        crawl.parked_on = crawl.trouble = ""
        if ending:
            lease.finish(ending)
    if go_on and not ending:
        return lease.pass_on()
    lease.let_go()
    return None


def _fetch_next(lease: CrawlLease, context: ProbeContext, policy: AbusePolicy) -> float:
    """Fetches the next URL if the gate allows it. Gives the seconds to wait before going on."""
    crawl = lease.crawl
    if not (link := todo.take(crawl)):
        return 1  # a task that died has the next URL for another moment
    outcome = _fetch(crawl, context, link)
    if isinstance(outcome, Waiting):
        with lease.writing("journal"):
            crawl.journal = outcome.state
            todo.put_back(crawl, link)
        return max(outcome.seconds, 0.01)
    if throttled := _throttled(crawl, link, outcome):
        crawl.strikes += 1
        wait = _back_off(crawl, context, throttled)
        if link.tries + 1 < MAX_TRIES:
            _try_later(lease, link, throttled)
        else:
            pages.keep(lease, link, outcome, policy)
        return wait
    if isinstance(outcome, Fetched) and outcome.reply:
        crawl.strikes = 0
    pages.keep(lease, link, outcome, policy)
    return 0


def _context(lease: CrawlLease) -> ProbeContext:
    since = max(lease.crawl.robots_since, timezone.now() - _ROBOTS_LIFE)
    context = probe_setup.probe_context(
        "web", controls.user_agent(), shared_since=since, delay=lease.crawl.delay, checkpoint=lease.checkpoint
    )
    return replace(context, time_budget=math.inf)  # the crawl's own time limit says how long it waits


def _ending(crawl: Crawl, context: ProbeContext, wait: float) -> str:
    """Says why the crawl is over, or gives "" if it is not."""
    if context.connector.opt_outs.covers("content", split(crawl.url).host, ""):
        return Crawl.Ending.OPTED_OUT
    if not todo.waiting(crawl):
        return crawl.left_out or Crawl.Ending.COMPLETE
    if crawl.fetched >= crawl.max_pages:
        return Crawl.Ending.PAGES
    if crawl.redirects > 2 * crawl.max_pages + MAX_REDIRECTS:
        return Crawl.Ending.REDIRECTS
    if crawl.strikes >= MAX_STRIKES:
        return Crawl.Ending.THROTTLED
    return Crawl.Ending.TIME if crawl.seconds + wait >= crawl.max_seconds else ""


def _fetch(crawl: Crawl, context: ProbeContext, link: Link) -> Fetched | Waiting | Failed:
    if crawl.crashes >= MAX_CRASHES:
        return Failed("its worker failed each time that it was tried")
    if context.connector.opt_outs.covers("content", host := split(link.url).host, ""):
        return Fetched("opted_out", f"{host} has opted out")
    state = bytes(crawl.journal) if crawl.journal else None
    return fetch_urls(context, [Errand(link.url, state or _reply_at_hand(context, link))])[0]


def _reply_at_hand(context: ProbeContext, link: Link) -> bytes | None:
    """Gives a journal with the reply in it, if the URL has been fetched because robots.txt redirected there."""
    cache, fetch = ResponseCache(context.shared), journal.Request(link.url, "", split(link.url).site, shareable=True)
    cache.load([fetch])
    if link.tries or not (response := cache.find(fetch)):
        return None
    known = journal.load(None)
    known.record(response.attempt, response.body)
    return known.save()


def _throttled(crawl: Crawl, link: Link, outcome: Fetched | Failed) -> Throttled | None:
    """Notices a 429 or 503, also of the robots.txt that barred the URL, or a site that was there and has gone away."""
    if isinstance(outcome, Failed):
        return None
    if outcome.end == "lookup_failed" and crawl.fetched and split(link.url).host == split(crawl.url).host:
        return Throttled(link.url)
    if not (last := outcome.reply or (outcome.exchanges[-1] if outcome.exchanges else None)):
        return None
    if last.status in _THROTTLING:
        return Throttled(last.url, retry_after(last.header("retry-after"), time.time()))
    return Throttled(link.url) if last.url == link.url and not last.connected else None  # nothing was asked for yet


def _back_off(crawl: Crawl, context: ProbeContext, throttled: Throttled) -> float:
    """Gives the site's delay, doubled for each strike."""
    turn = SiteTurn.objects.filter(site=split(throttled.url).site)
    delay = max(turn.values_list("crawl_delay", flat=True).first() or context.delay, 1)
    return max(min(delay * 2.0**crawl.strikes, _MAX_BACK_OFF), throttled.retry_after)


def _try_later(lease: CrawlLease, link: Link, throttled: Throttled) -> None:
    with lease.writing("journal", "strikes", "robots_since"):
        lease.crawl.journal = None
        if throttled.url != link.url:  # it was robots.txt, which must not be remembered so
            lease.crawl.robots_since = timezone.now()
        todo.put_back(lease.crawl, link._replace(tries=link.tries + 1))
