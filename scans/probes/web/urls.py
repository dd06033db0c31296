"""URLs in one form: lower-case scheme and host, no default port, user or fragment, and only printable ASCII."""

import ipaddress
import re
import socket
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

from scans.probes import names

MAX_LENGTH = 8000
ROBOTS_PATH = "/robots.txt"

_DEFAULT_PORTS = {"http": 80, "https": 443}
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*):")
_AUTHORITY = re.compile(r"(\[[^\]]*\]|[^:]*)(?::0*([0-9]{1,5})|:)?")
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_NUMERIC_HOST = re.compile(r"(?:.*\.)?(?:[0-9]+|0x[0-9a-f]*)")
_BLANKS = "".join(map(chr, range(33)))
_IGNORED = str.maketrans("", "", "\t\r\n")
_SAFE_IN_PATH = "/%!$&'()*+,:;=@[]|^"
_SAFE_IN_QUERY = _SAFE_IN_PATH + "?{}`\\"


class BadUrl(ValueError):
    """A URL that cannot be fetched. The message is the cause, and does not repeat the URL."""


class Url(NamedTuple):
    scheme: str
    host: str  # an IPv6 address has no brackets
    port: int
    authority: str
    origin: str
    target: str  # path and query
    site: str


@lru_cache(maxsize=2048)
def split(url: str) -> Url:
    """Gives the parts of a URL that `normalise` gave."""
    scheme, _, rest = url.partition("://")
    authority, _, path = rest.partition("/")
    host, colon, port = authority.rpartition(":")
    if not colon or port.endswith("]"):
        host, port = authority, ""
    host = host.strip("[]")
    number = int(port) if port else _DEFAULT_PORTS[scheme]
    return Url(scheme, host, number, authority, f"{scheme}://{authority}", f"/{path}", names.owner_of(host))


def normalise(reference: str, base: str = "") -> str:
    """Gives the URL that a browser would go to, from `base` if the reference is relative. Raises BadUrl.

    Bytes that are not UTF-8 are given as surrogate escapes, and come out percent-encoded as they were sent.
    """
    if len(reference) > MAX_LENGTH:
        raise BadUrl("it is too long")
    path, mark, query = reference.strip(_BLANKS).translate(_IGNORED).partition("#")[0].partition("?")
    path, query = path.replace("\\", "/"), mark + query
    scheme = base_scheme = base.partition(":")[0]
    if named := _SCHEME.match(path):
        scheme, path = named[1].lower(), path[named.end() :]
    if scheme not in _DEFAULT_PORTS:
        raise BadUrl("it is not an http or https URL")
    if scheme != base_scheme or path.startswith("//"):
        authority, _, path = path.lstrip("/").partition("/")
        origin, path = _origin(scheme, authority), f"/{path}"
    else:
        parts = split(base)
        origin, (base_path, base_mark, base_query) = parts.origin, parts.target.partition("?")
        if not path:
            path, query = base_path, query or base_mark + base_query
        elif not path.startswith("/"):
            path = base_path[: base_path.rindex("/") + 1] + path
    url = origin + _escape(_without_dots(path), _SAFE_IN_PATH) + _escape(query, _SAFE_IN_QUERY)
    if len(url) > MAX_LENGTH:
        raise BadUrl("it is too long")
    return url


def _escape(text: str, safe: str) -> str:
    try:
        return quote(text, safe, errors="surrogateescape")
    except UnicodeError:
        raise BadUrl("it is not valid text") from None


def _without_dots(path: str) -> str:
    if "/." not in path and "/%2" not in path:
        return path
    kept: list[str] = []
    plain = ""
    for segment in path.split("/")[1:]:
        plain = segment.lower().replace("%2e", ".")
        if plain == "..":
            del kept[-1:]
        elif plain != ".":
            kept.append(segment)
    return "/" + "/".join([*kept, ""] if plain in (".", "..") else kept)


def _origin(scheme: str, authority: str) -> str:
    match = _AUTHORITY.fullmatch(authority.rpartition("@")[2])
    if not match or (port := int(match[2] or _DEFAULT_PORTS[scheme])) > 65535:
        raise BadUrl("its port is not valid")
    return f"{scheme}://{_host(match[1])}" + ("" if port == _DEFAULT_PORTS[scheme] else f":{port}")


def _host(text: str) -> str:
    with suppress(ValueError, OSError):
        if text.startswith("[") and text.endswith("]") and "%" not in text:
            return f"[{ipaddress.IPv6Address(text[1:-1])}]"
        host = unquote(text)
        host = host.lower().removesuffix(".") if host.isascii() else names.normalise(host)
        if len(host) <= 253 and _HOST.fullmatch(host):
            # Browsers read 0x7f.1 and 2130706433 as addresses, so policy has to judge them as addresses.
            return socket.inet_ntoa(socket.inet_aton(host)) if _NUMERIC_HOST.fullmatch(host) else host
    raise BadUrl("its host is not a valid name or address")
