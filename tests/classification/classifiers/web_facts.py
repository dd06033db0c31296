"""Short ways to write the facts of a `web` scan."""

from scans.probes.certificates import CertificateInfo
from scans.probes.tls import TlsSession
from scans.probes.web.facts import Exchange, Route, WebFacts

HTTP, HTTPS, WWW_HTTP, WWW_HTTPS = STARTS = [
    f"{s}://{host}/" for host in ("a.test", "www.a.test") for s in ("http", "https")
]


def session(verdict="valid", version="TLSv1.3", **leaf):
    return TlsSession(version, "AES", verdict, "why", (), CertificateInfo(**leaf))


def reply(url=HTTP, *headers, status=200, **fields):
    return Exchange(url, "192.0.2.1", 0, status, tuple(tuple(each.split(": ", 1)) for each in headers), **fields)


def route(*urls, end="reply"):
    return Route(urls, end, "why")


def facts(*parts, main=0):
    """From routes and replies. A start URL with no route of its own ends in its reply, or has none."""
    replies = tuple(part for part in parts if isinstance(part, Exchange))
    routes = {each.url: route(each.url) for each in replies} | {p.urls[0]: p for p in parts if isinstance(p, Route)}
    return WebFacts(tuple(routes.get(url, route(url, end="no_reply")) for url in STARTS), main, exchanges=replies)


def secured(**options):
    return facts(reply(HTTPS, tls=session(**options)))
