"""What the `web` and `content` scans store. Nothing here quotes a page."""

from dataclasses import dataclass, field
from typing import Literal

from scans.probes.connector import ConnectorRefusal
from scans.probes.stream import ErrorKind
from scans.probes.tls import TlsSession

# How following a URL ended. From `deferred` on, nothing was measured at its last URL.
End = Literal[
    "reply",
    "no_reply",
    "not_http",
    "bad_redirect",
    "redirect_loop",
    "no_address",
    "lookup_failed",
    "robots_denied",
    "robots_error",  # robots.txt gave a server error, which bars the whole origin
    "forbidden",
    "deferred",
    "opted_out",
    "no_route",
    "sampled",  # other pages of that site stand for it
    "pending",  # in an early result: the scan has yet to try it
]


@dataclass(frozen=True, slots=True)
class Exchange:
    """One request and its reply."""

    url: str
    address: str
    at: float
    status: int | None = None  # None: see `error`
    headers: tuple[tuple[str, str], ...] = ()
    size: int = 0  # of the body, decompressed
    truncated: bool = False
    seconds: float = 0
    connected: bool = True
    not_http: bool = False
    error: str = ""
    tls: TlsSession | None = None
    shared: bool = False  # made for another domain that leads to the same place
    error_kind: ErrorKind | None = None

    def header(self, name: str) -> str:
        """Gives the first value of a header, whose name is given in lower case."""
        return next((value for key, value in self.headers if key.lower() == name), "")


@dataclass(frozen=True, slots=True)
class Route:
    """Where a URL led. `urls` is the start and each redirect's target; the last may not have been fetched."""

    urls: tuple[str, ...]
    end: End
    detail: str = ""


@dataclass(frozen=True, slots=True)
class WebFacts:
    routes: tuple[Route, ...]  # from http://DOMAIN/, https://DOMAIN/, http://www.DOMAIN/ and https://www.DOMAIN/
    main: int = 0  # which of them leads to the main page
    reported: tuple[Route, ...] = ()  # from reported URLs
    robots: dict[str, Route] = field(default_factory=dict)  # by origin
    exchanges: tuple[Exchange, ...] = ()  # all but those for assets, in order
    crawl_delay: float | None = None
    refusals: tuple[ConnectorRefusal, ...] = ()
    sample_status: int | None = None  # of the pages that stand for the main page, if that was sampled

    @property
    def main_route(self) -> Route:
        return self.routes[self.main]

    @property
    def trail(self) -> tuple[str, ...]:
        """Lists the main route's URLs, and those of a robots.txt whose redirect stopped it."""
        route = self.main_route
        robots = self.robots.get("/".join(route.urls[-1].split("/", 3)[:3]))
        stuck = robots and robots.end != "reply" and route.end in ("deferred", "no_reply", "no_route")
        return route.urls + (robots.urls[1:] if robots and stuck else ())

    def exchange(self, url: str) -> Exchange | None:
        """Gives the last attempt at a URL."""
        return next((exchange for exchange in reversed(self.exchanges) if exchange.url == url), None)

    @property
    def final(self) -> Exchange | None:
        """Gives the reply that is the main page."""
        return self.exchange(self.main_route.urls[-1]) if self.main_route.end == "reply" else None


@dataclass(frozen=True, slots=True)
class Asset:
    url: str
    end: End
    status: int | None = None
    sha256: str = ""
    icon: bool = False  # the page names it as its favicon


@dataclass(frozen=True, slots=True)
class ContentFacts:
    pages: tuple[str, ...] = ()  # the stored pages' URLs, the main page first
    assets: tuple[Asset, ...] = ()
    assets_over_limit: int = 0
    exchanges: tuple[Exchange, ...] = ()  # the requests for assets
    missed: End | None = None  # if no page was stored: how the way to the main page ended
