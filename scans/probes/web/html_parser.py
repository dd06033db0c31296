"""Feeds a page to lxml's HTML parser in pieces, to bound its cost and to keep it in step with a browser.

libxml2 splits a page into tags as browsers do, except at the few tags in `_SPECIAL_TAG`. A page could use those to
show a visitor text that we take for a script or a comment.
"""

import re
from typing import Any

from lxml import etree

from scans.probes.web.html_tree import ESCAPE, RAW_TEXT, LimitReached, TreeTarget

# For each end tag libxml2 may search all open elements. This many steps take about a third of a second.
MAX_STEPS = 100_000_000
_STEPS_PER_FEED = 1000
_STEPS_PER_RESTART = 20_000
_FEED_SIZE = 4096  # characters

_SPECIAL_TAG = re.compile(
    rf"<(?P<slash>/?)(?P<name>{'|'.join(RAW_TEXT)}|noscript|html|body)(?=[\s/>])(?P<rest>[^<>]*>)?", re.I | re.A
)


class BoundedParser:
    """Parses one page. Use `markup.parse`."""

    def __init__(self, is_xhtml: bool) -> None:
        self.cut_short = False
        self._is_xhtml = is_xhtml
        self._target = TreeTarget()
        self._parser = self._new_parser()
        self._steps = 0

    def parse(self, source: str) -> etree._Element:
        try:
            position = 0
            for tag in _SPECIAL_TAG.finditer(source):
                # With the tag's "<", or libxml2 would hold back the text before it.
                self._feed_between_tags(source[position : tag.start() + 1])
                self._feed_special_tag(tag)
                position = tag.end()
            self._feed_between_tags(source[position:])
            self._close_parser()
        except (LimitReached, etree.LxmlError):
            self.cut_short = True
        self.cut_short |= self._target.lost_attributes
        return self._target.finish()

    def _new_parser(self) -> Any:
        # `huge_tree` lifts libxml2's limits on the size of a text or an attribute. Our callers cap the whole page.
        parser = etree.HTMLParser(target=self._target, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
        parser.feed(b"<!doctype html>")  # it holds back the first few bytes, and refuses to close without any
        return parser

    def _close_parser(self) -> None:
        self._parser.close()
        self.cut_short |= bool(self._parser.feed_error_log.filter_from_fatals())

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise LimitReached

    def _feed(self, text: str) -> None:
        for start in range(0, len(text), _FEED_SIZE):
            piece = text[start : start + _FEED_SIZE]
            self._parser.feed(piece.encode(errors="replace"))
            self._spend(_STEPS_PER_FEED + piece.count("</") * self._target.parser_depth)

    def _feed_between_tags(self, text: str) -> None:
        ended_before = self._target.ended_raw_texts
        self._feed(text)
        # A script or the like that ends with no end tag was spelt so oddly that we may misread what follows.
        if self._target.ended_raw_texts > ended_before and not self._is_xhtml:
            self.cut_short = True

    def _feed_special_tag(self, tag: re.Match[str]) -> None:
        text = tag[0].removeprefix("<")
        name = tag["name"].lower()
        escaped = f"{tag['slash']}{ESCAPE}{name}{tag['rest'] or ''}"
        if name == "noscript":
            self._feed(text)
            if tag["slash"] and self._target.open_noscripts:
                self._restart()  # a browser ends a noscript here, whatever was left open in it
        elif self._target.current_tag in RAW_TEXT:
            self._feed(text)
        elif name in ("html", "body"):
            # libxml2 would drop a repeated one, and with it such attributes as `lang` and `onload`.
            is_repeated = not tag["slash"] and self._target.parser_depth and self._target.has_started(name)
            self._feed(escaped if is_repeated else text)
        elif self._target.foreign_depth or self._target.current_tag == ESCAPE + name:
            self._feed(escaped)  # in an SVG image its content is markup
        elif text.endswith("/>") and not self._is_xhtml:
            self._feed(f"{text[:-1]} >")  # HTML ignores the slash, so `<script/>` goes on to `</script>`
        else:
            self._feed(text)

    def _restart(self) -> None:
        """Lets a new parser go on from here, into the same tree."""
        self._spend(_STEPS_PER_RESTART)
        self._close_parser()
        self._parser = self._new_parser()
