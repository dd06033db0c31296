"""Finds brands and the word "password" where they are misspelt on purpose, so that filters miss them."""

import re
from functools import cache, lru_cache

from classification.datafiles import rules
from classification.lookalikes import BrandIndex
from classification.pages.concepts import Concepts, quoted
from classification.pages.letters import as_latin, plain_letters
from classification.pages.offers import has_social_profile
from classification.pages.outline import Outline
from classification.pages.words import Words, entries, unaccented
from classification.signals import Clue

_SHORTEST_NAME = 5
_START = 300  # characters of the text in which a page says whose it is
_INVITATION = 50  # characters after "follow us" that say where
_TOKEN = re.compile(r"[^\s!-/:-@\[-`{-~®™©]+")
_TWINS = str.maketrans("i1|!0ø@4$53łđß", "llllooaasseldb")
_MASK, _SEPARATORS = "*•#_", " .·-"
_MAX_MASKED = 3


def _shape(word: str) -> str:
    """Reduces a word to a form that is the same for words that look the same."""
    latin = as_latin(unaccented(plain_letters(word, word)))
    return latin.lower().translate(_TWINS).replace("vv", "w").replace("rn", "m")


@cache
def ambiguous_names() -> frozenset[str]:
    return frozenset(entries(rules("phishing")["names"]["ambiguous"]))


@cache
def _imitated() -> dict[str, str]:
    names = set(entries(rules("phishing")["names"]["imitated"])) - ambiguous_names()
    return {_shape(name): name for name in sorted(names) if len(name) >= _SHORTEST_NAME and name.isascii()}


def _is_disguise(written: str, name: str) -> bool:
    """One accent is no disguise, as in Amazônia or Nordéa, and neither is a soft hyphen."""
    lower = written.lower().replace("\xad", "").replace("i\u0307", "i")
    if lower == name:
        return False
    accents = sum("\xc0" <= letter <= "\u024f" for letter in lower)
    return accents != 1 or unaccented(lower) != name


def _names_own_profile(outline: Outline, written: str, name: str) -> bool:
    """People adorn the links to their own profiles, and their "follow us", with such letters."""
    if written == outline.title:
        return False
    if name in outline.link_words.distinct and has_social_profile(outline):
        return True
    concepts = Concepts("scams", outline.words)
    invitations = (concepts.text[span.end : span.end + _INVITATION] for span in concepts.spans("follow"))
    return written not in outline.title and any(name in each for each in invitations)


def _disguised_names(outline: Outline, brands: BrandIndex) -> list[tuple[str, str]]:
    """Lists the brands in the title, headings and first words that are in look-alike letters: as written, and plain."""
    found = []
    for written in dict.fromkeys(_TOKEN.findall(" ".join([outline.title, *outline.headings, outline.text[:_START]]))):
        is_plain = written.isascii() and written.isalpha() and (written[1:].islower() or written.isupper())
        if len(written) < 3 or (is_plain and "vv" not in written and "rn" not in written):
            continue
        name = _imitated().get(_shape(written))
        words = Words(written)
        if not name and words.lower != written.lower() and words.lower.isascii() and brands.named_in(words):
            name = words.lower
        if name and _is_disguise(written, name) and not _names_own_profile(outline, written, name):
            found.append((written, name))
    return found


def disguise_clues(outline: Outline, brands: BrandIndex, weight: float) -> list[Clue]:
    return [
        Clue(weight, f"It writes {quoted(name)} in look-alike letters, as {quoted(written)}.")
        for written, name in _disguised_names(outline, brands)[:1]
    ]


@cache
def _password_patterns() -> list[tuple[str, re.Pattern[str]]]:
    """Each letter may be masked, and may be followed by a separator."""
    mask = re.escape(_MASK)
    gap = f"[{mask}{re.escape(_SEPARATORS)}]?"
    patterns = []
    for word in entries(rules("phishing")["disguised"]["password"]):
        shape = _shape(word).replace(" ", "")
        letters = "".join(f"{gap}[{letter}{mask}]" for letter in shape[1:])
        patterns.append((word, re.compile(f"(?<![a-z]){shape[0]}{letters}(?![a-z])")))
    return patterns


@lru_cache(maxsize=256)
def disguised_password(label: str) -> str:
    """Gives the word for "password" that a field's label has only in disguise, or an empty string."""
    shape = " ".join(_shape(word.rstrip("!|1")) for word in label.split())
    as_written = re.sub("[ _-]", "", label.lower())
    for word, pattern in _password_patterns():
        squeezed = word.replace(" ", "")
        if squeezed in as_written or unaccented(squeezed).replace("ł", "l") in as_written:
            return word if " ".join(squeezed) in label.lower() else ""
        for match in pattern.finditer(shape):
            letters = sum(map(str.isalpha, match[0]))
            if len(squeezed) - letters <= min(_MAX_MASKED, len(squeezed) // 3):
                return word
    return ""
