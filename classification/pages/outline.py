"""One bounded walk over a page's tree, which gathers all that the classifiers read."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from lxml import etree

from classification.pages.words import Words

MAX_ELEMENTS = 3000
MAX_TEXT = 12_000  # characters of each kind that are split into words: the start and, for footers, the end
_MAX_VALUE = 300
_MAX_SCRIPT = 500
_NOT_TEXT = frozenset({"script", "style", "title", "option", "textarea", "noscript", "noframes", "iframe", "noembed"})
_SPECIAL = {"script", "noscript", "noframes", "textarea", "link", "meta", "input", "select", "form", "h1", "h2", "html"}
_NAMING, _LOADING = frozenset({"class", "id", "itemtype"}), frozenset({"src", "href"})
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
    before: str  # the text just before it, which is often its label


class Outline:
    def __init__(self, root: etree._Element, title: str, plain_text: str = "") -> None:
        self.title = title
        self.language = ""  # as declared
        self.tags: list[str] = []
        self.pieces: list[str] = [plain_text] if plain_text else []  # of visible text
        self.headings: list[str] = []
        self.fallback: list[str] = []  # what is shown only without scripts or frames
        self.links: list[str] = []
        self.resources: list[str] = []
        self.names: list[str] = []  # classes, ids and other names that the page's software chose
        self.scripts: list[str] = []  # the start of each inline one
        self.meta: dict[str, str] = {}
        self.generators: list[str] = []
        self.fields: list[Field] = []
        self.actions: list[str] = []  # of forms
        self._walk(root)

    def _walk(self, root: etree._Element) -> None:
        tags, pieces, names = self.tags, self.pieces, self.names
        for element in islice(root.iter(etree.Element), MAX_ELEMENTS):
            tag = str(element.tag)
            tags.append(tag)
            for key, value in element.items():
                if key in _NAMING:
                    names.append(value)
                elif key == "href" and tag == "a":
                    self.links.append(value[:_MAX_VALUE])
                elif key in _LOADING:
                    if value[:5] != "data:":
                        self.resources.append(value[:_MAX_VALUE])
                elif key[:5] == "data-":
                    names.append(key)
            if tag in _SPECIAL:
                self._read_special(tag, element)
            if tag not in _NOT_TEXT and (text := element.text) and not text.isspace():
                pieces.append(text)
            if (text := element.tail) and not text.isspace():
                pieces.append(text)

    def _read_special(self, tag: str, element: etree._Element) -> None:
        def get(key: str) -> str:
            return (element.get(key) or "")[:_MAX_VALUE].strip()

        if tag == "script":
            if code := element.text:
                self.scripts.append(code[:_MAX_SCRIPT])
        elif tag == "link":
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
        elif tag in ("input", "select", "textarea"):
            kind = (get("type").lower() or "text") if tag == "input" else tag
            before = " ".join(piece[-60:].strip() for piece in self.pieces[-2:])[-40:]
            self.fields.append(Field(kind, f"{get('name')} {get('id')} {get('placeholder')}", before))
            self.names.append(get("name"))
        elif tag == "form":
            self.actions.append(get("action"))
        elif tag in ("h1", "h2"):
            if len(self.headings) < 4:
                self.headings.append(" ".join(piece[:200] for piece in islice(element.itertext(), 8))[:200])
        elif tag in ("noscript", "noframes"):
            if len(self.fallback) < 5:
                self.fallback.append(_TAG.sub(" ", (element.text or "")[:2000]))
        elif tag == "html":
            self.language = (get("lang") or get("xml:lang")).lower()

    @cached_property
    def text(self) -> str:
        """What a visitor reads. Of a long page, its start and its end."""
        return _ends(" ".join(_ends(" ".join(self.pieces), 4 * MAX_TEXT).split()))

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
        unfillable = ("hidden", "submit", "button", "image", "reset", "checkbox", "radio", "search")
        return [field for field in self.fields if field.kind not in unfillable]
