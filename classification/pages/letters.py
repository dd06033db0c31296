"""Reads letters that were chosen to hide a word from filters as the plain ones that a visitor takes them for."""

import re
import unicodedata

_INVISIBLE = "\xad\u034f\u200b\u200c\u200d\u2060\u2063\ufeff"
# Letter-like symbols, and letters that are circled, full-width, mathematical or squared.
_STYLED = (
    "\u2102\u210a-\u2113\u2115\u2119-\u211d\u2124\u2128\u212c-\u2134\u24b6-\u24e9\uff21-\uff3a\uff41-\uff5a"
    "\U0001d400-\U0001d7ff\U0001f130-\U0001f149"
)
_SMALL_CAPITALS = "ᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ"
_FOREIGN = "АВЕЅІЈКМНОРСТУХаеѕіјорсухԁһӏԛԝгпкмтΑΒΕΖΗΙΚΜΝΟΡΤΥΧαεικνορτυωϲօոս"
_AS_LATIN = "ABESIJKMHOPCTYXaesijopcyxdhlqwrnkmtABEZHIKMNOPTYXaeikvoptuwconu"
_FROM_SMALL_CAPITALS = str.maketrans(_SMALL_CAPITALS, "abcdefghijklmnoprstuvwyz")
_FROM_FOREIGN = str.maketrans(_FOREIGN, _AS_LATIN)

_HAS_STYLED = re.compile(f"[{_STYLED}{_SMALL_CAPITALS}]+")
_HAS_INVISIBLE = re.compile(f"[{_INVISIBLE}]")
_HAS_FOREIGN = re.compile(f"[{_FOREIGN}]")
_INVISIBLE_IN_WORD = re.compile(f"[{_INVISIBLE}]+(?=[A-Za-z])")
_MIXED = re.compile(f"[A-Za-z][{_FOREIGN}]|[{_FOREIGN}][A-Za-z]")
_WORD = re.compile(r"[^\W\d_]+")


def _unstyled(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0]).translate(_FROM_SMALL_CAPITALS)


def _unmixed(match: re.Match[str]) -> str:
    word = match[0]
    return as_latin(word) if _MIXED.search(word) else word


def as_latin(word: str) -> str:
    """Replaces Cyrillic and Greek letters by their Latin twins, if that leaves nothing else."""
    latin = word.translate(_FROM_FOREIGN)
    return latin if latin.isascii() else word


def plain_letters(text: str, beyond_ascii: str) -> str:
    """Undoes styled letters, invisible characters and words of mixed scripts. Russian and Greek words stay.

    `beyond_ascii` holds the text's characters that are not ASCII, which are quicker to search.
    """
    if _HAS_STYLED.search(beyond_ascii):
        text = _HAS_STYLED.sub(_unstyled, text)
    if _HAS_INVISIBLE.search(beyond_ascii):
        text = _INVISIBLE_IN_WORD.sub("", text)
    if _HAS_FOREIGN.search(beyond_ascii) and _MIXED.search(text):
        text = _WORD.sub(_unmixed, text)
    return text
