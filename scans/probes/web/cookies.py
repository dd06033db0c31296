"""The cookies of one chain of redirects. They end with it."""

from collections.abc import Sequence
from email.message import Message
from http.cookiejar import CookieJar
from io import BytesIO
from urllib.request import Request
from urllib.response import addinfourl

_MAX_PER_REPLY = 20
_MAX_COOKIE = 4096
_MAX_HEADER = 16384


def set_by(fields: Sequence[tuple[bytes, bytes]]) -> tuple[str, ...]:
    """Gives the values of a reply's Set-Cookie headers that are safe to send back."""
    values = (value.decode("latin-1") for name, value in fields if name.lower() == b"set-cookie")
    safe = [value for value in values if len(value) <= _MAX_COOKIE and value.isascii() and value.isprintable()]
    return tuple(safe[:_MAX_PER_REPLY])


class Cookies:
    def __init__(self) -> None:
        self._jar = CookieJar()

    def keep(self, url: str, set_cookies: Sequence[str]) -> None:
        if set_cookies:
            headers = Message()
            for value in set_cookies:
                headers["Set-Cookie"] = value
            self._jar.extract_cookies(addinfourl(BytesIO(), headers, url), Request(url))  # type: ignore[arg-type]

    def header_for(self, url: str) -> str:
        if not self._jar:
            return ""
        request = Request(url)
        self._jar.add_cookie_header(request)
        header = request.get_header("Cookie", "")
        return header if len(header) <= _MAX_HEADER else ""
