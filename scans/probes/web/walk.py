"""Follows a URL as policy and robots.txt allow.

Nothing here touches the network. A walk is a generator that reads the journal, and yields what it lacks; the
coordinator writes that into the journal and resumes it. A new walk over a saved journal goes on from there.
"""

from collections.abc import Generator
from typing import NamedTuple, TypeVar

from scans.probes.connector import Connector, Refusal
from scans.probes.names import is_address
from scans.probes.web import robots
from scans.probes.web.adapter import PROTOCOL
from scans.probes.web.facts import End, Route
from scans.probes.web.journal import Attempt, Fetch, Journal, Lookup, Robots
from scans.probes.web.urls import ROBOTS_PATH, Url, split

T = TypeVar("T")
Walk = Generator[Fetch | Lookup, None, T]

MAX_REDIRECTS = 20
MAX_ROBOTS_REDIRECTS = 5
MAX_ATTEMPTS = 200  # for one domain's pages; bounds a maze of hosts that send us on to each other
_MAX_ROBOTS_NESTING = 3
_ADDRESSES_PER_FAMILY = 4
_WEB_PORTS = (80, 443)  # the connector's other ports belong to protocols that must not be sent HTTP
_OUR_ENDS = ("deferred", "no_route")


class Stop(NamedTuple):
    end: End
    detail: str = ""


def _refused(refusal: Refusal) -> Stop:
    match refusal.kind:
        case "forbidden_address":
            return Stop("forbidden", f"{refusal.address} is not a public address")
        case "forbidden_port":
            return Stop("forbidden", f"port {refusal.port} is not a web port")
        case "opted_out":
            return Stop("opted_out", f"{refusal.host} has opted out")
    return Stop("no_route", "this machine has no IPv6")


class Walker:
    """Requests to `own_site` are always made afresh. With `share_pages` off, so are all but those for robots.txt."""

    def __init__(self, connector: Connector, journal: Journal, own_site: str, share_pages: bool = True) -> None:
        self.connector = connector
        self.journal = journal
        self.own_site = own_site
        self.share_pages = share_pages
        self._reading: list[str] = []  # the origins whose robots.txt is on its way
        self._usable: dict[str, list[str] | Stop] = {}

    def follow(self, start: str, limit: int = MAX_REDIRECTS, within: str = "") -> Walk[Route]:
        """Where a URL leads, in at most `limit` redirects, none of them out of the site `within` if that is given."""
        urls = [start]
        while True:
            step = yield from self.visit(urls[-1])
            if isinstance(step, Stop):
                return Route(tuple(urls), *step)
            if step.bad_location:
                return Route(tuple(urls), "bad_redirect", f"the redirect cannot be followed: {step.bad_location}")
            if not step.location:
                return Route(tuple(urls), "reply")
            urls.append(step.location)
            if step.location in urls[:-1]:
                return Route(tuple(urls), "redirect_loop", "the redirects go round")
            if len(urls) > limit + 1:
                return Route(tuple(urls), "redirect_loop", f"there are more than {limit} redirects")
            if within and split(step.location).site != within:
                return Route(tuple(urls), "bad_redirect", "the redirect leaves the site")

    def visit(self, url: str) -> Walk[Attempt | Stop]:
        """The reply to one URL, after its origin's robots.txt."""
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
        return (yield from self._fetch(url, parts))

    @staticmethod
    def _barred(route: Route) -> Stop:
        if route.end == "reply":
            return Stop("robots_denied", "robots.txt gives a server error")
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
            attempt = self.journal.replies[route.urls[-1]]
            status = attempt.exchange.status or 0
            verdict.bars, verdict.rules = status >= 500, attempt.rules
            if status < 300 and (document := self.journal.document(route.urls[-1])):
                verdict.rules = robots.our_rules(document.body[: robots.MAX_BYTES], document.truncated)
        elif len(route.urls) == 1:
            verdict.bars = route.end != "bad_redirect"
        else:  # a redirect that we cannot or may not follow is a missing file; one to a silent host is not
            verdict.bars = route.end in ("no_reply", "lookup_failed", *_OUR_ENDS)
        self.journal.robots[parts.origin] = verdict
        if route.end == "reply" and not verdict.bars:
            delay, last = robots.crawl_delay(verdict.rules), split(route.urls[-1])
            for each in (parts, last) if last.target == ROBOTS_PATH else (parts,):
                self.journal.notes(each.site).delays[each.origin] = delay

    def _fetch(self, url: str, parts: Url) -> Walk[Attempt | Stop]:
        journal = self.journal
        while not (attempt := journal.replies.get(url)):
            if url in journal.deferred:
                return Stop("deferred", journal.deferred[url])
            if parts.origin not in self._usable:
                self._usable[parts.origin] = yield from self._addresses(parts)
            if isinstance(addresses := self._usable[parts.origin], Stop):
                return addresses
            failures = [journal.failure_at(url, address) for address in addresses]
            if None not in failures:
                return Stop("no_reply", next(failure.error for failure in failures if failure))
            if journal.assets_from is None and len(journal.attempts) >= MAX_ATTEMPTS:
                return Stop("deferred", f"the scan has made {MAX_ATTEMPTS} requests")
            shareable = parts.site != self.own_site and (self.share_pages or bool(self._reading))
            yield Fetch(url, addresses[failures.index(None)], parts.site, shareable)
        if attempt.exchange.status is None:
            return Stop("not_http" if attempt.exchange.not_http else "no_reply", attempt.exchange.error)
        return attempt

    def _addresses(self, parts: Url) -> Walk[list[str] | Stop]:
        host, port, literal = parts.host, parts.port, is_address(parts.host)
        refusal = self.connector.refusal(PROTOCOL, host, host if literal else "", port)
        if port not in _WEB_PORTS:
            if refusal and refusal.kind == "forbidden_address":
                self._note(refusal)
            refusal = Refusal("forbidden_port", host, host if literal else "", port)
        if refusal:
            return self._note(refusal)
        if literal:
            return [host]
        while host not in self.journal.hosts:
            yield Lookup(host)
        if (addresses := self.journal.hosts[host]) is None:
            return Stop("lookup_failed", f"the lookup of {host} failed")
        usable: list[str] = []
        refusals: list[Refusal] = []
        for ipv6 in (False, True):
            for address in [each for each in addresses if (":" in each) == ipv6][:_ADDRESSES_PER_FAMILY]:
                if refusal := self.connector.refusal(PROTOCOL, host, address, port):
                    refusals.append(refusal)
                else:
                    usable.append(address)
        stops = [self._note(each) for each in refusals if not (usable and each.kind == "no_route")]
        # A place that we could not try outweighs one that is forbidden: the site may well be there.
        stops.sort(key=lambda stop: stop.end == "forbidden")
        return usable or next(iter(stops), Stop("no_address", f"{host} has no address"))

    def _note(self, refusal: Refusal) -> Stop:
        if self.journal.assets_from is None and refusal not in self.journal.refusals:
            self.journal.refusals.append(refusal)
        return _refused(refusal)
