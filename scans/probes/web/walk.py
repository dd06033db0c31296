"""Follows a URL as policy and robots.txt allow.

Nothing here touches the network. A walk is a generator that reads the journal, and yields what it lacks; the
coordinator writes that into the journal and resumes it. A new walk over a saved journal goes on from there.
"""

from collections.abc import Generator
from typing import NamedTuple, TypeVar

from scans.probes.connector import Connector, ConnectorRefusal
from scans.probes.names import is_address
from scans.probes.web import robots, sampling
from scans.probes.web.connection import PROTOCOL
from scans.probes.web.cookies import Cookies
from scans.probes.web.facts import End, Route
from scans.probes.web.journal import Attempt, Journal, Lookup, Priority, Request, Robots
from scans.probes.web.urls import ROBOTS_PATH, Url, split

T = TypeVar("T")
Walk = Generator[Request | Lookup, None, T]

MAX_REDIRECTS = 20
MAX_ROBOTS_REDIRECTS = 5
MAX_ATTEMPTS = 200  # for one domain's pages; bounds a maze of hosts that send us on to each other
_MAX_VISITS = 3  # to one URL in a chain, each time with other cookies
_MAX_ROBOTS_NESTING = 3
_ADDRESSES_PER_FAMILY = 4
_WEB_PORTS = (80, 443)  # the connector's other ports belong to protocols that must not be sent HTTP
_OUR_ENDS = ("deferred", "no_route")


class Stop(NamedTuple):
    end: End
    detail: str = ""


def _refused(refusal: ConnectorRefusal) -> Stop:
    match refusal.kind:
        case "forbidden_address":
            return Stop("forbidden", f"{refusal.address} is not a public address")
        case "forbidden_port":
            return Stop("forbidden", f"port {refusal.port} is not a web port")
        case "opted_out":
            return Stop("opted_out", f"{refusal.host} has opted out")
    return Stop("no_route", "this machine has no IPv6")


