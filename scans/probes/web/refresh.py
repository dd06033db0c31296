"""Finds where a page's Refresh header or meta tag sends a browser."""

import re
from typing import NamedTuple

from scans.probes.contract import Document
from scans.probes.web import links, markup
from scans.probes.web.urls import BadUrl, normalise

MAX_SECONDS = 5  # a page that stays longer is there to be read

# The HTML standard's "shared declarative refresh steps".
_DECLARATION = re.compile(
    r"\s*(?=[0-9.])([0-9]*)[0-9.]*(?:(?=[\s;,])\s*[;,]?\s*(?:url\s*=\s*)?(.*))?", re.I | re.S | re.A
)
# Spares most pages the parsing. The value may be spelt with character references. A pattern that starts with a letter
# of either case is tried at every position, and takes several times as long.
_MAY_HAVE_TAG = re.compile(r"""-equiv\s*=\s*["']?(?:refresh|[a-z]{0,6}&)""", re.I)
_INERT = ("noscript", "template")  # a visitor's browser runs scripts


class Refresh(NamedTuple):
    seconds: int
    reference: str  # empty: the page itself


def parse(text: str) -> Refresh | None:
    if not (match := _DECLARATION.fullmatch(text)):
        return None
    digits = match[1].lstrip("0")[:9]
    reference = match[2] or ""
    if reference.startswith(("'", '"')):
        reference = reference[1:].partition(reference[0])[0]
    return Refresh(int(digits or 0), reference.strip())


def _declared(page: Document) -> list[tuple[Refresh, str]]:
    """Gives each refresh that the page declares, with the URL that it is relative to."""
    texts = [(page.header("refresh"), page.url)]
    kind = page.header("content-type")
    if markup.is_html(kind, page.body) and _MAY_HAVE_TAG.search(markup.decode(page.body, kind)):
        tree, base = links.tree_and_base(page)
        for meta in tree.iter("meta"):
            if meta.get("http-equiv", "").lower() == "refresh" and next(meta.iterancestors(*_INERT), None) is None:
                texts.append((meta.get("content", ""), base))
    return [(refresh, base) for text, base in texts if (refresh := parse(text))]


def target_of(page: Document) -> str:
    """Gives the other URL that the page soon sends a browser to, if there is one."""
    if not (declared := _declared(page)):
        return ""
    refresh, base = min(declared, key=lambda each: each[0].seconds)
    if refresh.seconds > MAX_SECONDS or not refresh.reference:
        return ""
    try:
        target = normalise(refresh.reference, base)
    except BadUrl:  # the browser stays on the page
        return ""
    return "" if target == page.url else target
