"""Turns what a stranger sent into text that every database, terminal and log takes as text."""

import re

# Control characters, lone surrogates, line separators, and the marks that reorder text on screen.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def clean(text: str, limit: int = 4096) -> str:
    text = text[:limit]
    if text.isascii() and text.isprintable():
        return text
    return _UNSAFE.sub(lambda match: " " if match[0] in "\t\r\n" else "\ufffd", text)


def clean_lines(text: str, limit: int) -> str:
    """Cleans a text of several lines, and keeps its line ends."""
    return "\n".join(clean(line, limit) for line in text[:limit].splitlines())
