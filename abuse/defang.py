"""Writes names and URLs so that no mail program turns them into links."""

import re

from scans.probes.text import clean

_SCHEME = re.compile(r"http(?=s?:)", re.I)
_DOTS = re.compile("[.\u3002\uff0e\uff61]")  # browsers read all of these as a dot


def defang(text: str, limit: int = 500) -> str:
    result = clean(text, limit).replace(" ", "%20")
    if len(text) > limit:
        result += "…"
    result = _SCHEME.sub("hxxp", result)
    result = _DOTS.sub("[.]", result)
    return result.replace("://", "[://]")


def defang_links(text: str) -> str:
    """Defangs the URLs in a sentence, which may repeat what a stranger put in a DNS record."""
    return " ".join(defang(word) if "://" in word else word for word in clean(text).split())
