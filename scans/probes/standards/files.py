"""Fetches the MTA-STS policy and security.txt, as a walk of the web probe: robots.txt first, and through the gate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from scans.probes.connector import Connector
from scans.probes.contract import Target
from scans.probes.dns.facts import DnsFacts
from scans.probes.names import owner_of
from scans.probes.standards import mta_sts
from scans.probes.standards.facts import FileReply, MtaStsPolicy, SecurityTxt
from scans.probes.standards.security_txt import read_security_txt
from scans.probes.web.facts import Exchange, Route, WebFacts
from scans.probes.web.job import WebJob
from scans.probes.web.journal import Attempt, Journal, Priority, Robots
from scans.probes.web.urls import split
from scans.probes.web.walk import Stop, Walk, Walker

SECURITY_TXT = "/.well-known/security.txt"
MTA_STS = "/.well-known/mta-sts.txt"

_MAX_REDIRECTS = 5
_MISSING = (404, 410)
_NO_SITE = ("no_address", "no_reply", "not_http", "forbidden")


@dataclass(frozen=True, slots=True)
class Files:
    mta_sts: MtaStsPolicy | None
    security_txt: SecurityTxt
    exchanges: tuple[Exchange, ...]  # with those of this scan's web stage
    sent: tuple[Exchange, ...]  # only its own, in brief


def files_job(connector: Connector, target: Target, dns: DnsFacts, state: bytes | None) -> WebJob[Files]:
    return WebJob(target.domain, state, partial(_fetch_files, connector, target, dns), target.parts)


def _fetch_files(connector: Connector, target: Target, dns: DnsFacts, job: WebJob[Files]) -> Walk[Files]:
    domain, journal = target.domain, job.journal
    web: WebFacts | None = target.facts.get("web")
    if not journal.hosts:
        for name in (domain, f"www.{domain}"):
            job.learn_host(name, dns.hosts.get(name))
        if web:
            _learn_from(web, journal, owner_of(domain))
    walker = Walker(connector, journal, owner_of(domain))
    walker.priority = Priority.OTHER
    security_txt = yield from _security_txt(walker, domain, web)
    policy = None
    if dns.mta_sts and mta_sts.is_announced(dns.mta_sts.values):
        policy = yield from _policy(walker, domain)
    earlier = web.exchanges if web else ()
    own = [attempt.exchange for attempt in journal.attempts if attempt.exchange not in earlier]
    sent = tuple(replace(each, headers=(), tls=None) for each in own if not each.shared)
    return Files(policy, security_txt, (*own, *earlier), sent)


def _learn_from(web: WebFacts, journal: Journal, site: str) -> None:
    """Takes over what the web stage of this scan has seen, to spare the site those requests."""
    for origin, route in web.robots.items():
        reply = web.exchange(route.urls[-1]) if route.end == "reply" else None
        if reply and reply.status in _MISSING:
            journal.robots[origin] = Robots(route)
    for exchange in web.exchanges:
        if not exchange.connected:
            journal.record(Attempt(exchange, sent=False), b"")
    if web.crawl_delay is not None:  # perhaps from an origin that we do not visit now
        journal.notes(site).delays["web"] = web.crawl_delay


def _policy(walker: Walker, domain: str) -> Walk[MtaStsPolicy]:
    url = f"https://mta-sts.{domain}{MTA_STS}"
    step = yield from walker.visit(url)  # senders follow no redirect
    route = Route((url,), *step) if isinstance(step, Stop) else Route((url,), "reply")
    reply = _describe(walker.journal, route)
    return MtaStsPolicy(reply, mta_sts.policy_fields(_body(walker.journal, reply)))


def _security_txt(walker: Walker, domain: str, web: WebFacts | None) -> Walk[SecurityTxt]:
    """Tries the domain, and then www if the site is there."""
    found = yield from _security_txt_at(walker, domain)
    www = f"www.{domain}"
    is_at_www = web is not None and split(web.main_route.urls[-1]).host == www
    if not found.field_count and (is_at_www or found.reply.end in _NO_SITE):
        other = yield from _security_txt_at(walker, www)
        if other.field_count or (found.reply.end in _NO_SITE and other.reply.end != "no_address"):
            return other
    return found


def _security_txt_at(walker: Walker, host: str) -> Walk[SecurityTxt]:
    urls = [f"https://{host}{SECURITY_TXT}"]
    while True:
        step = yield from walker.visit(urls[-1])
        if isinstance(step, Stop):
            route = Route(tuple(urls), *step)
            break
        if len(urls) > _MAX_REDIRECTS or step.location in urls or not _may_be_the_file(step.location):
            route = Route(tuple(urls), "reply")
            break
        urls.append(step.location)
    reply = _describe(walker.journal, route)
    return read_security_txt(reply, _body(walker.journal, reply))


def _may_be_the_file(location: str) -> bool:
    """Tells a redirect to the file from one that sends every path to a home page or a parking service."""
    path = split(location).target.lower() if location else ""
    return "security" in path or path.endswith(".txt")


def _body(journal: Journal, reply: FileReply) -> bytes:
    document = journal.document(reply.url) if reply.status == 200 else None
    return document.body if document else b""


def _describe(journal: Journal, route: Route) -> FileReply:
    url = route.urls[-1]
    if route.end != "reply":
        return _describe_failure(journal, FileReply(url, route.end, route.detail))
    exchange = journal.last_reply(url).exchange
    return FileReply(
        url,
        "reply",
        status=exchange.status,
        headers=() if exchange.status in _MISSING else exchange.headers,
        media_type=exchange.header("content-type").partition(";")[0].strip().lower()[:100],
        truncated=bool(exchange.error),
        certificate_fault=exchange.tls.reason if exchange.tls else "",
    )


def _describe_failure(journal: Journal, reply: FileReply) -> FileReply:
    if reply.end != "no_reply":
        return reply
    if not (failures := list(_failures(journal, reply.url))):  # it was robots.txt that led to a silent host
        return replace(reply, end="robots_error")
    return replace(
        reply,
        port_closed=all(each.error_kind in ("refused", "tls") for each in failures),
        may_be_ours=not any(each.connected for each in failures),
    )


def _failures(journal: Journal, url: str) -> Iterator[Exchange]:
    parts = split(url)
    for address in journal.hosts.get(parts.host) or ():
        if failure := journal.failure_at(url, address):
            yield failure
    for attempt in journal.attempts:
        if attempt.sent and attempt.exchange.status is None and split(attempt.exchange.url).origin == parts.origin:
            yield attempt.exchange
