"""Tells a site's own content from parking, placeholders, errors and bot walls, by the page alone."""

import re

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
_FEW_WORDS, _LITTLE, _SHORT, _LONG = 100, 450, 1500, 4000


def kind_of(outline: Outline, status: int = 200) -> str | None:
    """None when nothing says that it is other than content."""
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


def _signs(outline: Outline) -> list[tuple[dict[str, list[str]], float]]:
    """What was found, by kind, and what it weighs. The more a page says and links to, the less a phrase means."""
    size, links = outline.text_size, len(outline.links)
    likely, bare, markup = (phrases("page_types", table) for table in ("likely", "bare", "markup"))
    signs = []
    for part in outline.title_parts:
        words = Words(part)
        found = likely.find(words)
        if "parked" in found and not _ABOUT_A_DOMAIN.search(outline.title):
            del found["parked"]  # a house can be for sale too
        whole = len(words.sequence) <= 5 and len(part) < 60
        if size > _SHORT:  # a whole site's frame can surround an error, but hardly a placeholder
            signs.append(({"error": found["error"]} if "error" in found else {}, 1.0 if whole else 0.5))
        thin = size <= _SHORT and links <= 30
        signs.append((found, 1.2 if thin and (whole or size < _LITTLE) else 0.6 if size <= _SHORT else 0.4))
        if len(words.sequence) <= 2 and not found:
            signs.append((bare.find(words), 0.7 if len(words.sequence) == 2 or size > _SHORT else 0.9))
    if size > _LONG:
        return [*signs, (markup.find(outline.markup_words), 0.5)] if any(found for found, _ in signs) else []

    asks_password = any(field.kind == "password" for field in outline.fields)
    little = size <= _LITTLE and links <= 12 and not asks_password
    said = Words(f"{outline.title} {outline.text} {' '.join(outline.fallback)}") if size <= _SHORT else outline.words
    signs += [
        (phrases("page_types", "certain").find(said), 2.0 if size <= _SHORT or links <= 25 else 0.6),
        (likely.find(outline.heading_words), 0.7 if size <= _SHORT and not asks_password else 0.3),
        (likely.find(Words(outline.text)) if size <= _SHORT else {}, 1.0 if little else 0.35),
        (markup.find(outline.markup_words), 1.1 if size <= _SHORT and links <= 20 and not asks_password else 0.6),
    ]
    if size <= _LITTLE:
        signs.append((markup.find(Words(" ".join([*outline.scripts[:10], outline.meta.get("refresh", "")]))), 1.1))
    if size <= _FEW_WORDS and links <= 2 and not outline.visible_fields:
        signs.append((bare.find(outline.words), 1.0))
    if links <= 3 and _PHP_FAILURE.search(outline.text[:500]):
        signs.append(({"error": ["PHP"]}, 1.5))
    if size <= _SHORT and _DOMAIN.fullmatch(outline.title):
        signs.append(({"parked": ["a name for a title"]}, 0.65))
    return signs


def is_empty(outline: Outline) -> bool:
    """Nothing to read, follow, fill in or load, but perhaps the domain's own name."""
    others = outline.links or outline.resources or outline.scripts or outline.fields or "refresh" in outline.meta
    return not others and len(_DOMAIN.sub("", outline.text[:300]).strip()) < 3
