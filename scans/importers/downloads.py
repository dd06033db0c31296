"""Downloads a list from an address that an admin gave. No message or log line from here holds any of that address."""

import ipaddress
import logging
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from http import HTTPStatus
from typing import IO
from urllib.parse import urljoin, urlsplit

import requests
import urllib3
from django.conf import settings

from scans.importers.rows import BadStatus, Unreadable
from scans.models.imports import LONGEST_WAIT
from scans.probes.web.transfer import retry_after

_MAX_REDIRECTS = 5
_OVER_THE_LIMIT = (429, 509)  # PhishTank documents the second
_USUAL_WAIT = timedelta(hours=1)
_ADVICE = {
    401: "Check the key or password.",
    403: "Check the key or password.",
    **dict.fromkeys(_OVER_THE_LIMIT, "It allows no more downloads for now."),
}
_downloading: ContextVar[bool] = ContextVar("downloading", default=False)

for _name in ("connection", "connectionpool", "response"):  # urllib3 logs whole URLs
    logging.getLogger(f"urllib3.{_name}").addFilter(lambda _: not _downloading.get())


@contextmanager
def urls_unlogged() -> Iterator[None]:
    """Keeps urllib3 from logging during the block, since a URL may hold a secret."""
    token = _downloading.set(True)
    try:
        yield
    finally:
        _downloading.reset(token)


class _SessionWithoutRedirects(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Finds no redirect. Even with redirects off, requests would read a redirect's body without a limit."""


def download(
    url: str,
    header: str,
    into: IO[bytes],
    *,
    max_bytes: int,
    seconds: float,
    post: Mapping[str, str] | None = None,
    advice: Mapping[int, str] | None = None,
) -> None:
    """Writes the body at `url` to `into`. Raises Unreadable.

    `header` is empty, or like "Auth-Key: secret". `post` is sent as JSON, and then no redirect is followed.
    `advice` says what a status means at this server.
    """
    try:
        with urls_unlogged(), _SessionWithoutRedirects() as session:
            session.trust_env = False
            deadline = time.monotonic() + seconds
            with _follow(session, url, header, post) as response:
                _check_status(response, {**_ADVICE, **(advice or {})})
                _save(response, into, max_bytes, deadline)
    except (requests.exceptions.SSLError, urllib3.exceptions.SSLError):
        raise Unreadable("TLS failed; the server's certificate may not be trusted.") from None
    except (requests.Timeout, urllib3.exceptions.ReadTimeoutError):
        raise Unreadable("The server did not answer in time.") from None
    except (requests.ConnectionError, socket.gaierror):
        raise Unreadable("The server could not be reached.") from None
    except urllib3.exceptions.HTTPError:
        raise Unreadable("The download broke off before its end.") from None
    except (requests.RequestException, ValueError):
        raise Unreadable("The address, the header or a redirect is not valid.") from None


def _follow(session: requests.Session, url: str, header: str, post: Mapping[str, str] | None) -> requests.Response:
    agent = {"User-Agent": f"zonewatch/{settings.ZONEWATCH_VERSION} (a domain registry's crawler; fetching a list)"}
    name, _, value = header.partition(":")
    first = urlsplit(url)
    for _ in range(_MAX_REDIRECTS + 1):
        parts = urlsplit(url)
        same_origin = (parts.scheme, parts.hostname, parts.port) == (first.scheme, first.hostname, first.port)
        response = session.request(
            "POST" if post else "GET",
            url,
            json=post,
            headers=agent | ({name.strip(): value.strip()} if header and same_origin else {}),
            stream=True,
            allow_redirects=False,
            timeout=settings.ZONEWATCH_TIMEOUT,
            verify=settings.ZONEWATCH_CA_BUNDLE,
        )
        if post or not response.is_redirect:
            return response
        response.close()
        url = urljoin(url, response.headers["Location"])
        target = urlsplit(url)
        if target.scheme not in ("https", parts.scheme):
            raise Unreadable("The server redirects to an address without TLS.")
        if target.hostname != first.hostname and not _is_public(target.hostname or ""):
            raise Unreadable("The server redirects to an address that is not public.")
    raise Unreadable(f"The server redirects more than {_MAX_REDIRECTS} times.")


def _is_public(host: str) -> bool:
    addresses = [ipaddress.ip_address(each[4][0]) for each in socket.getaddrinfo(host, None)]
    return all(
        address.is_global or any(address in network for network in settings.ZONEWATCH_ALLOW_NETWORKS)
        for address in addresses
    )


def _check_status(response: requests.Response, advice: Mapping[int, str]) -> None:
    status = response.status_code
    if status != HTTPStatus.OK:
        message = f"The server answered with status {status}. {advice.get(status, '')}"
        raise BadStatus(message.strip(), status, _wait_asked(response))


def _wait_asked(response: requests.Response) -> timedelta:
    def wait_in(value: str) -> timedelta:
        return timedelta(seconds=retry_after(value.strip(), time.time(), LONGEST_WAIT.total_seconds()))

    asked = wait_in(response.headers.get("Retry-After", ""))
    if asked or response.status_code not in _OVER_THE_LIMIT:
        return asked
    period = response.headers.get("X-Request-Limit-Interval", "")  # PhishTank's, such as "300 Seconds"
    return wait_in(period.lower().removesuffix("seconds")) or _USUAL_WAIT


def _save(response: requests.Response, into: IO[bytes], max_bytes: int, deadline: float) -> None:
    too_large = Unreadable(f"It is larger than the limit of {max_bytes / 2**20:,.0f} MiB.")
    if (response.raw.length_remaining or 0) > max_bytes:
        raise too_large
    size = 0
    while data := response.raw.read1(2**16, decode_content=True):  # returns with whatever has come
        size += len(data)
        if size > max_bytes:
            raise too_large
        if time.monotonic() > deadline:
            raise Unreadable("The download took too long.")
        into.write(data)
