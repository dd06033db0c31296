"""What a classifier can ask for, besides the facts of a scan type and other classifiers' results."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple

from lxml import etree

from classification.pages.kinds import kind_of
from classification.pages.outline import Outline
from classification.pages.script_redirects import may_leave_site
from classification.pages.shells import shell_reason
from classification.pages.walls import has_wall_headers
from scans.probes.contract import Document
from scans.probes.web import markup

MAX_READ = 5_000_000  # characters; more than a scan fetches
_PLAIN_TYPES = ("text/", "application/json", "application/xml")

View = Literal["source", "rendered", "frame"]


@dataclass(frozen=True, slots=True)
class Subject:
    """The domain, as the registry knows it."""

    name: str
    scanned_at: datetime  # a classifier's only clock
    registered_at: datetime | None = None
    cancelled_at: datetime | None = None  # the end of the previous registration, if there was one


class RiskReason(NamedTuple):
    text: str
    is_restricted: bool  # it tells of holder data or of verdicts, and so must not become a label


@dataclass(frozen=True, slots=True)
class Risk:
    """How the registration was scored when it was imported. Missing for most names, since only new ones are."""

    score: float
    reasons: tuple[RiskReason, ...]


@dataclass(frozen=True, slots=True)
class Previous:
    """The labels from before this scan. Missing for a domain's first scan."""

    labels: Mapping[str, Any]
    scanned_at: datetime


@dataclass(frozen=True, slots=True)
class Standing:
    """All that holds for the domain once this scan has been merged with the earlier ones.

    It is for classifiers that sum up scan types with different schedules. They can take no other input.
    """

    labels: Mapping[str, Any]
    codes: frozenset[str]  # of its findings
    determined: frozenset[str]  # the classifiers that have a result, other than "there is no such thing"


@dataclass(frozen=True, slots=True)
class ConfirmedAbuse:
    """What the abuse desk knows of the domain."""

    is_up: bool  # a page that an analyst has confirmed is still there


class PageNotes(NamedTuple):
    """What every look at a page asks of it. Finding that out takes parsing the page."""

    url: str
    fetched_at: float
    kind: str | None
    may_leave: bool


@dataclass(frozen=True)
class Page:
    """The main page, whatever its status. A saved file has an empty URL and no headers.

    Of a page that was rendered, an abuse signal is given each view in turn, and another classifier the best one.
    """

    document: Document
    view: View = "source"
    # The URLs that scripts sent the browser through, from the fetched page on. The last may not have been shown.
    script_redirects: tuple[str, ...] = ()
    source_url: str = ""  # of the fetched page, in another view than the source
    unseen: str = ""  # why the browser did not get to see all of it
    window_title: str = ""  # of the page that frames this one

    def notes(self) -> PageNotes:
        return PageNotes(self.document.url, self.document.fetched_at, self.kind, self.may_leave)

    def recall(self, notes: PageNotes) -> None:
        """Takes the notes in place of parsing, if they were made of this very reply."""
        if (notes.url, notes.fetched_at) == (self.document.url, self.document.fetched_at):
            vars(self).update(kind=notes.kind, may_leave=notes.may_leave)  # where cached_property looks

    @cached_property
    def is_html(self) -> bool:
        return markup.is_html(self.document.header("content-type"), self.document.body)

    @cached_property
    def source(self) -> str:
        return markup.decode(self.document.body, self.document.header("content-type"))

    @cached_property
    def _parsed(self) -> markup.ParsedHtml:
        source = self.source[:MAX_READ] if self.is_html else ""
        return markup.parse(source, self.document.header("content-type"))

    @property
    def tree(self) -> etree._Element:
        """The tree that the outline was read from, for what that lacks. All classifiers share it: do not change it."""
        return self._parsed.root

    @property
    def title(self) -> str | None:
        return self.window_title or self.outline.title or None

    @cached_property
    def outline(self) -> Outline:
        """The page's text, links, fields and so on, gathered once."""
        return self._outline(without_padding=False)

    @cached_property
    def unpadded_outline(self) -> Outline:
        """The outline without hidden elements and filler."""
        return self._outline(without_padding=True)

    def _outline(self, without_padding: bool) -> Outline:
        source = self.source[:MAX_READ]
        if self.is_html:
            return Outline(source, self._parsed, without_padding=without_padding)
        return Outline("", plain_text=source if self._is_plain_text else "")

    @property
    def _is_plain_text(self) -> bool:
        kind = self.document.header("content-type").lower()
        return not kind or kind.startswith(_PLAIN_TYPES)

    @cached_property
    def kind(self) -> str | None:
        """`challenge`, `parked`, `placeholder` or `error`, if the reply itself says so."""
        if has_wall_headers(self.document.status, self.document.headers):
            return "challenge"
        return kind_of(self.outline, self.document.status)

    @property
    def is_wall(self) -> bool:
        return self.kind == "challenge"

    @property
    def is_cut_short(self) -> bool:
        """Did the scan's bounds, or ours, end the reading before the page ended?"""
        return self.document.truncated or len(self.source) > MAX_READ or self.outline.cut_short

    @property
    def is_unreadable(self) -> bool:
        """Was it cut short before anything of it could be read? A body in an unknown coding counts too."""
        outline = self.outline
        return self.is_cut_short and not (outline.title or outline.text or outline.resources or outline.meta)

    @cached_property
    def shell_reason(self) -> str:
        """What a browser would show in its place. Empty for a page that is what it seems."""
        return shell_reason(self.outline, self.document.header("refresh"), self.document.url)

    @property
    def needs_browser(self) -> bool:
        return bool(self.shell_reason) and self.kind not in ("challenge", "parked", "error")

    @cached_property
    def may_leave(self) -> bool:
        """Has an ordinary page a script that may send its visitor to another site, as a hacked one often has?"""
        return not self.kind and may_leave_site(self.outline, self.document.url)

    @property
    def only_frames(self) -> bool:
        return bool(self.shell_reason) and (self.outline.has_frame or self.outline.is_covered_by_frame)

    @cached_property
    def why_unread(self) -> str:
        """Why we have not read all that a visitor may get. Empty if we have, and only then may it be called clean."""
        status = self.document.status
        if self.is_wall:
            return "a bot wall answered in the site's place"
        if status >= 400 and status not in (404, 410) and self.kind in (None, "error"):
            return "the server withheld the page"
        if self.is_cut_short:
            return "the page was not read to its end"
        if not self.is_html and not self._is_plain_text and self.document.body.strip():
            return "the page is neither HTML nor text"
        return self.unseen or self.shell_reason


@dataclass(frozen=True, slots=True)
class ReportedPages:
    """The pages that reported URLs led to. Missing when none was fetched."""

    pages: tuple[Page, ...] = field(default_factory=tuple)


@dataclass(frozen=True, slots=True)
class Source:
    """The main page as it was fetched, whichever view `Page` is."""

    page: Page


@dataclass(frozen=True, slots=True)
class Sample:
    """Another domain's page that stands for the main page, which was not fetched. Take no words or names from it."""

    page: Page
