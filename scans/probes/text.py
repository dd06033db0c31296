"""Text for probes and classifiers: `clean` makes a stranger's text safe to store and show."""

import math

from charset_normalizer import from_bytes

from core.text import clean as clean


def from_wire(raw: bytes, limit: int = 4096) -> str:
    """Decodes one line of a protocol that names no encoding, as UTF-8 or Latin-1, and cleans it."""
    if raw.isascii():  # nearly every line
        return clean(raw.decode("ascii"), limit)
    match = from_bytes(raw, cp_isolation=["utf_8", "latin_1"], threshold=math.inf).best()
    return clean(raw.decode(match.encoding if match else "latin_1"), limit)
