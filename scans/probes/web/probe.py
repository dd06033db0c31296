"""The `web` and `content` scans of a batch of domains."""

from collections.abc import Iterable, Sequence
from functools import partial

from scans.probes.contract import Document, Done, Outcome, ProbeContext, Target
from scans.probes.dns.facts import DnsFacts
from scans.probes.names import site_of
from scans.probes.text import clean
from scans.probes.web import assets
from scans.probes.web.coordinator import Coordinator
from scans.probes.web.facts import ContentFacts, End, Route, WebFacts
from scans.probes.web.job import Job
from scans.probes.web.journal import Journal
from scans.probes.web.urls import BadUrl, normalise
from scans.probes.web.walk import Walk, Walker

# The ways for a start URL to give no reply. When all four give none, the earliest of these speaks for the domain.
_UNANSWERED: tuple[End, ...] = ("opted_out", "no_route", "no_reply", "forbidden", "lookup_failed", "no_address")


def probe_web(context: ProbeContext, targets: Sequence[Target]) -> list[Outcome]:
    jobs: list[Job[Done]] = [Job(target.domain, target.state, partial(_scan, context, target)) for target in targets]
    Coordinator(context, jobs).run()
    return [job.outcome() for job in jobs]


def _scan(context: ProbeContext, target: Target, job: Job[Done]) -> Walk[Done]:
    journal, domain = job.journal, target.domain
    walker = Walker(context.connector, journal, site_of(domain))
    if not journal.hosts and (dns := target.facts.get("dns")):
        _use_dns(job, dns)
    starts = [f"{scheme}://{host}/" for host in (domain, f"www.{domain}") for scheme in ("http", "https")]
    # In order of worth, since a long Crawl-delay may use up the time budget.
    for start in starts:
        if _answered((yield from _route(walker, start))):
            break
    reported = []
    for url in target.urls:
        try:
            reported.append((yield from _route(walker, normalise(url))))
        except BadUrl as error:
            reported.append(Route((clean(url, 2000),), "bad_redirect", f"the URL cannot be fetched: {error}"))
    routes = []
    for start in starts:
        routes.append((yield from _route(walker, start)))
    main = min(range(len(routes)), key=lambda n: -1 if _answered(routes[n]) else _UNANSWERED.index(routes[n].end))
    judged = [routes[main], *reported]

    if "content" in target.types:
        if journal.assets_from is None:
            assets.plan_assets(walker, _pages(journal, judged + routes), context.max_assets)
        yield from assets.fetch_assets(walker, context.max_assets, job.documents)

    exchanges = tuple(attempt.exchange for attempt in journal.attempts)
    boundary = len(exchanges) if journal.assets_from is None else journal.assets_from
    delays = [delay for delay in journal.notes(walker.own_site).delays.values() if delay is not None]
    facts: dict[str, WebFacts | ContentFacts] = {
        "web": WebFacts(
            routes=tuple(routes),
            main=main,
            reported=tuple(reported),
            robots={origin: each.route for origin, each in journal.robots.items() if not each.for_assets},
            exchanges=exchanges[:boundary],
            crawl_delay=max(delays, default=None),
            refusals=tuple(journal.refusals),
        )
    }
    stored: list[Document] = []
    if "content" in target.types:
        stored = _pages(journal, judged + routes)
        urls = tuple(page.url for page in stored)
        facts["content"] = ContentFacts(urls, tuple(journal.assets), journal.assets_over_limit, exchanges[boundary:])
    return Done(facts, job.certificates, stored + job.documents, _pages(journal, judged))


def _use_dns(job: Job[Done], dns: DnsFacts) -> None:
    for name in (job.domain, f"www.{job.domain}"):
        if dns.status == "nxdomain":
            job.journal.hosts[name] = ()
        elif name in dns.hosts or dns.status == "unreachable":
            job.learn_host(name, dns.hosts.get(name))


def _route(walker: Walker, start: str) -> Walk[Route]:
    if start not in walker.journal.routes:
        walker.journal.routes[start] = yield from walker.follow(start)
    return walker.journal.routes[start]


def _answered(route: Route) -> bool:
    return len(route.urls) > 1 or route.end not in _UNANSWERED


def _pages(journal: Journal, routes: Iterable[Route]) -> list[Document]:
    urls = dict.fromkeys(route.urls[-1] for route in routes if route.end == "reply")
    return [document for url in urls if (document := journal.document(url))]
