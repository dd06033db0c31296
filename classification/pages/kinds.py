"""Tells a site's own content from parking, placeholders, errors and bot walls, by the page alone."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from classification.pages.concepts import Concepts
from classification.pages.outline import Outline
from classification.pages.walls import looks_like_wall
from classification.pages.words import Words, phrases

# When the signs of several kinds are equally strong, the first wins.
_KINDS = ("parked", "placeholder", "error")
_LISTING = re.compile(r"(?:index of|directory listing (?:for|of|--)) /|\S+ - /\S*$", re.I)
_PHP_FAILURE = re.compile(r"\b(?:error|warning)\b.{0,300}?(?: on line \d|/public_html/|/var/www/)", re.I)
_DOMAIN = re.compile(r"(?:[\w-]+\.)+[a-z]{2,}", re.I)
_ABOUT_A_DOMAIN = re.compile(r"\w\.[a-z]{2}|dom[aeéäæií]|park|alan ad|домен|域名", re.I)
# Lengths of visible text, in characters.
_FEW_WORDS, _LITTLE, _NOTICE, _SHORT, _LONG = 100, 450, 900, 1500, 4000


class _Sign(NamedTuple):
    phrases_by_kind: dict[str, list[str]]
    weight: float


def kind_of(outline: Outline, status: int = 200) -> str | None:
    """Returns `challenge`, `parked`, `placeholder` or `error`, or None if nothing says that it is not content."""
    if looks_like_wall(outline, status):
        return "challenge"
    if _LISTING.match(outline.title or outline.text[:80]):
        return "placeholder"
    weights = dict.fromkeys(_KINDS, 0.0)
    for found, weight in _signs(outline):
        for kind, matches in found.items():
            weights[kind] += weight * (1 + 0.2 * min(len(matches) - 1, 3))
    best = max(_KINDS, key=weights.__getitem__)
    return best if weights[best] >= 1 else None


def _signs(outline: Outline) -> list[_Sign]:
    """Finds the signs of each kind. The more a page says and links to, the less a phrase weighs."""
    signs = [sign for part in outline.title_parts for sign in _title_signs(outline, part)]
    if outline.text_size <= _LONG:
        return [*signs, *_body_signs(outline)]
    if any(sign.phrases_by_kind for sign in signs):
        return [*signs, _Sign(phrases("page_types", "markup").find(outline.markup_words), 0.5)]
    return []


def _title_signs(outline: Outline, part: str) -> Iterator[_Sign]:
    is_short = outline.text_size <= _SHORT
    words = Words(part)
    found = phrases("page_types", "likely").find(words)
    if "parked" in found and not _ABOUT_A_DOMAIN.search(outline.title):
        del found["parked"]  # a house can be for sale too
    is_brief_title = len(words.sequence) <= 5 and len(part) < 60
    if not is_short:
        if "error" in found:  # a whole site's frame can surround an error, but hardly a placeholder
            yield _Sign({"error": found["error"]}, 1.0 if is_brief_title else 0.5)
        yield _Sign(found, 0.4)
    elif len(outline.links) <= 30 and (is_brief_title or outline.text_size < _LITTLE):
        yield _Sign(found, 1.2)
    else:
        yield _Sign(found, 0.6)
    if len(words.sequence) <= 2 and not found:
        weight = 0.7 if len(words.sequence) == 2 or not is_short else 0.9
        yield _Sign(phrases("page_types", "bare").find(words), weight)


def _body_signs(outline: Outline) -> Iterator[_Sign]:
    size = outline.text_size
    links = len(outline.links)
    is_short = size <= _SHORT
    asks_password = any(field.kind == "password" for field in outline.fields)
    is_plain = is_short and not asks_password
    likely = phrases("page_types", "likely")
    markup = phrases("page_types", "markup")

    said = Words(f"{outline.title} {outline.text} {' '.join(outline.fallback)}") if is_short else outline.words
    yield _Sign(phrases("page_types", "certain").find(said), 2.0 if is_short or links <= 25 else 0.6)
    yield _Sign(likely.find(outline.heading_words), 0.7 if is_plain else 0.3)
    if is_short:
        says_little = is_plain and size <= _LITTLE and links <= 12
        yield _Sign(likely.find(Words(outline.text)), 1.0 if says_little else 0.35)
    yield _Sign(markup.find(outline.markup_words), 1.1 if is_plain and links <= 20 else 0.6)
    if size <= _LITTLE:
        code = " ".join([*outline.scripts[:10], outline.meta.get("refresh", "")])
        yield _Sign(markup.find(Words(code)), 1.1)
    if is_plain and size <= _NOTICE and not _is_a_form(outline):
        yield from _notice_signs(outline, said)
    if size <= _FEW_WORDS and links <= 2 and not outline.visible_fields:
        yield _Sign(phrases("page_types", "bare").find(outline.words), 1.0)
    if links <= 3 and _PHP_FAILURE.search(outline.text[:500]):
        yield _Sign({"error": ["PHP"]}, 1.5)
    if is_short and _DOMAIN.fullmatch(outline.title):
        yield _Sign({"parked": ["a name for a title"]}, 0.65)


def _is_a_form(outline: Outline) -> bool:
    return len(outline.visible_fields) > 1


def _notice_signs(outline: Outline, said: Words) -> Iterator[_Sign]:
    """Finds a host's notice that the site is withheld. It outweighs the "not found" that often heads it."""
    concepts = Concepts("page_types", said)
    if concepts.has("not_a_notice") or Concepts("scams", said).has("prove"):
        return
    if any(concepts.together("withheld site", 25)):
        yield _Sign({"placeholder": ["withheld"]}, 1.3 if outline.text_size <= _LITTLE else 0.7)
    if concepts.has("owner"):
        yield _Sign({"placeholder": ["owner"]}, 1.3 if outline.text_size <= _FEW_WORDS * 2 else 0.7)


def is_empty(outline: Outline) -> bool:
    """Has the page nothing to read, follow, fill in or load, but perhaps the domain's own name?"""
    others = outline.links or outline.resources or outline.scripts or outline.fields or "refresh" in outline.meta
    return not others and len(_DOMAIN.sub("", outline.text[:300]).strip()) < 3
