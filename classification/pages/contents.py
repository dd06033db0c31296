"""Collects a page's text, links, fields and so on, in one walk over its tree."""

import re
from dataclasses import dataclass, field

from lxml import etree

MAX_DESCRIBED = 60_000  # fields, scripts and the like, each of which costs the classifiers more than other elements
_MAX_VALUE = 300  # characters of an attribute
_MAX_HEADINGS = 4
_MAX_HEADING_PIECES = 20
_MAX_FALLBACKS = 5
_LABEL_LENGTH = 40

UNFILLABLE = frozenset({"hidden", "submit", "button", "image", "reset", "checkbox", "radio", "search"})
_NOT_TEXT = frozenset({"script", "style", "title", "option", "textarea", "noscript", "noframes", "iframe", "noembed"})
_FRAMES = frozenset({"iframe", "frame", "embed", "object"})
_FIELDS = frozenset({"input", "select", "textarea"})
_DESCRIBED = _FRAMES | _FIELDS | {"link", "meta", "form", "script"}
_HEADINGS = frozenset({"h1", "h2"})
_NAMING_ATTRIBUTES = frozenset({"class", "id", "itemtype"})
_HIDING_STYLE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(?:left|top|text-indent)\s*:\s*-\d{3}"
    r"|(?<![\w-])(?:opacity|font-size|height)\s*:\s*0(?![.\d])"
)
# The first have no content, and the last two are hidden only until the page has loaded.
_NEVER_HIDDEN = frozenset({"img", "input", "br", "hr", "link", "meta", "embed", "frame", "source", "html", "body"})
_MOUNT_IDS = frozenset({"app", "root", "__next", "__nuxt", "___gatsby", "app-root", "q-app", "react-root", "svelte"})
_COVERS_WINDOW = re.compile(r"height:100d?vh|^(?=.*position:fixed)(?=.*(?<![a-z-])height:100%)")
_NO_PAGE = re.compile(r"(?!https?:|data:|javascript:)[a-z]+:", re.I)  # such as about:blank, or an app's scheme
_TAG = re.compile(r"<[^<>]*>")


@dataclass(frozen=True, slots=True)
class FormField:
    kind: str  # an input's type, or `select` or `textarea`
    name: str  # its name, id and placeholder
    before: str  # the text just before it, which is often its label; empty if the field cannot be filled in
    place: int = field(default=0, compare=False)  # how many of the page's pieces come before it
    action: str = field(default="", compare=False)  # of the last form that starts before it


def _value(element: etree._Element, name: str) -> str:
    return element.get(name, "").strip()[:_MAX_VALUE]


def _is_hidden(element: etree._Element) -> bool:
    """Goes by the element's own attributes: no style sheet is read."""
    if element.tag == "template" or element.get("hidden") is not None:
        return True
    style = element.get("style")
    return bool(style and _HIDING_STYLE.search(style.lower()))


def _is_empty(element: etree._Element) -> bool:
    return next(iter(element), None) is None and not (element.text or "").strip()


