"""The language of a page's text, by py3langid."""

import io
import lzma
import re
import shutil
import threading
from array import array
from functools import cache
from typing import Any

from classification.pages.outline import Outline

# The cost is linear in the bytes read. Most pages are clear after the first sample, and the rest get the second.
_FIRST, _SECOND = 180, 600
_CLEAR_LEAD = 8
_ENOUGH_LETTERS = 12
_SHORT = 150  # text this short cannot overrule what the page declares
_SAME_AS = {"nn": "no", "nb": "no", "iw": "he", "in": "id", "yue": "zh", "wuu": "zh", "arz": "ar", "ary": "ar"}
# Rare on the web, and easily mistaken for a large neighbour when the text is a menu.
_ONLY_IF_DECLARED = {"an", "la", "vo", "wa", "oc", "qu", "ht", "jv", "ln", "lg", "sa", "eo", "sn", "st", "mg", "xh"}
_SIBLINGS = ({"id", "ms"}, {"bs", "hr", "sr"}, {"no", "da"}, {"es", "gl"})
_MISREAD_CYRILLIC = re.compile("[à-ÿ]{6}")
# Serbian in Latin letters is often taken for Bosnian, which writes these with "ije" or "je".
_EKAVIAN = frozenset({"vesti", "vreme", "mesto", "cena", "cene", "deca", "dece", "uvek", "gde", "ovde", "sveta", "pre"})


_loading = threading.Lock()


def _identifier() -> Any:
    with _loading:  # or each thread that gets here first would load its own 100 MB
        return _load_identifier()


@cache
def _load_identifier() -> Any:
    # Loading takes most of a second, so it waits for the first page.
    from py3langid.langid import LanguageIdentifier

    model = _read_model()
    codes = model["classes"].tolist()
    # Only the languages that have a two-letter code. `set_languages` would keep the others in memory too.
    kept = [place for place, code in enumerate(codes) if len(_SAME_AS.get(code, code)) == 2]
    weights, priors = model.pop("ptc").take(kept, axis=1), model["pc"][kept]
    moves, rows, features = (_as_array(model.pop(name)) for name in ("nextmove", "nextmove_row", "out_feat"))
    identifier = LanguageIdentifier(weights, priors, [codes[place] for place in kept], moves, features, tk_row=rows)
    identifier._rowbase = array("I", identifier._rowbase)  # a list of 4 MB, which each forked worker would copy
    return identifier


def _read_model() -> dict[str, Any]:
    """Reads the model's arrays by name. py3langid's own loader would write 68 MB to a temporary file."""
    import numpy as np
    from py3langid.langid import MODEL_DIR, MODEL_FILE

    unpacked = io.BytesIO()
    with lzma.open(MODEL_DIR / MODEL_FILE) as packed:
        shutil.copyfileobj(packed, unpacked)
    unpacked.seek(0)
    with unpacked, np.load(unpacked) as arrays:
        return dict(arrays)


def _as_array(numbers: Any) -> "array[int]":
    """Converts NumPy's array, which is slow to index. From a list, each forked worker would get a copy by reading."""
    converted: array[int] = array(numbers.dtype.char)
    converted.frombytes(memoryview(numbers).cast("B"))
    return converted


def _sample(outline: Outline, size: int) -> str:
    """Joins the starts of the longest pieces, which are sentences rather than menus, so that none decides alone."""
    longest = sorted(outline.pieces, key=len, reverse=True)[: size // 20]
    pieces = [outline.meta.get("description", ""), *longest[:3], outline.title, *longest[3:]]
    text = " ".join(" ".join(dict.fromkeys(piece[: size // 6] for piece in pieces)).split()).lower()
    if not text.isascii() and len(_MISREAD_CYRILLIC.findall(text)) >= 3:  # windows-1251 that nothing announced
        text = text.encode("cp1252", "ignore").decode("cp1251", "ignore")
    return text.encode(errors="replace")[:size].decode(errors="ignore")


def _ranked(sample: str, declared: str) -> list[tuple[str, float]]:
    scores: dict[str, float] = {}
    for code, score in _identifier().rank(sample):
        code = _SAME_AS.get(code, code)
        if code == declared or code not in _ONLY_IF_DECLARED:
            scores.setdefault(code, score)
            if len(scores) == 5:
                break
    return list(scores.items())


def language_of(outline: Outline, header: str = "") -> str | None:
    declared = (outline.language or outline.meta.get("content-language") or header).lower()
    declared = re.split("[-_,]", declared)[0].strip()
    declared = _SAME_AS.get(declared, declared)
    sample = _sample(outline, _FIRST)
    if len(sample) < _SHORT:
        sample = _sample(outline, _SECOND)
    letters_needed = _ENOUGH_LETTERS if sample.isascii() else 4
    if len(sample) <= 100 and sum(map(str.isalpha, sample)) < letters_needed:
        return declared if len(declared) == 2 and declared in _identifier().labels else None
    ranked = _ranked(sample, declared)
    (best, best_score), (_, second_score) = ranked[:2]
    if best != declared and best_score - second_score < _CLEAR_LEAD:
        ranked = _ranked(_sample(outline, _SECOND), declared)
        best, _ = ranked[0]
    if (len(sample) < _SHORT and declared in dict(ranked)) or any({declared, best} <= each for each in _SIBLINGS):
        return declared
    return "sr" if best == "bs" and not _EKAVIAN.isdisjoint(outline.words.distinct) else best
