"""The `web` and `content` scans of a batch of domains."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from scans.probes.contract import Document, Done, Interim, Outcome, ProbeContext, Target
from scans.probes.dns.facts import DnsFacts
from scans.probes.names import owner_of
from scans.probes.text import clean
from scans.probes.tls import TlsSession
from scans.probes.web import assets, issuers, sampling
from scans.probes.web.coordinator import Coordinator
from scans.probes.web.facts import ContentFacts, End, Exchange, Route, WebFacts
from scans.probes.web.job import WebJob
from scans.probes.web.journal import Priority
from scans.probes.web.urls import BadUrl, normalise, split
from scans.probes.web.walk import Walk, Walker

# The ways for a start URL to give no reply. When all four give none, the earliest of these speaks for the domain.
_UNANSWERED: tuple[End, ...] = ("opted_out", "no_route", "no_reply", "forbidden", "lookup_failed", "no_address")

Result = Done | Interim


def probe_web(context: ProbeContext, targets: Sequence[Target]) -> list[Outcome]:
    """Takes each target's web scan as far as the gate allows now. Raises Outage."""
    jobs: list[WebJob[Result]] = [
        WebJob(target.domain, target.state, partial(_scan, context, target), target.parts) for target in targets
    ]
    Coordinator(context, jobs).run()
    return [job.outcome() for job in jobs]


def _scan(context: ProbeContext, target: Target, job: WebJob[Result]) -> Walk[Result]:
    if not job.journal.hosts and (dns := target.facts.get("dns")):
        _use_dns(job, dns)
    return (yield from _DomainScan(context, target, job).run())


def _use_dns(job: WebJob[Result], dns: DnsFacts) -> None:
    for name in (job.domain, f"www.{job.domain}"):
        if dns.status == "nxdomain":
            job.journal.hosts[name] = ()
        elif name in dns.hosts or dns.status == "unreachable":
            job.learn_host(name, dns.hosts.get(name))


def _answered(route: Route) -> bool:
    return len(route.urls) > 1 or route.end not in _UNANSWERED


