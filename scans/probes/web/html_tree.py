"""Builds an lxml tree from the events of lxml's HTML parser, within bounds.

libxml2's own tree ends at the first element that is nested too deep, leaves out what follows `</html>`, and takes
quadratic time over an element's attributes. A page could use each of these to hide from us.
"""

import re
from collections.abc import Mapping
from itertools import islice
from typing import Any, NamedTuple, cast

from lxml import etree

MAX_ELEMENTS = 250_000
MAX_ATTRIBUTES = 500_000
MAX_ATTRIBUTES_PER_ELEMENT = 256
MAX_DEPTH = 512  # deeper elements become siblings, as in Chromium
ESCAPE = "zonewatch-"  # put before a tag's name, it keeps libxml2 from treating the tag specially
# The content of these is text, not markup.
RAW_TEXT = ("script", "style", "title", "textarea", "iframe", "noembed", "noframes", "xmp", "plaintext")

_SINGLE = frozenset({"html", "head", "body"})
_VOID = frozenset({"embed", "keygen", "source", "track", "wbr"})  # those that libxml2 does not know to be empty
_FOREIGN = frozenset({"svg", "math"})
# These end an SVG image or a formula, or hold HTML inside one.
_ENDS_FOREIGN = frozenset(
    """b big blockquote br center code dd div dl dt em embed foreignobject h1 h2 h3 h4 h5 h6 hr i img li listing menu
    meta nobr ol p pre ruby s small span strike strong sub sup table tt u ul var""".split()  # noqa: SIM905
)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # lxml refuses these in a tree
_NAME = re.compile(r"[a-zA-Z_][\w:.-]*")


class LimitReached(Exception):
    """The page is too large or too costly to read any further."""


class _OpenElement(NamedTuple):
    element: etree._Element
    parser_tag: str
    parser_depth: int


def _xml_text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text.replace("\f", " "))


def _xml_attributes(attributes: Mapping[str, str]) -> dict[str, str]:
    return {name: _xml_text(value) for name, value in attributes.items() if _NAME.fullmatch(name)}


class TreeTarget:
    """A parser target: lxml calls `start`, `end`, `data` and `close`. Several parsers in turn may fill one tree."""

    def __init__(self) -> None:
        self.parser_depth = 0  # how many elements libxml2 holds open
        self.foreign_depth = 0  # how many SVG images and formulas are open
        self.open_noscripts = 0
        self.ended_raw_texts = 0
        self.lost_attributes = False
        # Its type stubs lack the return values.
        self._builder = cast(Any, etree.TreeBuilder(parser=etree.HTMLParser()))
        self._singles: dict[str, etree._Element] = {"html": self._builder.start("html", {})}
        self._open: list[_OpenElement] = []  # below html and body, which stay open to the end
        self._elements = 0
        self._attributes = 0

    @property
    def current_tag(self) -> str:
        """The innermost open element's name, as the parser was given it."""
        return self._open[-1].parser_tag if self._open else ""

    def has_started(self, tag: str) -> bool:
        return tag in self._singles

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.parser_depth += 1
        attributes = self._count(attributes)
        name = tag.removeprefix(ESCAPE)
        if name in _SINGLE:
            self._start_single(name, attributes)
            return
        if name in _FOREIGN:
            self.foreign_depth += 1
        elif name in _ENDS_FOREIGN:
            self.foreign_depth = 0
        elif name == "noscript":
            self.open_noscripts += 1
        if len(self._open) == MAX_DEPTH:
            self._end_element()
        element = self._start_element(name, attributes)
        self._open.append(_OpenElement(element, tag, self.parser_depth))
        if name in _VOID:
            self._end_element()

    def end(self, tag: str) -> None:
        if self._open and self._open[-1].parser_depth == self.parser_depth:
            self._end_element()
        self.parser_depth -= 1
        if tag in _FOREIGN and self.foreign_depth:
            self.foreign_depth -= 1
        elif tag == "noscript":
            self.open_noscripts -= 1
        elif tag in RAW_TEXT:
            self.ended_raw_texts += 1

    def data(self, text: str) -> None:
        self._builder.data(_xml_text(text) if _NOT_XML.search(text) else text)

    def close(self) -> None:
        """Ends the elements that one parser has left open."""
        while self._open:
            self._end_element()
        self.parser_depth = self.foreign_depth = self.open_noscripts = 0

    def finish(self) -> etree._Element:
        """Ends the tree, and returns its root."""
        self.close()
        if self.has_started("body"):
            self._builder.end("body")
        self._builder.end("html")
        root = self._singles["html"]
        # lxml's parser holds this target in a cycle, which would keep the tree until the collector next runs.
        del self._builder, self._singles
        return root

    def _count(self, attributes: Mapping[str, str]) -> Mapping[str, str]:
        """Counts an element against the bounds, and returns the attributes that it may keep."""
        if len(attributes) > MAX_ATTRIBUTES_PER_ELEMENT:
            self.lost_attributes = True
            attributes = dict(islice(attributes.items(), MAX_ATTRIBUTES_PER_ELEMENT))
        self._elements += 1
        self._attributes += len(attributes)
        if self._elements >= MAX_ELEMENTS or self._attributes > MAX_ATTRIBUTES:
            raise LimitReached
        return attributes

    def _start_single(self, name: str, attributes: Mapping[str, str]) -> None:
        """Starts html, head or body. As in a browser, a repeated one only adds its attributes to the first."""
        if name == "head" and self.has_started("body"):
            return
        if not self.has_started(name):
            while self._open:
                self._end_element()
            self._singles[name] = self._builder.start(name, {})
            if name == "head":
                self._open.append(_OpenElement(self._singles[name], name, self.parser_depth))
        element = self._singles[name]
        for key, value in _xml_attributes(attributes).items():
            if len(element.attrib) == MAX_ATTRIBUTES_PER_ELEMENT:
                self.lost_attributes = True
                break
            element.set(key, element.get(key, value))

    def _start_element(self, name: str, attributes: Mapping[str, str]) -> etree._Element:
        try:
            element: etree._Element = self._builder.start(name, attributes)
        except ValueError:  # a name or a value that a browser takes and lxml refuses
            name = name if _NAME.fullmatch(name) else "invalid-name"
            element = self._builder.start(name, _xml_attributes(attributes))
        return element

    def _end_element(self) -> None:
        self._builder.end(self._open.pop().element.tag)
