"""All that the classifiers read of a page, gathered once and within bounds."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from classification.pages.filler import is_mostly_filler, without_filler
from classification.pages.tags import BREAK, FRAMES, MAX_VALUE, NOT_TEXT, Tags
from classification.pages.words import Words
from scans.probes.text import clean

MAX_TEXT = 12_000  # characters of each kind that the models get: the start and, for footers, the end
MAX_WHOLE_TEXT = 1_000_000  # characters that are searched for phrases
_MAX_CODE_URLS = 200
_MAX_SCRIPT = 500
_NEARBY = 60  # tags and runs of text
_HEADING_EDGES = frozenset({"h1", "h2", "/h1", "/h2"})
_DESCRIBED = frozenset({"link", "meta", "form", "html", "input", "select", "textarea", "script"}) | FRAMES
_UNFILLABLE = frozenset({"hidden", "submit", "button", "image", "reset", "checkbox", "radio", "search"})
_HOST = re.compile(r"(?:https?:)?//(?:[^/?#@]*@)?([^/?#:\s\\]+)", re.I)
_TITLE_PARTS = re.compile(r"\s[-–—|·•:›»‹]+\s|[|:：_]")
_COVERS_WINDOW = re.compile(r"height:100d?vh|^(?=.*position:fixed)(?=.*(?<![a-z-])height:100%)")
_NO_PAGE = re.compile(r"(?!https?:|data:|javascript:)[a-z]+:", re.I)  # such as about:blank, or an app's scheme
_TAG = re.compile(r"<[^<>]*>")


def host_of(url: str) -> str:
    """Empty for a relative URL."""
    match = _HOST.match(url)
    return match[1].lower().removesuffix(".") if match else ""


def _ends(text: str, limit: int = MAX_TEXT) -> str:
    return text if len(text) <= limit else f"{text[: limit * 3 // 4]} {text[-limit // 4 :]}"


@dataclass(frozen=True, slots=True)
class Field:
    kind: str  # an input's type, or `select` or `textarea`
    name: str  # its name, id and placeholder
    before: str  # the text just before it, which is often its label; empty if the field cannot be filled in
    place: int = field(default=0, compare=False)  # how many of the page's pieces come before it
    action: str = field(default="", compare=False)  # of the last form that starts before it


def _pieces(runs: list[str]) -> list[str]:
    return list(filter(None, map(str.strip, "".join(runs).split(BREAK))))


class Outline:
    def __init__(self, source: str, plain_text: str = "", *, without_padding: bool = False) -> None:
        self._found = found = Tags(source)
        if without_padding:
            found.drop_hidden()
        self.tags = found.opened
        self.links = found.links
        self.resources = found.resources
        self.names = found.names  # classes, ids and other names that the page's software chose
        self.language = ""  # as declared
        self.headings: list[str] = []
        self.fallback: list[str] = []  # what is shown only without scripts or frames
        self.scripts: list[str] = []  # the start of each inline one
        self.meta: dict[str, str] = {}
        self.generators: list[str] = []
        self.fields: list[Field] = []
        self.actions: list[str] = []  # of forms
        self.style_urls: list[str] = []
        self.script_urls: list[str] = []
        self.refreshes: list[str] = []  # those that a browser with scripts obeys
        self.has_empty_mount = found.has_empty_mount
        self.has_frame = False
        self.is_covered_by_frame = False
        self.runs_scripts = bool(found.handlers)
        self.pieces = _pieces([plain_text])  # of visible text
        self._code = list(found.handlers)
        self._in_pieces = 0  # the runs up to here
        self.title = clean(" ".join(self._set_aside(found).split()), 500)
        self._read_headings(found)
        for tag, attributes, at in found.marks:
            if tag in _DESCRIBED:
                self._read_attributes(tag, dict(attributes), at)
        self._gather_pieces(len(found.runs))
        if without_padding:
            self.pieces = without_filler(self.pieces)
            self.links = without_filler(self.links)
            self.resources = without_filler(self.resources)

    def _gather_pieces(self, until: int) -> None:
        self.pieces += _pieces(self._found.runs[self._in_pieces : until])
        self._in_pieces = until

    def _is_in_noscript(self, at: int) -> bool:
        noscripts = self._found.noscripts
        following = bisect_right(noscripts, at, key=lambda each: each.start)
        return following > 0 and at <= noscripts[following - 1].stop

    def _set_aside(self, found: Tags) -> str:
        """Takes what no visitor reads out of the runs. Gives the title."""
        runs, titles, open_images = found.runs, [], 0
        for tag, _, start in found.marks:
            if tag in NOT_TEXT:
                end = runs.index(BREAK, start)
                text = "".join(runs[start:end])
                runs[start:end] = [""] * (end - start)
                if tag == "script" and text:
                    self.scripts.append(text.lstrip()[:_MAX_SCRIPT])
                    self._code.append(text)
                elif tag == "title" and not open_images:
                    titles.append(text)
                elif tag in ("noscript", "noframes") and len(self.fallback) < 5:
                    self.fallback.append(_TAG.sub(" ", text[:2000]))
            elif tag in ("svg", "/svg"):
                open_images = max(0, open_images + (1 if tag == "svg" else -1))
        return titles[0] if titles else ""

    def _read_headings(self, found: Tags) -> None:
        edges = [(tag, at) for tag, _, at in found.marks if tag in _HEADING_EDGES]
        for (tag, start), (_, end) in pairwise([*edges, ("", len(found.runs))]):
            if tag[0] != "/" and len(self.headings) < 4:
                self.headings.append(" ".join(_pieces(found.runs[start : min(end, start + _NEARBY)]))[:200])

    def _read_attributes(self, tag: str, attributes: dict[str, str], at: int) -> None:
        def get(key: str) -> str:
            return attributes.get(key, "").strip()[:MAX_VALUE]

        if tag == "link":
            if (rel := get("rel").lower()) == "canonical":
                self.meta.setdefault("canonical", get("href"))
            elif "stylesheet" in rel:
                self.style_urls.append(get("href"))
            self.names.append(rel)
        elif tag == "script":
            kind = get("type").lower()
            self.runs_scripts |= not kind or "script" in kind or kind == "module"
            if source := get("src"):
                self.script_urls.append(source)
        elif tag in FRAMES:
            style = "".join(get("style").lower().split())
            url = get("src") or get("data")
            has_page = "srcdoc" in attributes or (url and not _NO_PAGE.match(url))
            if has_page and "display:none" not in style and not self._is_in_noscript(at):
                self.has_frame = True
                self.is_covered_by_frame |= tag == "frame" or bool(_COVERS_WINDOW.search(style))
        elif tag == "meta":
            name = (get("name") or get("property") or get("http-equiv")).lower()
            if name == "generator":
                self.generators.append(get("content"))
            elif name:
                self.meta.setdefault(name, get("content"))
                self.names.append(name)
            if get("http-equiv").lower() == "refresh" and not self._is_in_noscript(at):
                self.refreshes.append(get("content"))
        elif tag == "form":
            self.actions.append(get("action"))
        elif tag == "html":
            self.language = self.language or (get("lang") or get("xml:lang")).lower()
        else:
            kind = (get("type").lower() or "text") if tag == "input" else tag
            self._gather_pieces(at)
            before = "" if kind in _UNFILLABLE else " ".join(piece[-40:] for piece in self.pieces[-2:])[-40:]
            name = f"{get('name')} {get('id')} {get('placeholder')}"
            self.fields.append(Field(kind, name, before, len(self.pieces), self.actions[-1] if self.actions else ""))
            self.names.append(get("name"))

    @cached_property
    def whole_text(self) -> str:
        return " ".join(" ".join(self.pieces).split())

    @cached_property
    def text(self) -> str:
        """What a visitor reads. Of a long page, its start and its end."""
        return _ends(self.whole_text)

    @property
    def cut_short(self) -> bool:
        """Is there more to the page than our bounds let us read?"""
        return self._found.cut_short or len(self.whole_text) > MAX_WHOLE_TEXT

    @cached_property
    def shown_size(self) -> int:
        """The bytes of text, up to MAX_TEXT, that a browser shows before it runs the scripts."""
        found = self._found
        unseen = [*found.noscripts, *(range(span.start.runs, span.end.runs) for span in found.hidden)]
        if not unseen:
            return self.text_size
        shown, at = [], 0
        for each in sorted(unseen, key=lambda each: each.start):
            shown += found.runs[at : each.start]
            at = max(at, each.stop)
        text = "".join(shown + found.runs[at:]).replace(BREAK, " ")
        return len(" ".join(text.split(maxsplit=MAX_TEXT)[:MAX_TEXT])[:MAX_TEXT].encode(errors="replace"))

    @property
    def is_padded(self) -> bool:
        """Are most of its text, links or resources hidden, or filler?"""
        if hidden := self._found.hidden:
            links = sum(span.end.links - span.start.links for span in hidden)
            if 2 * links > len(self.links) or 2 * self.shown_size < self.text_size:
                return True
        return any(map(is_mostly_filler, (self.pieces, self.links, self.resources)))

    @cached_property
    def code(self) -> str:
        """All inline scripts, whole."""
        return "\n".join(self._code)

    @cached_property
    def code_urls(self) -> list[str]:
        return self.style_urls[:_MAX_CODE_URLS] + self.script_urls[:_MAX_CODE_URLS]

    @property
    def title_parts(self) -> list[str]:
        return _TITLE_PARTS.split(self.title)[:6]

    @cached_property
    def text_size(self) -> int:
        """In bytes, because a character of Chinese says about as much as three letters."""
        return len(self.text.encode(errors="replace"))

    @cached_property
    def words(self) -> Words:
        return Words(f"{self.title} {self.text}")

    @cached_property
    def all_words(self) -> Words:
        """Of the whole text, where `words` leaves out the middle of a long one."""
        is_long = len(self.whole_text) > MAX_TEXT
        return Words(f"{self.title} {self.whole_text[:MAX_WHOLE_TEXT]}") if is_long else self.words

    @cached_property
    def title_words(self) -> Words:
        return Words(self.title)

    @cached_property
    def heading_words(self) -> Words:
        return Words(" ".join(self.headings))

    @cached_property
    def markup_words(self) -> Words:
        """Of the resources' URLs and the names. Inline scripts are kept apart: the models have seen none."""
        parts = (_ends(" ".join(dict.fromkeys(each)), 8000) for each in (self.resources, self.names))
        return Words(f" {' '.join(parts)} ")

    @cached_property
    def link_words(self) -> Words:
        return Words(_ends(" ".join(dict.fromkeys(self.actions + self.links)), 6000))

    @cached_property
    def script_words(self) -> Words:
        return Words(_ends(" ".join(self.scripts), 6000))

    @cached_property
    def visible_fields(self) -> list[Field]:
        return [field for field in self.fields if field.kind not in _UNFILLABLE]
