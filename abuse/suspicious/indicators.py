"""One name or URL, as a feed lists it or a person types it."""

import re
import string
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from abuse.suspicious.wrapped_links import unwrap
from scans.probes.names import BadName, is_address, normalise

MAX_URL = 8192

_DOT = r" ?[\[({] ?(?:\.|dot) ?[\])}] ?|\\\.|(?<=\w)(?:\[\.|\.\])(?=\w)"
_FANGS = [
    (re.compile(pattern, re.I), plain)
    for pattern, plain in (
        (_DOT, "."),
        (r"\[://\]|\[:\]//|\[:/\]/|:\[//\]|\(:\)//", "://"),
        (r"\[:\]", ":"),
        (r"\[/\]", "/"),
        (r"\[@\]|\[at\]|\(at\)", "@"),
        (r"^\[(\w+)\](?=://)", r"\1"),
        (r"^h(?:xx|\*\*|__|\[tt\]|\[xx\]|\[t\]t|xt|tx)p(?:\[?(s)\]?)?(?=://)", r"http\1"),
        (r"^http\[s\](?=://)", "https"),
        (r"^fxp(?=://)", "ftp"),
    )
]
_SCHEME = re.compile(r"[a-z][a-z0-9+-]*://", re.I)
_UP_TO_PATH = re.compile(r"(?:[^/?#]*//)?[^/?#]*")
_SPACED_DOT = re.compile(_DOT, re.I)
_SUBDOMAIN = re.compile(r"[a-z0-9_-]{1,63}")


class Indicator(NamedTuple):
    host: str  # a name in its stored form, or an IP address
    url: str = ""  # only ever http or https
    note: str = ""
    offline: bool = False  # according to the feed
    threat: str = ""  # in the source's own words

    @property
    def has_path(self) -> bool:
        return bool(self.url.partition("://")[2].partition("/")[2])


class Entry(NamedTuple):
    """What a list says, before its text has been read as an indicator."""

    text: str
    note: str = ""
    offline: bool = False
    threat: str = ""
    left_out: str = ""  # the reason, for a bystander


def join_spaced_dots(text: str) -> str:
    """Turns `shop [.] test` into `shop[.]test`, so that it survives being split at spaces."""
    return _SPACED_DOT.sub(lambda match: match[0].replace(" ", ""), text)


def refang_dots(text: str) -> str:
    return _SPACED_DOT.sub(".", text)


def refang(text: str) -> str:
    """Undoes `hxxp`, `[.]` and the like. If scheme and host have none, brackets in the path are real and stay."""
    start = _UP_TO_PATH.match(text)
    if start and text.lower().startswith(("http://", "https://")) and "@" in start[0].replace("[@]", ""):
        return text  # a phisher may write anything before the @, such as a bystander's name
    if not any(pattern.search(start[0] + "/]" if start else text) for pattern, _ in _FANGS):
        return text
    for pattern, plain in _FANGS:
        text = pattern.sub(plain, text)
    return text


def read_indicator(text: str) -> Indicator:
    """Reads a name or URL that may be defanged, escaped for HTML, or wrapped by a mail filter. Raises BadName."""
    if len(text) <= MAX_URL:
        text = unwrap(re.sub(r"&(?:amp;|#0?38;)+", "&", refang(text)))
    return parse_indicator(text)


def parse_indicator(text: str) -> Indicator:
    """Reads a name, address or URL, without any user, password and fragment. Raises BadName."""
    if len(text) > MAX_URL:
        raise BadName(f"it is longer than {MAX_URL:,} characters")
    if not text.isprintable():
        raise BadName("it holds a control character")
    if is_address(text):
        return Indicator(text)
    has_scheme = _SCHEME.match(text)
    # A browser ends the host at a backslash, so that is where a victim would go.
    location, mark, query = text.partition("?")
    whole = ("" if has_scheme else "http://") + location.replace("\\", "/") + mark + query
    try:
        parts = urlsplit(whole)
        host, port = unquote(parts.hostname or ""), parts.port
    except ValueError:
        raise BadName("it is not a valid URL") from None
    if is_address(host):
        return Indicator(host)
    host = _host(host.removeprefix("*."))
    is_page = has_scheme or port or parts.query or parts.path.strip("/")
    if parts.scheme not in ("http", "https") or not is_page:
        return Indicator(host)
    place = host if port in (None, {"http": 80, "https": 443}[parts.scheme]) else f"{host}:{port}"
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return Indicator(host, f"{parts.scheme}://{place}{quote(path, safe=string.punctuation)}")


def _host(text: str) -> str:
    """Normalises a host. Below the registered name it allows labels that browsers take and no registry would."""
    try:
        host = normalise(text)
    except BadName:
        *below, second, top = ["", *text.removesuffix(".").split(".")]
        if len(text) > 253 or len(below) < 2 or not all(map(_SUBDOMAIN.fullmatch, below[1:])):
            raise
        host = ".".join([*below[1:], normalise(f"{second}.{top}")])
    if "." not in host:
        raise BadName("it has no dot")
    return host
