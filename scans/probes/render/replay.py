"""Answers the browser's requests from what the connector has fetched, and notes what was asked for."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from scans.probes.contract import Document
from scans.probes.render.messages import Answer, BrowserRequest
from scans.probes.web import links, markup
from scans.probes.web.urls import BadUrl, normalise, split

DOCUMENTS = ("document", "frame")
# What is worth a request, the most needed first. Fonts, films, beacons, event streams and prefetches are not.
ESSENTIAL = (*DOCUMENTS, "script", "xhr", "fetch")
KINDS = (*ESSENTIAL, "stylesheet", "image")

_MAX_WANTED = 300
_MAX_NAVIGATIONS = 10
_PASSED_HEADERS = ("content-type", "content-disposition", "refresh", "x-frame-options")
_TIMESTAMP = re.compile(r"(?<!\d)1\d{9}(?:\d{3})?(?!\d)")
# Counters and advertisements add nothing to a page, and a crawler's visit should not be counted.
_TRACKERS = re.compile(
    r"(?:^|\.)(?:google-analytics\.com|googletagmanager\.com|googletagservices\.com|googlesyndication\.com"
    r"|googleadservices\.com|doubleclick\.net|connect\.facebook\.net|hotjar\.com|clarity\.ms|mc\.yandex\.ru"
    r"|cloudflareinsights\.com|hm\.baidu\.com|analytics\.tiktok\.com|bat\.bing\.com|stats\.wp\.com)$"
)


class Want(NamedTuple):
    url: str
    kind: str


class Reply(NamedTuple):
    """What a URL came to."""

    urls: tuple[str, ...]  # itself, and each redirect's target
    document: Document | None = None
    withheld: str = ""  # why we have not got what a visitor might


def without_timestamps(url: str) -> str:
    """Gives a URL's key. Scripts add the time to a query to get past caches, and so never ask for the same twice."""
    path, mark, query = url.partition("?")
    return path + mark + _TIMESTAMP.sub("", query)


def named_in(page: Document) -> list[Want]:
    """Lists the scripts and style sheets that a page's source names. Fetching them first saves a round."""
    tree, base = links.tree_and_base(page)
    named = [(each.get("src"), "script") for each in tree.iter("script") if each.get("nomodule") is None]
    named += [(each.get("href"), "stylesheet") for each in tree.iter("link") if each.get("rel") == "stylesheet"]
    wants = []
    for reference, kind in named[:_MAX_WANTED]:
        with suppress(BadUrl):
            if reference and not _TRACKERS.search(split(url := normalise(reference, base)).host):
                wants.append(Want(url, kind))
    return wants


class Replay:
    """Serves one round of one page."""

    def __init__(self, find: Callable[[str], Reply | None]) -> None:
        self._find = find
        self.asked: dict[str, str] = {}  # the kind of each URL
        self.navigations: list[str] = []  # of the page itself, with the redirects on the way
        self.shown: Document | None = None  # the last document that the page was given

    def answer(self, request: BrowserRequest) -> Answer:
        try:
            url = normalise(request.url)
        except BadUrl:
            return Answer()
        is_tracker = request.kind != "document" and _TRACKERS.search(split(url).host)
        if request.kind not in KINDS or is_tracker:
            return Answer()
        reply = self._find(url)
        if url not in self.asked and len(self.asked) < _MAX_WANTED:
            self.asked[url] = request.kind
        if request.kind == "document":
            reply = self._navigate(reply or Reply((url,)))
        if not reply or not reply.document:
            return Answer()
        if request.kind in DOCUMENTS and len(reply.urls) > 1:
            return _redirect(reply.urls[-1])
        return _answer(reply.document, request.kind)

    def _navigate(self, reply: Reply) -> Reply | None:
        if len(self.navigations) >= _MAX_NAVIGATIONS:
            return None
        if self.shown and self.shown == reply.document:  # a reload would get the same again, for ever
            return None
        is_end_of_redirect = self.navigations[-1:] == [reply.urls[0]]
        self.navigations += reply.urls[1:] if is_end_of_redirect else reply.urls
        if not reply.document or not is_page(reply.document):
            return None
        if len(reply.urls) == 1:
            self.shown = reply.document
        return reply


def is_page(document: Document) -> bool:
    """Tells a page from a download."""
    is_attachment = document.header("content-disposition").lower().startswith("attachment")
    return markup.is_html(document.header("content-type"), document.body) and not is_attachment


def _redirect(url: str) -> Answer:
    # Playwright would not show us the request that follows a real redirect.
    script = f"<script>location.replace({json.dumps(url)} + location.hash)</script>"
    return Answer(200, {"content-type": "text/html"}, script.encode())


def _answer(document: Document, kind: str) -> Answer:
    headers = {name: value for name in _PASSED_HEADERS if (value := document.header(name)).isascii() and value}
    body = document.body
    if kind in DOCUMENTS and markup.is_html(document.header("content-type"), body):
        # The browser and the classifiers must read the same text. An error page is shown like any other.
        body = markup.decode(body, document.header("content-type")).encode(errors="replace")
        return Answer(200, headers | {"content-type": "text/html; charset=utf-8"}, body)
    return Answer(document.status, headers, body) if 200 <= document.status < 600 else Answer()
