"""Tells what a page says in its own voice from what it reports, quotes or warns of."""

import re
from collections.abc import Iterable
from functools import cached_property

from classification.pages.concepts import Concepts, Span
from classification.pages.outline import Outline
from classification.pages.words import Words

_QUOTATION = re.compile(r'(?<!\w)["“„«»”「][^"“”„«»「」]{3,200}["”“»«」](?!\w)|「[^」]{3,200}」')
_QUOTATION_REACH = 200
_MANY_WARNINGS = 3


class Mentions:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._concepts = Concepts("mentions", outline.all_words)

    @cached_property
    def is_about_abuse(self) -> bool:
        """Do its title or headings speak of fraud, or does its text keep doing so?"""
        heads = Concepts("mentions", Words(" ".join([self._outline.title, *self._outline.headings[:2]])))
        return heads.has("warning") or len(self._concepts.terms("warning")) >= _MANY_WARNINGS

    def is_mention(self, span: Span, reach: int = 200) -> bool:
        """Is a passage of `all_words` in quotation marks, or near a word such as "fraud" or "police"?"""
        if self._concepts.near(span, "warning", reach):
            return True
        start, end = max(0, span.start - _QUOTATION_REACH), span.end + _QUOTATION_REACH
        quotations = _QUOTATION.finditer(self._concepts.text, start, end)
        return any(each.start() < span.start and span.end < each.end() for each in quotations)

    def first_own(self, spans: Iterable[Span], reach: int = 200) -> Span | None:
        """Picks the first passage that the page says in its own voice."""
        return next((span for span in spans if not self.is_mention(span, reach)), None)
