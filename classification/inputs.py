"""What a classifier can ask for, besides the facts of a scan type and other classifiers' results."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from lxml import etree

from classification.pages.outline import Outline
from classification.pages.tags import close_empty_tags
from scans.probes.contract import Document
from scans.probes.web import markup

MAX_PARSED = 2_000_000  # characters
_PLAIN_TYPES = ("text/", "application/json", "application/xml")


@dataclass(frozen=True, slots=True)
class Subject:
    """The domain, as the registry knows it."""

    name: str
    scanned_at: datetime  # a classifier's only clock
    registered_at: datetime | None = None
    cancelled_at: datetime | None = None  # the end of the previous registration, if there was one


@dataclass(frozen=True, slots=True)
class Previous:
    """The labels from before this scan. Missing for a domain's first scan."""

    labels: Mapping[str, Any]
    scanned_at: datetime


@dataclass(frozen=True)
class Page:
    """The main page, whatever its status. A saved file has an empty URL and no headers."""

    document: Document

    @cached_property
    def is_html(self) -> bool:
        return markup.is_html(self.document.header("content-type"), self.document.body)

    @cached_property
    def source(self) -> str:
        return markup.decode(self.document.body, self.document.header("content-type"))

    @cached_property
    def tree(self) -> etree._Element:
        """Built on first use, for what the outline lacks. Shared by all classifiers: do not change it."""
        return markup.parse(self.source[:MAX_PARSED] if self.is_html else "")

    @property
    def title(self) -> str | None:
        return self.outline.title or None

    @cached_property
    def outline(self) -> Outline:
        """Its text, links, fields and so on, gathered once."""
        kind = self.document.header("content-type").lower()
        if not self.is_html:
            return Outline("", self.source[:20_000] if not kind or kind.startswith(_PLAIN_TYPES) else "")
        source = self.source[:MAX_PARSED]
        return Outline(close_empty_tags(source) if kind.startswith("application/xhtml") else source)


@dataclass(frozen=True, slots=True)
class ReportedPages:
    """The pages that reported URLs led to. Missing when none was fetched."""

    pages: tuple[Page, ...] = field(default_factory=tuple)
