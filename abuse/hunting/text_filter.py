"""Rules out the pages that cannot hold a text, since parsing a page costs thirty times as much as unpacking it.

It looks for the text's letters, with anything between them that a reader would not see. It may let too many pages
through, but never too few.
"""

import html
import html.entities
import re
import string
import unicodedata

# What a reader does not see. No part backtracks or runs past the start of another like it, which keeps a search linear.
_MARKUP = (
    r"<!--(?:[^<-]++|<(?!!--)|-(?!->))*+"
    r"|<(?:script|style)\b(?:[^<]++|<(?!/?(?:script|style)))*+"
    r"""|<[a-z/!?](?:[^<>"']++|"[^"]*+"|'[^']*+')*+>"""
    r"|<[a-z/!?][^<>]*+>"
)
_ENTITY = r"&(?:[a-z0-9]{2,31}+;|#[0-9]++;?|#x[0-9a-f]++;?|nbsp|amp|shy|quot|copy|reg|[lg]t)"
_GAP = rf"(?:[^\w<&]++|{_MARKUP}|{_ENTITY}|[<&_]){{0,100}}+"
_ESCAPED_LETTER = re.compile(rb"&#(?:x0*+([3-7][0-9a-f])(?![0-9a-f])|0*+(4[89]|[5-9][0-9]|1[0-2][0-9])(?![0-9]));?")
_OVERLONG_NUMBER = re.compile(r"&#(?=[0-9]{9})0*([0-9]{1,8})[0-9]*")  # Python refuses to read thousands of digits
_BY_FREQUENCY = "eatisonlrcdpm0hgu1f2bvwy345xk6879jzq"  # in the source of pages, the commonest first
_ANCHOR_LETTERS = 4
_MAX_LENGTH = 40  # characters of the text that are looked for
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def unescape(source: str) -> str:
    return html.unescape(_OVERLONG_NUMBER.sub(r"&#\1", source))


def _unescape_letter(reference: re.Match[bytes]) -> bytes:
    letter = bytes([int(reference[1], 16) if reference[1] else int(reference[2])]).lower()
    return letter if letter.isalnum() else reference[0]


def _unescape_letters(reference: re.Match[str]) -> str:
    text = unescape(reference[0])
    return text if text.isalnum() else reference[0]


def _base(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0]


def _spellings(letter: str) -> str:
    """Gives the characters that a letter may start with in a page."""
    return "".join({each for form in (letter, _base(letter)) for each in form + form.upper()})


def _letter(letter: str) -> str:
    """An accent may be a character of its own, which passes for a gap."""
    return letter if _base(letter) == letter else f"[{letter}{_base(letter)}][\u0300-\u036f]*+"


def _as_written(character: str) -> str:
    if character.isalnum():
        return _letter(character)
    if character == " " or not character.isascii():
        return rf"(?:[^\w!-~]++|{_ENTITY}){{0,20}}"
    return f"(?:{re.escape(character)}|{_ENTITY})"


def _after_first_letter(text: str) -> str:
    """Makes a pattern for the rest of a text: as it is written, which may be with tags, or spread over tags."""
    written = "".join(map(_as_written, text[1:]))
    spread = "".join(_GAP + _letter(each) for each in text[1:] if each.isalnum())
    return f"(?:{written}|{spread})"


def _bytes_pattern(text: str) -> re.Pattern[bytes]:
    second = next(filter(str.isalnum, text[1:]), "")
    # The look-ahead turns down most places where the first letter occurs, before anything costly is tried.
    others = "".join(each for each in string.ascii_lowercase + string.digits if each != second)
    look_ahead = f"(?=[^{others}])" if second else ""
    return re.compile(f"{text[0]}{look_ahead}{_after_first_letter(text)}".encode())


def _bytes_patterns(text: str) -> list[re.Pattern[bytes]]:
    """Makes patterns for the text's longest ASCII part. The first starts at a rare letter, which makes it quick."""
    stretches = re.findall(r"[a-z0-9](?:[ -~]*[a-z0-9])?", text)
    longest = max(stretches, key=len, default="")[:_MAX_LENGTH]
    letters = [at for at, each in enumerate(longest) if each.isalnum()]
    if not letters:
        return []
    starts = letters[: max(1, len(letters) - _ANCHOR_LETTERS + 1)]
    anchor = max(starts, key=lambda at: _BY_FREQUENCY.index(longest[at]))
    return [_bytes_pattern(longest[at : letters[-1] + 1]) for at in dict.fromkeys([anchor, 0])]


def _source_pattern(text: str) -> re.Pattern[str]:
    letters = [at for at, each in enumerate(text) if each.isalnum()][:_MAX_LENGTH]
    if not letters:
        return re.compile("")
    text = text[letters[0] : letters[-1] + 1]
    return re.compile(f"[{_spellings(text[0])}][\u0300-\u036f]*+(?i:{_after_first_letter(text)})")


def _references_to(text: str) -> re.Pattern[str]:
    """Makes a pattern for the entities that may stand for the text's letters."""
    letters = {each for each in text if each.isalnum()}
    names = [name for name, value in html.entities.html5.items() if value.lower().replace("ς", "σ") in letters]
    longest_first = sorted(names, key=len, reverse=True)
    return re.compile(f"&(?:{'|'.join(['#[0-9]+;?', '#[xX][0-9a-fA-F]+;?', *longest_first])})")


class TextFilter:
    def __init__(self, text: str) -> None:
        """Takes the text in lower case, with single spaces."""
        self._is_ascii = text.isascii()
        self._first_letter = _spellings(next(filter(str.isalnum, text), " "))
        self._in_bytes = _bytes_patterns(text)
        self._in_source = _source_pattern(text)
        self._references = _references_to(text)

    def passes_bytes(self, body: bytes) -> bool:
        """Checks the text's ASCII part, which all encodings of the web but UTF-16 write alike."""
        if not self._in_bytes or body.startswith(_UTF16_MARKS) or 0 in body[:2]:
            return True
        lower = _ESCAPED_LETTER.sub(_unescape_letter, body.lower())
        return all(pattern.search(lower) for pattern in self._in_bytes)

    def passes_source(self, source: str) -> bool:
        """Checks the other letters, in a page that has passed as bytes and has been decoded."""
        if self._is_ascii:
            return True
        source = self._references.sub(_unescape_letters, source)
        is_in_its_script = not self._first_letter.isalnum() or any(each in source for each in self._first_letter)
        return is_in_its_script and bool(self._in_source.search(source))
