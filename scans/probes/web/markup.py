"""Reads a body as a browser would: its type, its encoding, and its tree."""

import codecs
import re

import webencodings
from lxml import etree

_BOMS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"))
_HEADER_CHARSET = re.compile(r"charset\s*=\s*[\"']?\s*([\w:.-]+)", re.I)
_META_CHARSET = re.compile(rb"<!--.*?(?:-->|\Z)|<meta\s[^<>]*?charset\s*=\s*[\"']?\s*([\w:.-]+)", re.I | re.S)
_META_WINDOW = 16384  # browsers start again when a late meta tag names another encoding
_HTML_START = re.compile(
    r"\s*<(?:!doctype html|html|head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p|meta|!--|\?xml)\b"
    r"|\s*<!--",
    re.I,
)
_UNKNOWN_TYPES = ("unknown/unknown", "application/unknown", "*/*")
# Browsers decode these labels with a superset of the named encoding.
_SUPERSETS = {"shift_jis": "cp932", "euc-kr": "cp949", "gbk": "gb18030", "big5": "big5hkscs"}


def is_html(content_type: str, body: bytes) -> bool:
    kind = content_type.partition(";")[0].partition(",")[0].strip().lower()
    if "/" in kind and kind not in _UNKNOWN_TYPES:
        return kind in ("text/html", "application/xhtml+xml")
    return bool(_HTML_START.match(decode(body[:1024])))


def _decode_as(body: bytes, encoding: webencodings.Encoding) -> str:
    if encoding.name in _SUPERSETS:
        return body.decode(_SUPERSETS[encoding.name], "replace")
    return str(encoding.codec_info.decode(body, "replace")[0])


def decode(body: bytes, content_type: str = "") -> str:
    """By byte order mark, header, meta tag, valid UTF-8, else windows-1252."""
    for mark, name in _BOMS:
        if body.startswith(mark):
            return body[len(mark) :].decode(name, "replace")
    if (named := _HEADER_CHARSET.search(content_type)) and (encoding := webencodings.lookup(named[1])):
        return _decode_as(body, encoding)
    for match in _META_CHARSET.finditer(body, 0, _META_WINDOW):
        if match[1] and (encoding := webencodings.lookup(match[1].decode())):
            # A tag that could be read as ASCII is not in UTF-16, whatever it says.
            return _decode_as(body, webencodings.UTF8 if encoding.name.startswith("utf-16") else encoding)
    try:
        return codecs.getincrementaldecoder("utf-8")().decode(body)  # lets a cut-off last character pass
    except UnicodeDecodeError:
        return body.decode("cp1252", "replace")


def parse(source: str) -> etree._Element:
    """Always gives a tree, however broken or empty the source is."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, collect_ids=False)
    try:
        root: etree._Element | None = etree.fromstring(source.replace("\0", "").encode(errors="replace"), parser)
    except etree.LxmlError:
        root = None
    return etree.Element("html") if root is None else root