class PageContents:
    """What a page holds. With `skip_hidden`, hidden elements give no text, links, resources or names."""

    def __init__(self, root: etree._Element, *, skip_hidden: bool = False) -> None:
        self.tags: list[str] = []
        self.title = ""
        self.language = (_value(root, "lang") or _value(root, "xml:lang")).lower()  # as declared
        self.pieces: list[str] = []  # of text, split at each tag
        self.shown_pieces: list[str] = []  # those that are neither hidden nor in a noscript
        self.fallback: list[str] = []  # what is shown only without scripts or frames
        self.links: list[str] = []
        self.resources: list[str] = []
        self.names: list[str] = []  # classes, ids and other names that the page's software chose
        self.inline_scripts: list[str] = []
        self.handlers: list[str] = []  # scripts in attributes, which run as the page loads
        self.meta: dict[str, str] = {}
        self.generators: list[str] = []
        self.fields: list[FormField] = []
        self.actions: list[str] = []  # of forms
        self.style_urls: list[str] = []
        self.script_urls: list[str] = []
        self.refreshes: list[str] = []  # those that a browser with scripts obeys
        self.hidden_links = 0
        self.has_hidden = False
        self.has_empty_mount = False  # an element of the kind that an app is drawn into
        self.has_frame = False
        self.is_covered_by_frame = False
        self.runs_scripts = False
        self.has_too_many_elements = False
        self._skip_hidden = skip_hidden
        self._headings: list[list[str]] = []
        self._has_title = False
        self._in_heading = False
        self._hidden_by: etree._Element | None = None  # the outermost hidden element that is open
        self._open_noscripts = 0
        self._open_images = 0
        self._described = 0
        self._described_names: list[str] = []
        self._walk(root)
        self.names += self._described_names
        self.headings = [" ".join(pieces)[:200] for pieces in self._headings]

    def _walk(self, root: etree._Element) -> None:
        for event, element in etree.iterwalk(root, events=("start", "end")):
            if event == "end":
                self._end(element)
            elif self._described < MAX_DESCRIBED:
                self._start(element)
            else:
                self.has_too_many_elements = True
                return

    @property
    def _is_skipping(self) -> bool:
        return self._skip_hidden and self._hidden_by is not None

    def _start(self, element: etree._Element) -> None:
        tag = str(element.tag)
        self.tags.append(tag)
        if self._hidden_by is None and tag not in _NEVER_HIDDEN and _is_hidden(element):
            self._hidden_by = element
            self.has_hidden = True
        if tag == "app-root" or element.get("id") in _MOUNT_IDS:
            self.has_empty_mount |= _is_empty(element)
        if not self._is_skipping:
            self._read_attributes(tag, element)
        if tag in _DESCRIBED:
            self._describe(tag, element)
        elif tag in _HEADINGS:
            self._in_heading = len(self._headings) < _MAX_HEADINGS
            if self._in_heading:
                self._headings.append([])
        elif tag == "noscript":
            self._open_noscripts += 1
        elif tag == "svg":
            self._open_images += 1
        if tag in _NOT_TEXT:
            self._read_unshown_text(tag, element.text or "")
        elif text := element.text:
            self._read_text(text)

    def _end(self, element: etree._Element) -> None:
        tag = element.tag
        if tag in _HEADINGS:
            self._in_heading = False
        elif tag == "noscript":
            self._open_noscripts -= 1
        elif tag == "svg":
            self._open_images -= 1
        if element is self._hidden_by:
            self._hidden_by = None
        if text := element.tail:
            self._read_text(text)

    def _read_text(self, text: str) -> None:
        piece = text.strip()
        if not piece or self._is_skipping:
            return
        self.pieces.append(piece)
        if self._hidden_by is None and not self._open_noscripts:
            self.shown_pieces.append(piece)
        if self._in_heading and len(self._headings[-1]) < _MAX_HEADING_PIECES:
            self._headings[-1].append(piece)

    def _read_unshown_text(self, tag: str, text: str) -> None:
        if tag == "script" and text:
            self.inline_scripts.append(text)
        elif tag == "title" and not self._has_title and not self._open_images:
            self.title = text
            self._has_title = True
        elif tag in ("noscript", "noframes") and len(self.fallback) < _MAX_FALLBACKS:
            self.fallback.append(_TAG.sub(" ", text[:2000]))

    def _read_attributes(self, tag: str, element: etree._Element) -> None:
        for name, value in element.items():
            if name in _NAMING_ATTRIBUTES:
                self.names.append(value)
            elif name == "href" and tag == "a":
                self.links.append(value.strip()[:_MAX_VALUE])
                self.hidden_links += self._hidden_by is not None
            elif name in ("src", "href") and not value.startswith("data:"):
                self.resources.append(value.strip()[:_MAX_VALUE])
            elif name.startswith("data-"):
                self.names.append(name)
            elif name in ("onload", "onerror"):
                self.handlers.append(value)
                self.runs_scripts = True

    def _describe(self, tag: str, element: etree._Element) -> None:
        self._described += 1
        if tag in _FIELDS:
            self._read_field(tag, element)
        elif tag in _FRAMES:
            self._read_frame(element)
        elif tag == "link":
            self._read_link(element)
        elif tag == "script":
            self._read_script(element)
        elif tag == "meta":
            self._read_meta(element)
        else:
            self.actions.append(_value(element, "action"))

    def _read_field(self, tag: str, element: etree._Element) -> None:
        kind = tag
        if tag == "input":
            kind = _value(element, "type").lower() or "text"
        before = ""
        if kind not in UNFILLABLE:
            before = " ".join(piece[-_LABEL_LENGTH:] for piece in self.pieces[-2:])
        name = " ".join(_value(element, key) for key in ("name", "id", "placeholder"))
        if spoken := _value(element, "aria-label"):
            name += f" {spoken}"
        action = self.actions[-1] if self.actions else ""
        self.fields.append(FormField(kind, name, before[-_LABEL_LENGTH:], len(self.pieces), action))
        self._described_names.append(_value(element, "name"))

    def _read_frame(self, element: etree._Element) -> None:
        style = "".join(_value(element, "style").lower().split())
        url = _value(element, "src") or _value(element, "data")
        has_page = element.get("srcdoc") is not None or (url and not _NO_PAGE.match(url))
        if has_page and "display:none" not in style and not self._open_noscripts:
            self.has_frame = True
            self.is_covered_by_frame |= element.tag == "frame" or bool(_COVERS_WINDOW.search(style))

    def _read_link(self, element: etree._Element) -> None:
        relation = _value(element, "rel").lower()
        if relation == "canonical":
            self.meta.setdefault("canonical", _value(element, "href"))
        elif "stylesheet" in relation:
            self.style_urls.append(_value(element, "href"))
        self._described_names.append(relation)

    def _read_script(self, element: etree._Element) -> None:
        kind = _value(element, "type").lower()
        self.runs_scripts |= not kind or "script" in kind or kind == "module"
        if url := _value(element, "src"):
            self.script_urls.append(url)

    def _read_meta(self, element: etree._Element) -> None:
        content = _value(element, "content")
        header = _value(element, "http-equiv").lower()
        name = (_value(element, "name") or _value(element, "property") or header).lower()
        if name == "generator":
            self.generators.append(content)
        elif name:
            self.meta.setdefault(name, content)
            self._described_names.append(name)
        if header == "refresh" and not self._open_noscripts:
            self.refreshes.append(content)
