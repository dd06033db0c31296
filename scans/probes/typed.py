"""What people paste when they are asked for a name or an address."""

from urllib.parse import urlsplit


def host_in(text: str) -> str:
    """Gives the host of a URL, and any other text as it is."""
    text = text.strip()
    try:
        return (urlsplit(text).hostname or text) if "://" in text else text.removeprefix("[").rstrip("]/")
    except ValueError:
        return text
