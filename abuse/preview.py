"""Rewrites a stored page so that it looks much the same, and can neither run, fetch nor navigate.

The sandbox and the policy in HEADERS are the browser's guard. This is the second: the page is written anew from a list
of harmless elements and attributes. nh3, which parses as a browser does, then holds the result to the same list.
"""

import base64
import re
from collections.abc import Callable, Iterator
from datetime import timedelta
from html import escape
from string import punctuation
from urllib.parse import quote, urljoin

import nh3
from lxml import etree

from abuse.defang import defang
from abuse.models import EvidencePage
from scans.limits import cutoffs
from scans.models import Capture
from scans.probes.contract import Document
from scans.probes.web import markup
from scans.revisits import fetches

HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'self'",
    "X-Frame-Options": "SAMEORIGIN",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_START = (
    '<!doctype html><meta charset="utf-8"><title>Stored page</title>'
    "<style>html{background:#fff}:where(a[title]){color:#00e;text-decoration:underline}</style>"
)
ASSET_BUDGET = 6_000_000  # bytes of stored images and style sheets that one preview may take in

# In badly nested markup, a browser's parser and nh3's copy each open formatting element into every later one.
_COPY_BUDGET = 30_000_000  # bytes that such copies may take
_BYTES_PER_COPY = 200  # besides the start tag


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VOID = frozenset(["br", "col", "hr", "img", "input", "wbr"])
_KEPT = _VOID | _names(
    """a abbr address article aside b big blockquote button caption center cite code colgroup dd del details div
    dl dt em fieldset figcaption figure font footer h1 h2 h3 h4 h5 h6 header i ins label legend li main mark
    nav ol option p pre s section select small span strike strong sub summary sup table tbody td textarea
    tfoot th thead time tr u ul"""
)
_FORMATTING = _names("a b big code em font i s small strike strong u")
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


class _PreviewWriter:
    """Writes a tree as harmless markup, with its stored images and style sheets taken in."""

    def __init__(self, url: str, find_asset: FindAsset) -> None:
        self.url = url
        self.find_asset = find_asset
        self.budget = ASSET_BUDGET
        self.copy_budget = _COPY_BUDGET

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
        """Returns an image as a data URL, or an empty string if it is not stored."""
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
        if target := element.get("href" if element.tag == "a" else "action"):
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

    def may_copy(self, element: etree._Element, start_tag: str) -> bool:
        """Charges the budget with the most copies that a formatting element can cause."""
        if self.copy_budget > 0:
            descendants = int(element.xpath("count(.//*)"))
            self.copy_budget -= descendants * (len(start_tag) + _BYTES_PER_COPY)
        return self.copy_budget > 0

    def tags(self, element: etree._Element) -> tuple[str, str]:
        """Returns an element's start tag and end tag, which are empty if it loses them."""
        name = "div" if element.tag == "form" else str(element.tag)
        if name not in _KEPT:
            return "", ""
        start_tag = self.start_tag(name, element)
        if name in _FORMATTING and not self.may_copy(element, start_tag):
            return f"<span{start_tag.removeprefix(f'<{name}')}", "</span>"
        return start_tag, "" if name in _VOID else f"</{name}>"

    def write(self, root: etree._Element) -> Iterator[str]:
        end_tags: list[str] = []
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in walk:
            if event == "end":
                yield end_tags.pop() + escape(element.tail or "")
                continue
            start_tag, end_tag = self.tags(element)
            end_tags.append(end_tag)
            if element.tag in _DROPPED:
                walk.skip_subtree()
            elif element.tag in ("style", "link"):
                yield self.style_sheet(element)
            elif element.tag in _EMBEDDING:
                source = defang(element.get("src") or element.get("data") or "")
                yield f'<div style="border:1px dashed gray;padding:4px">[{element.tag!s} {escape(source)}]</div>'
            else:
                yield start_tag + escape(element.text or "")


def _only_data_images(tag: str, attribute: str, value: str) -> str | None:
    return None if attribute == "src" and not _DATA_IMAGE.fullmatch(value) else value


def _last_pass(written: str) -> str:
    return nh3.clean(
        written,
        tags={*_KEPT, "style"},
        clean_content_tags=set(_DROPPED),
        attributes={"*": {*_ATTRIBUTES, "style", "title", "disabled"}, "img": {"src"}, "input": {"type"}},
        attribute_filter=_only_data_images,
        url_schemes={"data"},
        link_rel=None,
    )


def sanitise(source: str, url: str = "", find_asset: FindAsset = lambda _: None, content_type: str = "") -> str:
    """Rewrites a page's source as a whole document that is safe to show."""
    root = markup.parse(source, content_type).root
    writer = _PreviewWriter(url, find_asset)
    content = _last_pass("".join(writer.write(root)))
    # nh3 cleans fragments, and would drop the body's tag with its colours and classes.
    body = root.find("body")
    body_tag = "" if body is None else writer.start_tag("body", body)
    return _START + body_tag + content


def _stored_assets(page: EvidencePage) -> FindAsset:
    """Makes a function that finds the images and style sheets that a content scan stored with this page."""
    near = timedelta(hours=2)
    since = max(page.collected_at - near, cutoffs()["content"])
    assets = Capture.objects.filter(status=200).exclude(content_type="text/html")
    stored = fetches(page.case.domain_id, since, page.collected_at + near, among=assets, latest=1000)
    by_nearness = sorted(stored, key=lambda each: abs(each.collected_at - page.collected_at), reverse=True)
    by_url = {fetch.url: fetch for fetch in by_nearness}
    read: dict[str, Document | None] = {}

    def find(url: str) -> Document | None:
        if not (fetch := by_url.get(url) or by_url.get(quote(url, safe=punctuation))):
            return None
        if fetch.url not in read:
            try:
                read[fetch.url] = fetch.read()
            except OSError:
                read[fetch.url] = None
        return read[fetch.url]

    return find


def source_of(page: EvidencePage) -> str:
    return markup.decode(bytes(page.body), page.content_type)


def render(page: EvidencePage) -> str:
    if page.is_image:
        source = f"data:{page.content_type};base64,{base64.b64encode(page.body).decode()}"
        return f'{_START}<img alt="The attached image" style="max-width:100%" src="{escape(source)}">'
    if not markup.is_html(page.content_type, bytes(page.body)):
        return sanitise(f"<pre>{escape(source_of(page)[:100_000])}</pre>")
    return sanitise(source_of(page), page.url, _stored_assets(page), page.content_type)