class _DomainScan:
    """One domain's requests in order of worth, with an interim result wherever what follows would keep it waiting."""

    def __init__(self, context: ProbeContext, target: Target, job: WebJob[Result]) -> None:
        self.context = context
        self.target = target
        self.job = job
        self.journal = job.journal
        self.walker = Walker(context.connector, job.journal, owner_of(target.domain))
        self.hosts = (target.domain, f"www.{target.domain}")
        self.starts = [f"{scheme}://{host}/" for host in self.hosts for scheme in ("http", "https")]
        self.reported: list[Route] = []
        self.judged_again: dict[tuple[str, TlsSession], TlsSession] = {}  # by host and first verdict

    def run(self) -> Walk[Result]:
        journal, walker = self.journal, self.walker
        if not (self.target.urgent or self.target.urls):  # a suspect's own page is worth the wait
            walker.sample_for = self.target.domain
        if journal.assets_from is not None and "content" in self.target.types:
            # The pages are done. Going over them again reads the whole log, so that waits for the last round.
            yield from self._fetch_assets()
        for url in self.target.urls:
            self.reported.append((yield from self._reported_route(url)))
        if not self.reported:
            yield from self._find_main_page()
        if self.target.urgent and not journal.gave_evidence:
            journal.gave_evidence = True
            return self._interim([])
        yield from self._find_main_page()

        walker.priority = Priority.OTHER
        for start in self.starts:
            yield from self._route(start)
        walker.notes_refusals = False
        yield from self._complete_chains()
        if "content" not in self.target.types:
            return self._done([])

        pages_to_store = []
        if journal.assets_from is None:
            pages_to_store = self._all_pages()
            assets.plan_assets(walker, pages_to_store, self.context.max_assets)
            if journal.asset_queue:
                journal.assets_since = time.time()
                return self._interim(pages_to_store)
        return self._done(pages_to_store + self.job.documents, self._content_facts())

    def _fetch_assets(self) -> Walk[None]:
        self.walker.priority = Priority.ASSET
        self.walker.notes_refusals = False
        yield from assets.fetch_assets(self.walker, self.context.max_assets, self.job.documents)

    def _reported_route(self, url: str) -> Walk[Route]:
        try:
            return (yield from self._route(normalise(url)))
        except BadUrl as error:
            return Route((clean(url, 2000),), "bad_redirect", f"the URL cannot be fetched: {error}")

    def _find_main_page(self) -> Walk[None]:
        for start in self.starts:
            if _answered((yield from self._route(start))):
                return

    def _route(self, start: str) -> Walk[Route]:
        if start not in self.journal.routes:
            self.journal.routes[start] = yield from self.walker.follow(start, as_page=True)
        return self.journal.routes[start]

    def _complete_chains(self) -> Walk[None]:
        """Looks for the missing issuers of the certificates that labels rest on."""
        hosts = {*self.hosts, split(self._main_route().urls[-1]).host}
        for attempt in self.journal.attempts:
            host = split(attempt.exchange.url).host
            tls = attempt.exchange.tls
            if tls and tls.verdict == "untrusted" and host in hosts and (host, tls) not in self.judged_again:
                judged = yield from issuers.complete_chain(self.walker, self.context.trust, tls, host)
                self.judged_again[host, tls] = judged

    def _routes(self) -> list[Route]:
        pending = "the scan has yet to try it"
        return [self.journal.routes.get(start) or Route((start,), "pending", pending) for start in self.starts]

    def _main_route(self) -> Route:
        """Gives the first route that answered, or that is pending and may yet answer."""
        routes = self._routes()
        if answered := next(filter(_answered, routes), None):
            return answered
        return min(routes, key=lambda route: _UNANSWERED.index(route.end))

    def _sample(self) -> Document | None:
        """Gives the page that stands for the main page, if that was sampled."""
        route = self._main_route()
        if route.end != "sampled":
            return None
        url = route.urls[-1]
        group = sampling.group_of(url, self.target.domain)
        return self.journal.samples[group].standing_for(url)

    def _pages(self, routes: Iterable[Route]) -> list[Document]:
        urls = dict.fromkeys(route.urls[-1] for route in routes if route.end == "reply")
        return [document for url in urls if (document := self.journal.document(url))]

    def _all_pages(self) -> list[Document]:
        return self._pages([self._main_route(), *self.reported, *self._routes()])

    def _with_final_verdict(self, exchange: Exchange) -> Exchange:
        if not exchange.tls or exchange.tls.verdict != "untrusted":
            return exchange
        # Until the issuers have been looked for, such a chain may yet prove complete.
        unchecked = replace(exchange.tls, undecided=bool(exchange.tls.leaf.issuer_urls))
        return replace(exchange, tls=self.judged_again.get((split(exchange.url).host, exchange.tls), unchecked))

    def _web_facts(self, sample: Document | None) -> WebFacts:
        journal, routes = self.journal, self._routes()
        delays = [delay for delay in journal.notes(self.walker.own_site).delays.values() if delay is not None]
        return WebFacts(
            routes=tuple(routes),
            main=routes.index(self._main_route()),
            reported=tuple(self.reported),
            robots={origin: each.route for origin, each in journal.robots.items() if not each.for_assets},
            exchanges=tuple(
                self._with_final_verdict(each.exchange) for each in journal.attempts[: journal.assets_from]
            ),
            crawl_delay=max(delays, default=None),
            refusals=tuple(journal.refusals),
            sample_status=sample.status if sample else None,
        )

    def _content_facts(self) -> ContentFacts:
        journal = self.journal
        urls = tuple(page.url for page in self._all_pages())
        return ContentFacts(
            pages=urls,
            assets=tuple(journal.assets),
            assets_over_limit=journal.assets_over_limit,
            exchanges=tuple(attempt.exchange for attempt in journal.attempts[journal.assets_from :]),
            missed=None if urls else self._main_route().end,
        )

    def _done(self, documents: list[Document], content: ContentFacts | None = None) -> Done:
        sample = self._sample()
        facts: dict[str, WebFacts | ContentFacts] = {"web": self._web_facts(sample)}
        if content:
            facts["content"] = content
        pages = self._pages([self._main_route(), *self.reported])
        return Done(facts, self.job.certificates, documents, [sample, *pages] if sample else pages)

    def _interim(self, documents: list[Document]) -> Interim:
        return Interim(self._done(documents), self.journal.save())
