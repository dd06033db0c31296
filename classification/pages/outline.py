"""All that the classifiers read of a page, gathered once and within bounds."""

import re
from functools import cached_property

from classification.pages.contents import UNFILLABLE, FormField, PageContents
from classification.pages.filler import is_mostly_filler, without_filler
from classification.pages.words import Words
from scans.probes.text import clean
from scans.probes.web import markup

MAX_TEXT = 12_000  # characters of each kind that the models get: the start and, for footers, the end
MAX_WHOLE_TEXT = 1_000_000  # characters that are searched for phrases
_MAX_CODE_URLS = 200
_MAX_SCRIPT = 500
_HOST = re.compile(r"(?:https?:)?//(?:[^/?#@]*@)?([^/?#:\s\\]+)", re.I)
_OPTIONAL_TAGS = {tag: re.compile(rf"<{tag}[\s/>]", re.I) for tag in ("html", "head", "body")}
_TITLE_PARTS = re.compile(r"\s[-–—|·•:›»‹]+\s|[|:：_]")


def host_of(url: str) -> str:
    """Returns a URL's host in lower case. A relative URL gives an empty string."""
    match = _HOST.match(url)
    return match[1].lower().removesuffix(".") if match else ""


def _start_and_end(text: str, limit: int = MAX_TEXT) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit * 3 // 4]} {text[-limit // 4 :]}"


def _joined_once(texts: list[str], limit: int) -> str:
    return _start_and_end(" ".join(dict.fromkeys(texts)), limit)


class Outline(PageContents):
    """A page's contents, and the texts and sets of words that are made from them on first use."""

    def __init__(
        self,
        source: str,
        parsed: markup.ParsedHtml | None = None,
        *,
        plain_text: str = "",
        without_padding: bool = False,
    ) -> None:
        parsed = parsed or markup.parse(source)
        super().__init__(parsed.root, skip_hidden=without_padding)
        # Stored fingerprints were made from the tags as written, without those that the parser adds.
        implied = {tag for tag, pattern in _OPTIONAL_TAGS.items() if not pattern.search(source)}
        self.tags = [tag for tag in self.tags if tag not in implied]
        self.title = clean(" ".join(self.title.split()), 500)
        self.scripts = [script.lstrip()[:_MAX_SCRIPT] for script in self.inline_scripts]  # the start of each
        self._parser_cut_short = parsed.cut_short
        if piece := plain_text.replace("\0", " ").strip():
            self.pieces.append(piece)
        if without_padding:
            self.pieces = without_filler(self.pieces)
            self.links = without_filler(self.links)
            self.resources = without_filler(self.resources)

    @cached_property
    def whole_text(self) -> str:
        return " ".join(" ".join(self.pieces).split())

    @cached_property
    def text(self) -> str:
        """What a visitor reads. Of a long page, its start and its end."""
        return _start_and_end(self.whole_text)

    @property
    def cut_short(self) -> bool:
        """Is there more to the page than our bounds let us read?"""
        return self._parser_cut_short or self.has_too_many_elements or len(self.whole_text) > MAX_WHOLE_TEXT

    @cached_property
    def shown_size(self) -> int:
        """The bytes of text, up to MAX_TEXT, that a browser shows before it runs the scripts."""
        if not self.has_hidden and "noscript" not in self.tags:
            return self.text_size
        words = " ".join(self.shown_pieces).split(maxsplit=MAX_TEXT)
        text = " ".join(words)[:MAX_TEXT]
        return len(text.encode(errors="replace"))

    @property
    def is_padded(self) -> bool:
        """Are most of its text, links or resources hidden, or filler?"""
        if 2 * self.hidden_links > len(self.links):
            return True
        if self.has_hidden and 2 * self.shown_size < self.text_size:
            return True
        return any(map(is_mostly_filler, (self.pieces, self.links, self.resources)))

    @cached_property
    def code(self) -> str:
        """All inline scripts, whole."""
        return "\n".join(self.handlers + self.inline_scripts)

    @cached_property
    def code_urls(self) -> list[str]:
        return self.style_urls[:_MAX_CODE_URLS] + self.script_urls[:_MAX_CODE_URLS]

    @property
    def title_parts(self) -> list[str]:
        return _TITLE_PARTS.split(self.title)[:6]

    @cached_property
    def text_size(self) -> int:
        """The size of the text in bytes, because a character of Chinese says about as much as three letters."""
        return len(self.text.encode(errors="replace"))

    @cached_property
    def words(self) -> Words:
        return Words(f"{self.title} {self.text}")

    @cached_property
    def all_words(self) -> Words:
        """The words of the whole text, where `words` leaves out the middle of a long one."""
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
        """The words in the resources' URLs and the names. Inline scripts are left out: the models have seen none."""
        resources = _joined_once(self.resources, 8000)
        names = _joined_once(self.names, 8000)
        return Words(f" {resources} {names} ")

    @cached_property
    def link_words(self) -> Words:
        return Words(_joined_once(self.actions + self.links, 6000))

    @cached_property
    def script_words(self) -> Words:
        return Words(_start_and_end(" ".join(self.scripts), 6000))

    @cached_property
    def visible_fields(self) -> list[FormField]:
        return [field for field in self.fields if field.kind not in UNFILLABLE]
