"""Makes honest pages with the markup of a site builder.

In a corpus, only phishing pages were made with free site builders, which honest people use too. Without these a model
learns that a builder's markup means phishing.
"""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from copy import deepcopy

from lxml import etree

from classification.inputs import Page
from classification.pages.contents import UNFILLABLE
from classification.pages.words import Words, phrases
from classification.saved_pages import saved_page

_FIELDS = ("Name", "Email", "Phone", "Subject")
_MIN_SITES = 3


def boilerplate(sites: Iterable[Iterable[str]]) -> set[str]:
    """Finds the builders' own lines: those that several sites have, and that are no lure."""
    counts = Counter(piece for pieces in sites for piece in set(pieces))
    tables = [phrases("phishing", table) for table in ("fields", "text")]
    common = (piece for piece, count in counts.items() if count >= _MIN_SITES)
    return {piece for piece in common if not any(table.find(Words(piece)) for table in tables)}


def with_other_text(built: Page, title: str, pieces: Sequence[str], kept: set[str], seed: str) -> Page:
    """Gives a page the title and text of an honest one, and a contact form's fields. The lines in `kept` stay."""
    rng = random.Random(seed)
    printable = ["".join(filter(str.isprintable, piece[:300])) for piece in pieces]
    short = [piece for piece in printable if len(piece) < 30] or printable
    long = [piece for piece in printable if len(piece) >= 30] or printable

    def swapped(text: str | None) -> str | None:
        if not text or not text.strip() or text.strip() in kept:
            return text
        return rng.choice(short if len(text.strip()) < 30 else long)

    root = deepcopy(built.tree)
    for element in root.iter():
        if element.tag == "title":
            element.text = "".join(filter(str.isprintable, title))
        elif element.tag not in ("script", "style"):
            element.text = swapped(element.text)
        element.tail = swapped(element.tail)
        if element.tag == "input" and element.get("type", "").lower() not in UNFILLABLE:
            name = rng.choice(_FIELDS)
            element.attrib.clear()
            element.attrib.update({"type": "text", "name": name.lower(), "placeholder": name})
    return saved_page(b'<meta charset="utf-8">' + etree.tostring(root, method="html", encoding="utf-8"))
