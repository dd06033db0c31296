"""Recognises a bot wall, which answers in the site's place, by its headers or by its page."""

import re
from collections.abc import Sequence
from functools import cache

from classification.datafiles import rules
from classification.pages.outline import Outline
from classification.pages.words import Words, entries, phrases, split

_REFUSALS = (202, 401, 403, 405, 406, 429, 503)
_CAPTCHA_FIELD = re.compile(r"captcha|turnstile", re.I)
_OWN_FIELD = re.compile(r"mail|name|naam|nom|user|phone|message", re.I)
_AKAMAI_REFERENCE = re.compile(r"Reference #18\.[0-9a-f]+\.\d+\.[0-9a-f]+")
_IMPERVA_SCRIPT = re.compile(r"/_Incapsula_Resource\?")
# Lengths of visible text, in bytes.
_FEW_WORDS, _LITTLE, _SHORT = 150, 450, 2500
_MAX_LINKS = 20


@cache
def _values(table: str) -> dict[str, frozenset[str]]:
    return {name: frozenset(entries(values)) for name, values in rules("walls")[table].items()}


@cache
def _titles() -> frozenset[tuple[str, ...]]:
    return frozenset(tuple(split(title)) for title in entries(rules("walls")["text"]["title"]))


def has_wall_headers(status: int | None, headers: Sequence[tuple[str, str]]) -> bool:
    signs = _values("headers") | _values("refusal_headers") if status in (403, 429) else _values("headers")
    return any(
        (values := signs.get(name.lower())) and ("*" in values or value.strip().lower() in values)
        for name, value in headers
    )


def _own_fields(outline: Outline) -> int:
    """Counts the fields of a contact or log-in form. A wall has none, whatever captcha such a form may have."""
    return sum(
        field.kind in ("password", "email", "tel", "textarea") or bool(_OWN_FIELD.search(field.name))
        for field in outline.visible_fields
        if not _CAPTCHA_FIELD.search(field.name)
    )


def looks_like_wall(outline: Outline, status: int = 200) -> bool:
    size = outline.text_size
    if size > _SHORT or len(outline.links) > _MAX_LINKS or (fields := _own_fields(outline)) > 1:
        return False
    refused = status in _REFUSALS
    said = phrases("walls", "text").find(Words(" ".join([outline.title, outline.text, *outline.fallback])))
    titled = any(tuple(split(part.lower())) in _titles() for part in outline.title_parts)
    if titled and (refused or size <= _FEW_WORDS or said.keys() & {"check", "wall"}):
        return True
    if fields:
        return False
    behind = Words(" ".join([*outline.scripts[:10], outline.meta.get("refresh", "")]))
    if "wall" in said or any(map(phrases("walls", "markup").find, (outline.markup_words, behind))):
        return True
    if not size and not outline.title and outline.code_urls and all(map(_IMPERVA_SCRIPT.match, outline.code_urls)):
        return True  # the same script is added to ordinary pages, but here it is all that there is
    if refused:
        return bool(said.keys() & {"check", "refusal"} or _AKAMAI_REFERENCE.search(outline.text))
    if titled:
        return size <= _LITTLE and ("refusal" in said or "human" in outline.words.distinct)
    is_bare = size <= _FEW_WORDS or (size <= _LITTLE and not outline.title)
    return "check" in said and is_bare and len(outline.links) <= 2