class Walker:
    """Follows URLs for one scan.

    Requests to `own_site` are always made afresh. With `share_pages` off, so are all but those for robots.txt.
    """

    def __init__(self, connector: Connector, journal: Journal, own_site: str, share_pages: bool = True) -> None:
        self.connector = connector
        self.journal = journal
        self.own_site = own_site
        self.share_pages = share_pages
        self.priority = Priority.MAIN
        self.notes_refusals = True  # off where the domain did not choose the URL, or it is only an asset's
        self.sample_for = ""  # the domain, while a sample may stand for the first URL beyond its site
        self._sample_group = ""  # of the URL that is being visited
        self._reading: list[str] = []  # the origins whose robots.txt is on its way
        self._usable: dict[str, list[str] | Stop] = {}

    def follow(self, start: str, limit: int = MAX_REDIRECTS, within: str = "", as_page: bool = False) -> Walk[Route]:
        """Follows a URL through at most `limit` redirects, none of them out of the site `within` if that is given.

        With `as_page`, a refresh counts as a redirect.
        """
        urls = [start]
        cookies = Cookies()
        asked: list[tuple[str, str]] = []  # each URL with its cookies
        may_sample = bool(self.sample_for) and split(start).site == self.own_site
        left_at = None  # the place of the first URL beyond the domain's own site
        while True:
            url = urls[-1]
            cookie = cookies.header_for(url)
            if (url, cookie) in asked or urls.count(url) > _MAX_VISITS:
                return Route(tuple(urls), "redirect_loop", "the redirects go round")
            asked.append((url, cookie))
            if may_sample and left_at is None and split(url).site != self.own_site:
                left_at = len(urls) - 1
                step = yield from self._visit_or_sample(url, cookie)
            else:
                step = yield from self.visit(url, cookie)
            if isinstance(step, Stop):
                return Route(tuple(urls), step.end, step.detail)
            if step.bad_location:
                return Route(tuple(urls), "bad_redirect", f"the redirect cannot be followed: {step.bad_location}")
            target = step.location or (step.refresh if as_page else "")
            if not target:
                if left_at is not None and not step.refresh:
                    self._offer_as_sample(urls[left_at:])
                return Route(tuple(urls), "reply")
            cookies.keep(url, step.set_cookies)
            urls.append(target)
            if len(urls) > limit + 1:
                return Route(tuple(urls), "redirect_loop", f"there are more than {limit} redirects")
            if within and split(target).site != within:
                return Route(tuple(urls), "bad_redirect", "the redirect leaves the site")

    def _offer_as_sample(self, urls: list[str]) -> None:
        if self.journal.last_reply(urls[0]).exchange.shared:  # many domains have this very URL
            return
        if (page := self.journal.document(urls[-1])) and sampling.may_be_sample(page):
            group = sampling.group_of(urls[0], self.sample_for)
            self.journal.new_samples[group] = sampling.sample_page(page, len(urls), self.sample_for)

    def _visit_or_sample(self, url: str, cookie: str) -> Walk[Attempt | Stop]:
        group = sampling.group_of(url, self.sample_for)
        if group in self.journal.samples and not self.journal.replies_to(url):
            return Stop("sampled", f"many domains lead to {split(url).site}, and a sample of its pages stands for this")
        self._sample_group = group
        step = yield from self.visit(url, cookie)
        self._sample_group = ""
        return step

    def visit(self, url: str, cookie: str = "") -> Walk[Attempt | Stop]:
        """Gets the reply to one URL, after its origin's robots.txt."""
        parts = split(url)
        if parts.target != ROBOTS_PATH and parts.origin not in self._reading:
            if parts.origin not in self.journal.robots:
                if len(self._reading) >= _MAX_ROBOTS_NESTING:
                    return Stop("redirect_loop", "robots.txt files lead on to each other")
                yield from self._read_robots(parts)
            verdict = self.journal.robots[parts.origin]
            if verdict.bars:
                return self._barred(verdict.route)
            if not robots.allows(verdict.rules, url):
                return Stop("robots_denied", "robots.txt disallows it")
        return (yield from self._fetch(url, parts, cookie))

    def _barred(self, route: Route) -> Stop:
        if route.end == "reply":
            status = self.journal.last_reply(route.urls[-1]).exchange.status
            if status == 429:
                return Stop("deferred", "robots.txt gives 429, which asks us to come back later")
            return Stop("robots_error", f"robots.txt gives the server error {status}")
        if len(route.urls) == 1:
            return Stop(route.end, route.detail)
        end = "no_reply" if route.end == "lookup_failed" else route.end
        return Stop(end, f"robots.txt redirects to {split(route.urls[-1]).origin}: {route.detail}")

    def _read_robots(self, parts: Url) -> Walk[None]:
        self._reading.append(parts.origin)
        route = yield from self.follow(parts.origin + ROBOTS_PATH, MAX_ROBOTS_REDIRECTS)
        self._reading.pop()
        verdict = Robots(route, for_assets=self.journal.assets_from is not None)
        if route.end == "reply":
            attempt = self.journal.last_reply(route.urls[-1])
            status = attempt.exchange.status or 0
            verdict.bars = status >= 500 or status == 429
            verdict.rules = attempt.rules
            if status < 300 and (document := self.journal.document(route.urls[-1])):
                verdict.rules = robots.our_rules(document.body[: robots.MAX_BYTES], document.truncated)
        elif len(route.urls) == 1:
            verdict.bars = route.end != "bad_redirect"
        else:  # a redirect that we cannot or may not follow is a missing file; one to a silent host is not
            verdict.bars = route.end in ("no_reply", "lookup_failed", *_OUR_ENDS)
        self.journal.robots[parts.origin] = verdict
        if route.end == "reply" and not verdict.bars:
            delay = robots.crawl_delay(verdict.rules)
            last = split(route.urls[-1])
            governed = [parts, last] if last.target == ROBOTS_PATH else [parts]
            for each in governed:
                self.journal.notes(each.site).delays[each.origin] = delay

    def _fetch(self, url: str, parts: Url, cookie: str) -> Walk[Attempt | Stop]:
        journal = self.journal
        while not (attempt := journal.reply_to(url, cookie)):
            if url in journal.deferred:
                return Stop("deferred", journal.deferred[url])
            if parts.origin not in self._usable:
                self._usable[parts.origin] = yield from self._addresses(parts)
            if isinstance(addresses := self._usable[parts.origin], Stop):
                return addresses
            failures = [journal.failure_at(url, address) for address in addresses]
            if None not in failures:
                return Stop("no_reply", next(failure.error for failure in failures if failure))
            if journal.assets_from is None and journal.attempt_count >= MAX_ATTEMPTS:
                return Stop("deferred", f"the scan has made {MAX_ATTEMPTS} requests")
            address = addresses[failures.index(None)]
            shareable = parts.site != self.own_site and (self.share_pages or bool(self._reading))
            yield Request(url, address, parts.site, shareable, cookie, self.priority, self._sample_group)
        if attempt.exchange.status is None:
            return Stop("not_http" if attempt.exchange.not_http else "no_reply", attempt.exchange.error)
        return attempt

    def _addresses(self, parts: Url) -> Walk[list[str] | Stop]:
        host, port = parts.host, parts.port
        literal = is_address(host)
        refusal = self.connector.refusal(PROTOCOL, host, host if literal else "", port)
        if port not in _WEB_PORTS:
            if refusal and refusal.kind == "forbidden_address":
                self._note(refusal)
            refusal = ConnectorRefusal("forbidden_port", host, host if literal else "", port)
        if refusal:
            return self._note(refusal)
        if literal:
            self.journal.hosts[host] = (host,)
        while host not in self.journal.hosts:
            yield Lookup(host)
        if (addresses := self.journal.hosts[host]) is None:
            return Stop("lookup_failed", f"the lookup of {host} failed")
        usable: list[str] = []
        refusals: list[ConnectorRefusal] = []
        for ipv6 in (False, True):
            of_family = [each for each in addresses if (":" in each) == ipv6]
            for address in of_family[:_ADDRESSES_PER_FAMILY]:
                refusal = self.connector.refusal(PROTOCOL, host, address, port)
                if not refusal and ipv6 and self.journal.lost_ipv6:
                    refusal = ConnectorRefusal("no_route", host, address, port)
                if refusal:
                    refusals.append(refusal)
                else:
                    usable.append(address)
        stops = [self._note(each) for each in refusals if not (usable and each.kind == "no_route")]
        # A place that we could not try outweighs one that is forbidden: the site may well be there.
        stops.sort(key=lambda stop: stop.end == "forbidden")
        return usable or next(iter(stops), Stop("no_address", f"{host} has no address"))

    def _note(self, refusal: ConnectorRefusal) -> Stop:
        if self.notes_refusals and refusal not in self.journal.refusals:
            self.journal.refusals.append(refusal)
        return _refused(refusal)
