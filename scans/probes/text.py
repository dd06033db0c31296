"""Text for probes and classifiers: `clean` makes a stranger's text safe to store and show."""

from core.text import clean as clean


def from_wire(raw: bytes, limit: int = 4096) -> str:
    """One line of a protocol that names no encoding: UTF-8 where that is valid, else Latin-1."""
    try:
        return clean(raw.decode(), limit)
    except UnicodeDecodeError:
        return clean(raw.decode("latin-1"), limit)
