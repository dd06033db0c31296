"""One pass over a page's tags and text, with a browser's tokenizer.

It builds no tree: lxml's takes twice as long, and a browser's can be made a gigabyte large by a page that leaves
formatting tags open.
"""

import re
from dataclasses import dataclass

from turbohtml import Tokenizer

MAX_ELEMENTS = 250_000
_MAX_MARKS = 60_000
MAX_VALUE = 300
BREAK = "\0"  # stands for a tag among the runs of text; the source holds none
NOT_TEXT = frozenset({"script", "style", "title", "option", "textarea", "noscript", "noframes", "iframe", "noembed"})
_ENDS_MATTER = frozenset({"h1", "h2", "svg", "noscript"})
FRAMES = frozenset({"iframe", "frame", "embed", "object"})
_MARKED = NOT_TEXT | _ENDS_MATTER | FRAMES | {"link", "meta", "input", "select", "form", "html"}
_NAMING, _LOADING = frozenset({"class", "id", "itemtype"}), frozenset({"src", "href"})
_OTHER_KEYS = frozenset({"style", "hidden", "onload", "onerror"})
_HIDING = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|(?:left|top|text-indent)\s*:\s*-\d{3}"
    r"|(?<![\w-])(?:opacity|font-size|height)\s*:\s*0(?![.\d])"
)
# The first have no end tag, and the last two are hidden only until the page has loaded.
_NEVER_HIDING = frozenset({"img", "input", "br", "hr", "link", "meta", "embed", "frame", "source", "html", "body"})
_MOUNTS = frozenset({"app", "root", "__next", "__nuxt", "___gatsby", "app-root", "q-app", "react-root", "svelte"})
_EMPTY_TAG = re.compile(rf"<({'|'.join(sorted(NOT_TEXT))})\b([^<>]*)/>")

Attributes = list[tuple[str, str]]
# A tag that needs a closer look (an end tag begins with a slash), and the place in `runs` just after it.
Mark = tuple[str, Attributes, int]


def close_empty_tags(xhtml: str) -> str:
    """In HTML, `<script/>` would swallow the rest of the page."""
    return _EMPTY_TAG.sub(r"<\1\2></\1>", xhtml)


@dataclass(frozen=True, slots=True)
class Place:
    """How many of each had been gathered at some point of the page."""

    runs: int
    links: int
    resources: int
    names: int


@dataclass(frozen=True, slots=True)
class Span:
    start: Place
    end: Place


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
        self.handlers: list[str] = []  # scripts in attributes, which run as the page loads
        self.has_empty_mount = False  # an element of the kind that an app is drawn into
        self.hidden: list[Span] = []  # by their own attributes: no style sheet is read
        self.noscripts: list[range] = []  # places in `runs`
        self.cut_short = False
        self._mount: Place | None = None  # where one has just opened
        self._in_noscript = False
        self._hiding = ""  # the tag of the outermost hidden element that is open
        self._hiding_depth = 0
        self._hiding_from = self._place()
        self.handle_data = self.runs.append
        try:
            self._read(source.replace(BREAK, ""))
        except _Enough:
            self.cut_short = True
        self.runs.append(BREAK)

    def _place(self) -> Place:
        return Place(len(self.runs), len(self.links), len(self.resources), len(self.names))

    def _mark(self, tag: str, attributes: Attributes) -> None:
        if len(self.marks) == _MAX_MARKS:
            raise _Enough
        self.marks.append((tag, attributes, len(self.runs)))

    def _hide(self, tag: str) -> None:
        if not self._hiding and tag not in _NEVER_HIDING:
            self._hiding, self._hiding_depth, self._hiding_from = tag, 1, self._place()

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
        self._mount = None
        if tag == self._hiding:
            self._hiding_depth += 1
        elif tag == "template":
            self._hide(tag)
        elif tag == "app-root":
            self._mount = self._place()
        for key, value in attributes:
            if key in _NAMING:
                self.names.append(value)
                if key == "id" and value in _MOUNTS:
                    self._mount = self._place()
            elif key in _LOADING:
                if tag == "a" and key == "href":
                    self.links.append(value.strip()[:MAX_VALUE])
                elif value[:5] != "data:":
                    self.resources.append(value.strip()[:MAX_VALUE])
            elif key[:5] == "data-":
                self.names.append(key)
            elif key in _OTHER_KEYS:
                if key[:2] == "on":
                    self.handlers.append(value)
                elif key == "hidden" or (not self._hiding and _HIDING.search(value.lower())):
                    self._hide(tag)
        if tag in _MARKED:
            self._mark(tag, attributes)

    def handle_startendtag(self, tag: str, attributes: Attributes) -> None:
        if tag != "svg":  # which is empty, whereas HTML's own elements ignore the slash
            self.handle_starttag(tag, attributes)

    def handle_endtag(self, tag: str) -> None:
        if self._mount:
            self.has_empty_mount |= not "".join(self.runs[self._mount.runs :]).strip()
            self._mount = None
        if tag in _ENDS_MATTER:
            if tag == "noscript":
                self._read_noscript()
            self._mark(f"/{tag}", [])
        if tag == self._hiding:
            self._hiding_depth -= 1
            if not self._hiding_depth:
                self._hiding = ""
                self.hidden.append(Span(self._hiding_from, self._place()))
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
            self.noscripts.append(range(start, len(self.runs)))

    def drop_hidden(self) -> None:
        """Takes out the text, links, resources and names of hidden elements. Their fields stay."""
        for span in reversed(self.hidden):
            start, end = span.start, span.end
            self.runs[start.runs : end.runs] = [BREAK] * (end.runs - start.runs)
            del self.links[start.links : end.links]
            del self.resources[start.resources : end.resources]
            del self.names[start.names : end.names]
