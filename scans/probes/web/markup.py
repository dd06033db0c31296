"""Reads a body as a browser would: its type, its text and its tree. All of the product reads pages through here."""

import codecs
import re
from dataclasses import dataclass

from lxml import etree
from w3lib.encoding import html_to_unicode

from scans.probes.web.html_parser import BoundedParser

_HTML_START = re.compile(
    r"\s*<(?:!doctype html|html|head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p|meta|!--|\?xml)\b"
    r"|\s*<!--",
    re.I,
)
_XHTML = "application/xhtml+xml"
_UNKNOWN_TYPES = ("unknown/unknown", "application/unknown", "*/*")


@dataclass(frozen=True, slots=True)
class ParsedHtml:
    root: etree._Element
    cut_short: bool  # some of the source was left unread, or may have been misread


def _media_type(content_type: str) -> str:
    return re.split("[;,]", content_type)[0].strip().lower()


def is_html(content_type: str, body: bytes) -> bool:
    """Goes by the content type, and by the start of the body only if there is none."""
    media_type = _media_type(content_type)
    if "/" in media_type and media_type not in _UNKNOWN_TYPES:
        return media_type in ("text/html", _XHTML)
    return bool(_HTML_START.match(decode(body[:1024])))


def _utf8_if_valid(body: bytes) -> str | None:
    try:
        codecs.utf_8_decode(body, "strict", False)  # not final: a size cap may have cut the last character
    except UnicodeDecodeError:
        return None
    return "utf-8"


def decode(body: bytes, content_type: str = "") -> str:
    """Decodes by byte order mark, header, meta tag, valid UTF-8, else windows-1252."""
    _, text = html_to_unicode(content_type, body, default_encoding="windows-1252", auto_detect_fun=_utf8_if_valid)
    return text


def parse(source: str, content_type: str = "") -> ParsedHtml:
    """Parses a page into a tree without comments, however broken, empty or hostile it is."""
    parser = BoundedParser(is_xhtml=_media_type(content_type) == _XHTML)
    root = parser.parse(source.replace("\0", ""))
    return ParsedHtml(root, parser.cut_short)
