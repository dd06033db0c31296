"""Recognises a page that a browser would turn into something else, so that its source says nothing of what is seen."""

import re

from classification.pages.outline import Outline

# Lengths of text, in bytes.
_BLANK, _FEW_WORDS, _LITTLE, _MUCH = 70, 200, 500, 2000
_MANY_LINKS = 15
_SOON = 5  # seconds
_REFRESH = re.compile(r"""\s*(?=[\d.])0*(\d{0,9})[\d.]*[\s;,]+(?:url\s*=\s*)?["']?\s*([^\s"']*)""", re.I | re.A)
_LEAVES = re.compile(r"\blocation(?:\.href|\[.href.\])?\s*=(?!=)|\blocation\.(?:replace|assign)\s*\(|\.submit\(\)")
_DRAWS = re.compile(r"document\.write|\.(?:inner|outer)HTML\s*=|\b(?:eval|atob|unescape)\s*\(")
_WAITING = frozenset({"loading", "redirecting", "redirected", "wait", "javascript", "laden", "chargement", "cargando"})


def _refresh_delay(outline: Outline, header: str, url: str) -> int | None:
    """Returns the seconds after which the page refreshes to another URL."""
    matches = filter(None, map(_REFRESH.match, (header, *outline.refreshes)))
    return min((int(match[1] or 0) for match in matches if match[2] not in ("", url)), default=None)


def _is_drawn_by_scripts(outline: Outline) -> bool:
    size = outline.shown_size
    if size < _LITTLE and outline.has_empty_mount:
        return True
    if size < _BLANK and all(field.kind == "select" for field in outline.visible_fields):
        return True
    return size < _FEW_WORDS and bool(_WAITING & outline.words.distinct or _DRAWS.search(outline.code))


def shell_reason(outline: Outline, refresh_header: str = "", url: str = "") -> str:
    """Says what a browser would show in the page's place. Empty for a page that is what it seems."""
    delay = _refresh_delay(outline, refresh_header, url)
    if delay is not None and (delay <= _SOON or outline.shown_size < _LITTLE):
        return "the page sends its visitor elsewhere"
    # A whole site may have an advertisement over it, or stay hidden until its scripts have run.
    is_whole_site = len(outline.links) >= _MANY_LINKS and outline.text_size >= _MUCH
    if is_whole_site and not (outline.has_empty_mount and outline.runs_scripts):
        return ""
    if outline.is_covered_by_frame or (outline.has_frame and outline.shown_size < _FEW_WORDS):
        return "the page only frames another"
    if outline.runs_scripts and outline.shown_size < _LITTLE:
        if not outline.visible_fields and _LEAVES.search(outline.code):
            return "the page sends its visitor elsewhere"
        if _is_drawn_by_scripts(outline):
            return "the page is drawn by scripts"
    return ""
