"""Rewrites a stored page so that it looks much the same, and can neither run, fetch nor navigate.

The sandbox and the policy in HEADERS are the browser's guard. This is the second: the page is written anew from a list
of harmless elements and attributes, so nothing that a browser reads differently from lxml gets through.
"""

import base64
import re
from collections.abc import Callable, Iterator
from datetime import timedelta
from html import escape
from string import punctuation
from urllib.parse import quote, urljoin

from lxml import etree

from abuse.defang import defang
from abuse.models import EvidencePage
from scans.limits import cutoffs
from scans.models import Capture
from scans.probes.contract import Document
from scans.probes.web import markup
from scans.warc import read_capture

HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'self'",
    "X-Frame-Options": "SAMEORIGIN",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
ASSET_BUDGET = 6_000_000  # bytes of stored images and style sheets that one preview may take in


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VOID = frozenset(["br", "col", "hr", "img", "input", "wbr"])
_KEPT = _VOID | _names(
    """a abbr address article aside b big blockquote body button caption center cite code colgroup dd del details div
    dl dt em fieldset figcaption figure font footer h1 h2 h3 h4 h5 h6 header i ins label legend li main mark
    nav ol option p pre s section select small span strike strong sub summary sup table tbody td textarea
    tfoot th thead time tr u ul"""
)
_CLOSED = _KEPT - _VOID
# Their content is not text for a reader. Any other unknown element loses only its tags.
_DROPPED = frozenset(["math", "noembed", "noframes", "script", "svg", "template", "title"])
_EMBEDDING = frozenset(["applet", "embed", "frame", "iframe", "object"])
_CONTROLS = frozenset(["button", "input", "select", "textarea"])
_ATTRIBUTES = _names(
    """align alt bgcolor border cellpadding cellspacing class color colspan dir face height hidden id lang open
    placeholder rowspan size valign value width"""
)
_INPUT_TYPES = frozenset(["button", "checkbox", "hidden", "radio", "submit"])
_DATA_IMAGE = re.compile(r"data:image/[a-z0-9.+-]+;base64,[a-z0-9+/=]*", re.I)
_CSS_ESCAPE = re.compile(r"\\(?=[a-z0-9\s])", re.I)  # could spell a function's name
_CSS_FETCH = re.compile(
    r"""url\(\s*+["']?([^"'()\s]*+)["']?\s*+\)|(?:url|src|image|image-set|expression)\(|@import""", re.I
)

FindAsset = Callable[[str], Document | None]


class _Writer:
    def __init__(self, url: str, find_asset: FindAsset) -> None:
        self.url, self.find_asset, self.budget = url, find_asset, ASSET_BUDGET

    def asset(self, base: str, reference: str) -> Document | None:
        try:
            document = self.find_asset(urljoin(base, reference.strip()).partition("#")[0])
        except ValueError:
            return None
        if document is None or len(document.body) > self.budget:
            return None
        self.budget -= len(document.body)
        return document

    def image(self, base: str, reference: str) -> str:
        """As a data URL, or empty."""
        if not _DATA_IMAGE.fullmatch(reference) and (document := self.asset(base, reference)):
            kind = document.header("content-type").partition(";")[0].strip()
            reference = f"data:{kind};base64,{base64.b64encode(document.body).decode()}"
        return reference if _DATA_IMAGE.fullmatch(reference) else ""

    def css(self, base: str, text: str) -> str:
        def replace(match: re.Match[str]) -> str:
            if match[1] is None:
                return "@blocked" if match[0].startswith("@") else "blocked("
            return f"url({image})" if (image := self.image(base, match[1])) else " none "

        return _CSS_FETCH.sub(replace, _CSS_ESCAPE.sub("_", text)).replace("<", " ")

    def style_sheet(self, element: etree._Element) -> str:
        if "print" in element.get("media", ""):
            return ""
        if element.tag == "style":
            return f"<style>{self.css(self.url, element.text or '')}</style>"
        if "stylesheet" in element.get("rel", "").lower() and (sheet := self.asset(self.url, element.get("href", ""))):
            return f"<style>{self.css(sheet.url, markup.decode(sheet.body, sheet.header('content-type')))}</style>"
        return ""

    def start_tag(self, name: str, element: etree._Element) -> str:
        values = {key: value for key, value in element.items() if key in _ATTRIBUTES}
        if style := element.get("style"):
            values["style"] = self.css(self.url, style)
        if target := element.get("href") if element.tag == "a" else element.get("action"):
            values["title"] = f"Leads to {defang(target)}"
        if name == "img" and (image := self.image(self.url, element.get("src", ""))):
            values["src"] = image
        if name in _CONTROLS:
            values["disabled"] = ""  # nobody types into it, and no password manager fills it
        if name == "input" and (kind := element.get("type", "").lower()):
            values["type"] = kind if kind in _INPUT_TYPES else "text"
            if kind == "password":
                values.setdefault("placeholder", "(password)")
        return f"<{name}" + "".join(f' {key}="{escape(value)}"' for key, value in values.items()) + ">"

    def write(self, root: etree._Element) -> Iterator[str]:
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in walk:
            tag = str(element.tag)
            name = "div" if tag == "form" else tag
            if event == "end":
                yield (f"</{name}>" if name in _CLOSED else "") + escape(element.tail or "")
            elif tag in _DROPPED:
                walk.skip_subtree()
            elif tag in ("style", "link"):
                yield self.style_sheet(element)
            elif tag in _EMBEDDING:
                source = defang(element.get("src") or element.get("data") or "")
                yield f'<div style="border:1px dashed gray;padding:4px">[{tag} {escape(source)}]</div>'
            else:
                yield (self.start_tag(name, element) if name in _KEPT else "") + escape(element.text or "")


def sanitise(source: str, url: str = "", find_asset: FindAsset = lambda _: None) -> str:
    start = '<!doctype html><meta charset="utf-8"><title>Stored page</title>'
    plain = "<style>html{background:#fff}:where(a[title]){color:#00e;text-decoration:underline}</style>"
    return start + plain + "".join(_Writer(url, find_asset).write(markup.parse(source).root))


def _stored_assets(page: EvidencePage) -> FindAsset:
    """The images and style sheets that a content scan stored with this page, if one did."""
    near = timedelta(hours=2)
    captures = Capture.objects.filter(
        domain=page.case.domain_id,
        collected_at__gte=max(page.collected_at - near, cutoffs()["content"]),
        collected_at__lte=page.collected_at + near,
        status=200,
    ).exclude(content_type="text/html")
    by_nearness = sorted(captures[:1000], key=lambda each: abs(each.collected_at - page.collected_at), reverse=True)
    by_url = {capture.url: capture for capture in by_nearness}
    read: dict[int, Document | None] = {}

    def find(url: str) -> Document | None:
        if not (capture := by_url.get(url) or by_url.get(quote(url, safe=punctuation))):
            return None
        if capture.pk not in read:
            try:
                read[capture.pk] = read_capture(capture)
            except OSError:
                read[capture.pk] = None
        return read[capture.pk]

    return find


def source_of(page: EvidencePage) -> str:
    return markup.decode(bytes(page.body), page.content_type)


def render(page: EvidencePage) -> str:
    if not markup.is_html(page.content_type, bytes(page.body)):
        return sanitise(f"<pre>{escape(source_of(page)[:100_000])}</pre>")
    return sanitise(source_of(page), page.url, _stored_assets(page))
