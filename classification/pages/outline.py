"""All that the classifiers read of a page, gathered once and within bounds."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from classification.pages.tags import BREAK, MAX_VALUE, NOT_TEXT, Tags
from classification.pages.words import Words
from scans.probes.text import clean

MAX_TEXT = 12_000  # characters of each kind that are split into words: the start and, for footers, the end
_MAX_SCRIPT = 500
_NEARBY = 60  # tags and runs of text
_HEADING_EDGES = frozenset({"h1", "h2", "/h1", "/h2"})
_DESCRIBED = frozenset({"link", "meta", "form", "html", "input", "select", "textarea"})
_UNFILLABLE = frozenset({"hidden", "submit", "button", "image", "reset", "checkbox", "radio", "search"})
_HOST = re.compile(r"(?:https?:)?//(?:[^/?#@]*@)?([^/?#:\s\\]+)", re.I)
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


def _pieces(runs: list[str]) -> list[str]:
    return list(filter(None, map(str.strip, "".join(runs).split(BREAK))))


class Outline:
    def __init__(self, source: str, plain_text: str = "") -> None:
        found = Tags(source)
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
        self.title = clean(" ".join(self._set_aside(found)[:4000].split()), 500)
        self._read_headings(found)
        for tag, attributes, at in found.marks:
            if tag in _DESCRIBED:
                self._read_attributes(tag, dict(attributes), found.runs, at)
        self.pieces = _pieces([plain_text] if plain_text else found.runs)  # of visible text

    def _set_aside(self, found: Tags) -> str:
        """Takes what no visitor reads out of the runs. Gives the title."""
        runs, titles, open_images = found.runs, [], 0
        for tag, _, start in found.marks:
            if tag in NOT_TEXT:
                end = runs.index(BREAK, start)
                text = "".join(runs[start:end])
                runs[start:end] = [""] * (end - start)
                if tag == "script" and text:
                    self.scripts.append(text[:_MAX_SCRIPT])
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

    def _read_attributes(self, tag: str, attributes: dict[str, str], runs: list[str], at: int) -> None:
        def get(key: str) -> str:
            return attributes.get(key, "")[:MAX_VALUE].strip()

        if tag == "link":
            if (rel := get("rel").lower()) == "canonical":
                self.meta.setdefault("canonical", get("href"))
            self.names.append(rel)
        elif tag == "meta":
            name = (get("name") or get("property") or get("http-equiv")).lower()
            if name == "generator":
                self.generators.append(get("content"))
            elif name:
                self.meta.setdefault(name, get("content"))
                self.names.append(name)
        elif tag == "form":
            self.actions.append(get("action"))
        elif tag == "html":
            self.language = self.language or (get("lang") or get("xml:lang")).lower()
        else:
            kind = (get("type").lower() or "text") if tag == "input" else tag
            nearby = [] if kind in _UNFILLABLE else _pieces(runs[max(0, at - _NEARBY) : at])
            before = " ".join(piece[-40:] for piece in nearby[-2:])[-40:]
            self.fields.append(Field(kind, f"{get('name')} {get('id')} {get('placeholder')}", before))
            self.names.append(get("name"))

    @cached_property
    def text(self) -> str:
        """What a visitor reads. Of a long page, its start and its end."""
        return _ends(" ".join(_ends(" ".join(self.pieces), 4 * MAX_TEXT).split()))

    @cached_property
    def text_size(self) -> int:
        """In bytes, because a character of Chinese says about as much as three letters."""
        return len(self.text.encode(errors="replace"))

    @cached_property
    def words(self) -> Words:
        return Words(f"{self.title} {self.text}")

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
