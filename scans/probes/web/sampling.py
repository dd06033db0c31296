"""Samples a site that many domains redirect to, each to a URL of its own, as those of a domain seller do.

URLs of one site and one shape form a group. Once enough of a group's pages have been fetched and have proved alike,
one of them stands for the rest. A platform whose customers' pages differ is never sampled.
"""

import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

import msgspec

from scans.probes.contract import Document, Shared, SharedEntry
from scans.probes.names import to_unicode
from scans.probes.web import markup
from scans.probes.web.urls import split

MIN_PAGES = 4
MIN_REQUESTS = 8  # fewer than this are no burden, and each domain gets its own page
MAX_PAGES = 20  # a group that has not proved alike by then is given up

_ALIKE = 0.7  # the share of their words that two pages have in common
_MAJORITY = 0.8
_MAX_WORDS = 1000
_MAX_BODY = 200_000
_KEPT_HEADERS = ("content-type", "cf-mitigated", "x-amzn-waf-action")  # others may name the domain
_WORD = re.compile(r"[^\W\d_]{2,}")
_NAME = "{name}"


class SamplePage(msgspec.Struct, array_like=True):
    """One page of a group."""

    site: str  # where the domain's redirects ended
    requests: int  # that it cost, beyond the domain's own site
    status: int
    headers: tuple[tuple[str, str], ...]
    words: frozenset[int]  # hashes, without the domain's own name
    packed_body: bytes

    def resembles(self, other: "SamplePage") -> bool:
        if (self.site, self.status) != (other.site, other.status):
            return False
        return len(self.words & other.words) >= _ALIKE * len(self.words | other.words)

    def standing_for(self, url: str) -> Document:
        return Document(url, self.status, self.headers, zlib.decompress(self.packed_body))


def group_of(url: str, domain: str) -> str:
    """Names a URL's group. The name has the form of a host on the URL's site, so that erasure finds it."""
    parts = split(url)
    path, _, query = parts.target.lower().partition("?")
    label = domain.partition(".")[0]
    segments = [_NAME if label in each or re.search(r"\d", each) else each for each in path.rstrip("/").split("/")]
    parameters = sorted(each.partition("=")[0] if "=" in each else "" for each in query.split("&"))
    if _NAME not in segments and not query:
        segments[-1] = _NAME  # nothing else can tell its URLs apart
    shape = hashlib.sha256(repr((segments, parameters, "robots.txt" in parts.target)).encode()).hexdigest()[:16]
    return f"sample-{shape}.{parts.site}"


def may_be_sample(page: Document) -> bool:
    """Says whether a page may stand for others. A transient failure may not, nor a robots.txt, which must be read."""
    if page.truncated or page.status == 429 or page.status >= 500:
        return False
    return page.status >= 400 or markup.is_html(page.header("content-type"), page.body)


def sample_page(page: Document, requests: int, domain: str) -> SamplePage:
    """Describes the page that a domain's redirect led to."""
    body = page.body[:_MAX_BODY]
    content_type = page.header("content-type")
    tree = markup.parse(markup.decode(body, content_type), content_type).root
    texts = tree.xpath("//text()[not(parent::script or parent::style)]")
    words = list(dict.fromkeys(_WORD.findall(" ".join(texts).lower())))[:_MAX_WORDS]
    own = set(_WORD.findall(f"{domain} {to_unicode(domain)}"))
    return SamplePage(
        site=split(page.url).site,
        requests=requests,
        status=page.status,
        headers=tuple((name, value) for name, value in page.headers if name.lower() in _KEPT_HEADERS),
        words=frozenset(zlib.crc32(word.encode()) for word in words if word not in own),
        packed_body=zlib.compress(body, 1),
    )


def representative(pages: Sequence[SamplePage]) -> SamplePage | None:
    """Gives a page that may stand for the rest of its group, if there is one."""
    if len(pages) < MIN_PAGES or sum(page.requests for page in pages) < MIN_REQUESTS:
        return None
    needed = max(MIN_PAGES, _MAJORITY * len(pages))
    return next((page for page in pages if sum(map(page.resembles, pages)) >= needed), None)


class Samples:
    """The samples that one call of the probe knows of. All workers share them."""

    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._pages: dict[str, dict[str, SamplePage]] = defaultdict(dict)  # by group and key
        self._chosen: dict[str, SamplePage | None] = {}

    def load(self, groups: Iterable[str], again: bool = False) -> None:
        """Reads these groups from the store. Each is read once, unless `again` is set and it is still open."""
        named = set(filter(None, groups))
        wanted = {group for group in named if group not in self._chosen or (again and self.is_open(group))}
        if not wanted:
            return
        for key, value in self._shared.recall(wanted).items():
            group = key.partition(" ")[0]
            with suppress(msgspec.DecodeError):
                self._pages[group][key] = msgspec.msgpack.decode(value, type=SamplePage)
        for group in wanted:
            self._choose(group)

    def add(self, group: str, page: SamplePage, domain: str) -> None:
        """Takes one page from each domain."""
        key = f"{group} {hashlib.sha256(domain.encode()).hexdigest()[:16]}"
        self.load([group])
        if self.is_open(group) and key not in self._pages[group]:
            self._pages[group][key] = page
            self._shared.remember([SharedEntry(group, key, msgspec.msgpack.encode(page))])
            self._choose(group)

    def find(self, group: str) -> SamplePage | None:
        return self._chosen.get(group)

    def is_open(self, group: str) -> bool:
        """May more pages yet show that the group is alike?"""
        return bool(group) and not self.find(group) and len(self._pages[group]) < MAX_PAGES

    def _choose(self, group: str) -> None:
        self._chosen[group] = representative(list(self._pages[group].values()))
