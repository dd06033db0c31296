"""The language of a page's text, by py3langid."""

from functools import cache
from typing import Any

from classification.pages.outline import Outline

_SAMPLE = 1200  # bytes; the cost is linear in it, and more adds little
_ENOUGH_LETTERS = 12
_SAME_AS = {"nn": "no", "nb": "no", "iw": "he", "in": "id", "yue": "zh", "wuu": "zh", "arz": "ar", "ary": "ar"}
# Rare on the web, and easily mistaken for a large neighbour when the text is a menu.
_ONLY_IF_DECLARED = {"an", "la", "vo", "wa", "oc", "qu", "ht", "jv", "ln", "lg", "sa", "eo", "sn", "st", "mg", "xh"}
# Text this short cannot overrule what the page declares, and no text can choose among these siblings for sure.
_SHORT = 150
_SIBLINGS = ({"id", "ms"}, {"bs", "hr", "sr"}, {"no", "da"}, {"es", "gl"})


@cache
def _identifier() -> Any:
    # Loading takes most of a second, so it waits for the first page.
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def _sample(outline: Outline) -> bytes:
    """The longest pieces, which are sentences rather than menus, each cut so that none decides alone."""
    pieces = [outline.title, outline.meta.get("description", ""), *outline.pieces]
    tidy = dict.fromkeys(" ".join(piece[:400].split())[:160] for piece in sorted(pieces, key=len, reverse=True)[:60])
    return " ".join(sorted(tidy, key=len, reverse=True)).lower().encode(errors="replace")[:_SAMPLE]


def language_of(outline: Outline, header: str = "") -> str | None:
    declared = (outline.language or outline.meta.get("content-language") or header).lower().replace("_", "-")
    declared = declared.partition("-")[0].strip()
    declared = _SAME_AS.get(declared, declared)
    sample = _sample(outline).decode(errors="ignore")
    letters = sum(map(str.isalpha, sample[:400]))
    if letters < _ENOUGH_LETTERS and sample.isascii() and not declared:
        return None
    ranked = [_SAME_AS.get(code, code) for code, _ in _identifier().rank(sample)]
    known = [code for code in ranked if len(code) == 2 and (code == declared or code not in _ONLY_IF_DECLARED)]
    if declared in known:
        if letters < _ENOUGH_LETTERS or (len(sample) < _SHORT and declared in known[:5]):
            return declared
        if any({declared, known[0]} <= siblings for siblings in _SIBLINGS):
            return declared
    return known[0] if letters >= _ENOUGH_LETTERS or (letters >= 4 and not sample.isascii()) else None
