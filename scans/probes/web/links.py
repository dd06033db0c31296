"""The URLs that a page or a style sheet refers to: normalised, in order, each once."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from lxml import etree

from scans.probes.contract import Document
from scans.probes.web import markup
from scans.probes.web.urls import BadUrl, normalise

MAX_LINKS = 5000

_IN_CSS = re.compile(
    r"""/\*.*?(?:\*/|\Z)|@font-face\s*\{[^}]*"""  # comments and fonts are skipped
    r"""|url\(\s*["']?([^"'()\s]{1,2000})["']?\s*\)|@import\s*["']([^"']{1,2000})["']""",
    re.I | re.S,
)
_IN_SRCSET = re.compile(r"([^\s,]\S*)(?:(?<=,)|[^,]*)")
_WITH_SCRIPT_OR_IMAGE = ("script", "img", "source", "input", "link", "style")


def _resolved(references: Iterable[str | None], base: str) -> list[str]:
    found: dict[str, None] = {}
    for reference in dict.fromkeys(islice(references, MAX_LINKS)):
        if reference and reference.strip()[:1] not in ("", "#"):
            with suppress(BadUrl):
                found[normalise(reference, base)] = None
    return list(found)


def tree_and_base(page: Document) -> tuple[etree._Element, str]:
    """Parses a page, and finds the URL that its links are relative to."""
    kind = page.header("content-type")
    source = markup.decode(page.body, kind) if markup.is_html(kind, page.body) else ""
    tree = markup.parse(source, kind).root
    bases = _resolved((base.get("href") for base in tree.iter("base")), page.url)
    return tree, bases[0] if bases else page.url


def _relations(element: etree._Element) -> list[str]:
    return element.get("rel", "").lower().split()


def _in_css(css: str) -> Iterator[str]:
    return (match[1] or match[2] for match in _IN_CSS.finditer(css) if match.lastindex)


def _in_page(tree: etree._Element) -> Iterator[str | None]:
    for element in tree.iter(*_WITH_SCRIPT_OR_IMAGE):
        if element.tag == "style":
            yield from _in_css(element.text or "")
        elif element.tag == "link":
            if "stylesheet" in (relations := _relations(element)) or "modulepreload" in relations:
                yield element.get("href")
        elif element.tag != "source":  # whose `src` is a film or a sound
            yield element.get("src")
    for element in tree.iter("img", "source"):
        yield from (candidate.rstrip(",") for candidate in _IN_SRCSET.findall(element.get("srcset", "")))
    for style in tree.xpath("//@style"):
        yield from _in_css(style)


def asset_links(page: Document) -> tuple[list[str], list[str]]:
    """Lists the favicons that a page names, and its other images, style sheets and scripts."""
    tree, base = tree_and_base(page)
    icons = (link.get("href") for link in tree.iter("link") if "icon" in _relations(link))
    return _resolved(icons, base), _resolved(_in_page(tree), base)


def style_links(sheet: Document) -> list[str]:
    """Lists the images and further sheets that a style sheet uses."""
    return _resolved(_in_css(markup.decode(sheet.body, sheet.header("content-type"))), sheet.url)


def page_links(page: Document) -> list[str]:
    """Lists the pages that a crawler may go on to: none that `nofollow` covers, in a link, a meta tag or a header."""
    tree, base = tree_and_base(page)
    rules = [value for name, value in page.headers if name.lower() == "x-robots-tag"]
    for meta in tree.iter("meta"):
        if meta.get("name", "").lower() in ("robots", "zonewatch"):
            rules.append(meta.get("content", ""))
    if {"nofollow", "none"} & set(re.split(r"[\s,]+", " ".join(rules).lower())):
        return []
    links = (link for link in tree.iter("a", "area", "frame", "iframe") if "nofollow" not in _relations(link))
    return _resolved((link.get("href") or link.get("src") for link in links), base)
