"""Fetches given URLs as politely as a scan does: robots.txt first, through the gate and the connector."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from scans.probes.contract import Document, Failed, ProbeContext, Waiting
from scans.probes.web.cookies import Cookies
from scans.probes.web.coordinator import Coordinator
from scans.probes.web.facts import End, Exchange
from scans.probes.web.job import WebJob
from scans.probes.web.urls import split
from scans.probes.web.walk import Stop, Walk, Walker


@dataclass(frozen=True, slots=True)
class Errand:
    url: str  # as `urls.normalise` gives it
    state: bytes | None = None  # from its last Waiting


@dataclass(frozen=True, slots=True)
class Fetched:
    end: End
    detail: str = ""
    reply: Exchange | None = None
    document: Document | None = None  # of any status but a redirect's
    location: str = ""  # a redirect is not followed: the caller knows whether it has seen the target
    exchanges: tuple[Exchange, ...] = ()  # all that was sent for it, robots.txt included


def fetch_urls(context: ProbeContext, errands: Sequence[Errand]) -> list[Fetched | Waiting | Failed]:
    """Fetches each URL, and gives the outcomes in order. robots.txt is kept in `context.shared`. Raises Outage."""
    jobs: list[WebJob[Fetched]] = [
        WebJob(split(errand.url).site, errand.state, partial(_fetch, context, errand.url)) for errand in errands
    ]
    Coordinator(context, jobs).run()
    return [job.outcome() for job in jobs]


def _fetch(context: ProbeContext, url: str, job: WebJob[Fetched]) -> Walk[Fetched]:
    walker = Walker(context.connector, job.journal, own_site="", share_pages=False)
    step = yield from walker.visit(url)
    if not isinstance(step, Stop) and step.location == url and step.set_cookies:  # a cookie check
        cookies = Cookies()
        cookies.keep(url, step.set_cookies)
        step = yield from walker.visit(url, cookies.header_for(url))
    sent = tuple(attempt.exchange for attempt in job.journal.attempts if not attempt.exchange.shared)
    if isinstance(step, Stop):
        return Fetched(step.end, step.detail, exchanges=sent)
    end: End = "bad_redirect" if step.bad_location else "reply"
    return Fetched(end, step.bad_location, step.exchange, job.journal.document(url), step.location, sent)
