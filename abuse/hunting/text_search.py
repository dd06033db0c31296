"""Searches pages for a text: in their source, and as a reader sees it. Case and the amount of space do not count."""

import re
import unicodedata
from collections.abc import Sequence

from lxml import etree

from abuse.hunting.matching import Body, Excerpt
from abuse.hunting.text_filter import TextFilter, unescape
from classification.inputs import MAX_READ
from scans.probes.web import markup

_INVISIBLE = re.compile("[\x00\xad\u034f\u200b-\u200f\u2060-\u2064\ufeff]")
_INLINE = frozenset(
    [
        "a",
        "abbr",
        "b",
        "bdi",
        "bdo",
        "big",
        "cite",
        "code",
        "data",
        "del",
        "dfn",
        "em",
        "font",
        "i",
        "ins",
        "kbd",
        "label",
        "mark",
        "nobr",
        "q",
        "s",
        "samp",
        "small",
        "span",
        "strike",
        "strong",
        "sub",
        "sup",
        "time",
        "tt",
        "u",
        "var",
        "wbr",
    ]
)
_UNSHOWN = ("script", "style")


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", _INVISIBLE.sub("", text))


def _folded(text: str) -> str:
    return text.lower().replace("ς", "σ")


def _shown_text(source: str, content_type: str) -> str:
    pieces = []
    for event, element in etree.iterwalk(markup.parse(source, content_type).root, events=("start", "end")):
        if element.tag not in _INLINE and element.tag not in _UNSHOWN:
            pieces.append(" ")
        if event == "end":
            pieces.append(element.tail or "")
        elif element.tag not in _UNSHOWN:
            pieces.append(element.text or "")
    return " ".join("".join(pieces).split())


class TextSearch:
    def __init__(self, text: str) -> None:
        """Raises ValueError if the text is blank."""
        words = _folded(_plain(text)).split()
        if not words:
            raise ValueError("The text to search for is empty.")
        self._pattern = re.compile(r"\s+".join(map(re.escape, words)))
        self._filter = TextFilter(" ".join(words))

    def search(self, pages: Sequence[Body]) -> list[Excerpt | None]:
        return [self._find(page) if self._filter.passes_bytes(page.body) else None for page in pages]

    def _find(self, page: Body) -> Excerpt | None:
        content_type = page.header("content-type")
        source = markup.decode(page.body, content_type)[:MAX_READ]
        if not self._filter.passes_source(source):
            return None
        excerpt = self._find_in("source", source) or self._find_in("source", unescape(source))
        if not excerpt and markup.is_html(content_type, page.body):
            return self._find_in("text", _shown_text(source, content_type))
        return excerpt

    def _find_in(self, place: str, text: str) -> Excerpt | None:
        text = _plain(text)
        folded = _folded(text)
        found = self._pattern.search(folded)
        return found and Excerpt.of(place, text if len(text) == len(folded) else folded, *found.span())
