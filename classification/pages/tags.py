"""One pass over a page's tags and text, with a browser's tokenizer.

It builds no tree: lxml's takes twice as long, and a browser's can be made a gigabyte large by a page that leaves
formatting tags open.
"""

import re
from contextlib import suppress

from turbohtml import Tokenizer

MAX_ELEMENTS = 3000
MAX_VALUE = 300
BREAK = "\0"  # stands for a tag among the runs of text; the source holds none
NOT_TEXT = frozenset({"script", "style", "title", "option", "textarea", "noscript", "noframes", "iframe", "noembed"})
_ENDS_MATTER = frozenset({"h1", "h2", "svg", "noscript"})
_MARKED = NOT_TEXT | _ENDS_MATTER | {"link", "meta", "input", "select", "form", "html"}
_NAMING, _LOADING = frozenset({"class", "id", "itemtype"}), frozenset({"src", "href"})
_EMPTY_TAG = re.compile(rf"<({'|'.join(sorted(NOT_TEXT))})\b([^<>]*)/>")

Attributes = list[tuple[str, str]]
# A tag that needs a closer look (an end tag begins with a slash), and the place in `runs` just after it.
Mark = tuple[str, Attributes, int]


def close_empty_tags(xhtml: str) -> str:
    """In HTML, `<script/>` would swallow the rest of the page."""
    return _EMPTY_TAG.sub(r"<\1\2></\1>", xhtml)


class _Enough(Exception):
    pass


class Tags:
    """The tokenizer calls the `handle_` methods."""

    def __init__(self, source: str) -> None:
        self.opened: list[str] = []
        self.runs: list[str] = []  # of text, and a BREAK for each tag
        self.marks: list[Mark] = []
        self.links: list[str] = []
        self.resources: list[str] = []
        self.names: list[str] = []
        self._in_noscript = False
        self.handle_data = self.runs.append
        with suppress(_Enough):
            self._read(source.replace(BREAK, ""))
        self.runs.append(BREAK)

    def _read(self, source: str) -> None:
        tokenizer = Tokenizer()
        tokenizer.feed(source)
        tokenizer.close()
        tokenizer.dispatch(self)

    def handle_starttag(self, tag: str, attributes: Attributes) -> None:
        if len(self.opened) == MAX_ELEMENTS:
            raise _Enough
        self.opened.append(tag)
        self.runs.append(BREAK)
        for key, value in attributes:
            if key in _NAMING:
                self.names.append(value)
            elif key in _LOADING:
                if tag == "a" and key == "href":
                    self.links.append(value[:MAX_VALUE])
                elif value[:5] != "data:":
                    self.resources.append(value[:MAX_VALUE])
            elif key[:5] == "data-":
                self.names.append(key)
        if tag in _MARKED:
            self.marks.append((tag, attributes, len(self.runs)))

    def handle_startendtag(self, tag: str, attributes: Attributes) -> None:
        if tag != "svg":  # which is empty, whereas HTML's own elements ignore the slash
            self.handle_starttag(tag, attributes)

    def handle_endtag(self, tag: str) -> None:
        if tag in _ENDS_MATTER and len(self.marks) < 2 * MAX_ELEMENTS:
            if tag == "noscript":
                self._read_noscript()
            self.marks.append((f"/{tag}", [], len(self.runs)))
        self.runs.append(BREAK)

    def handle_comment(self, text: str) -> None:
        """No break: a comment may have been put into a word to hide it."""

    handle_decl = handle_pi = handle_comment

    def _read_noscript(self) -> None:
        """The tokenizer gives its markup as text. Some sites put all that they have for crawlers there."""
        if self._in_noscript or not self.marks:
            return
        tag, _, start = self.marks[-1]
        if tag == "noscript" and BREAK not in (inside := "".join(self.runs[start:])):
            del self.runs[start:]
            self._in_noscript = True
            self._read(inside)
            self._in_noscript = False
