"""Reads one IMAP folder. It deletes nothing."""

import imaplib
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

from django.conf import settings

from core.text import clean

TIMEOUT = 30
_HEADER_BYTES = 2**16
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")  # in any locale


class MailboxError(Exception):
    """The server cannot be reached, or refuses a command."""


def _checked(answer: tuple[str, list[Any]]) -> list[Any]:
    status, data = answer
    if status != "OK":
        raise imaplib.IMAP4.error(repr(data[-1]))
    return data


class Folder:
    def __init__(self, client: imaplib.IMAP4, name: str) -> None:
        self._client = client
        _checked(client.select(f'"{name}"'))
        self.uid_validity = int(client.response("UIDVALIDITY")[1][0] or 0)

    def uids(self, after: int, since: datetime) -> list[int]:
        day = f"{since.day}-{_MONTHS[since.month - 1]}-{since.year}"
        lines = _checked(self._client.uid("SEARCH", "UID", f"{after + 1}:*", "SINCE", day, "UNDELETED"))
        found = (int(uid) for line in lines for uid in (line or b"").split())
        return sorted(uid for uid in found if uid > after)  # "n:*" always takes in the last mail

    def size(self, uid: int) -> int:
        lines = _checked(self._client.uid("FETCH", str(uid), "(RFC822.SIZE)"))
        size = re.search(r"RFC822\.SIZE (\d+)", repr(lines))
        return int(size[1]) if size else 0

    def whole(self, uid: int, max_bytes: int) -> bytes:
        """Returns the mail, or nothing if it has been deleted meanwhile."""
        return self._fetch(uid, f"(BODY.PEEK[]<0.{max_bytes}>)")

    def headers(self, uid: int) -> bytes:
        return self._fetch(uid, f"(BODY.PEEK[HEADER]<0.{_HEADER_BYTES}>)")

    def mark_as_seen(self, uid: int) -> None:
        self._client.uid("STORE", str(uid), "+FLAGS.SILENT", r"(\Seen)")

    def _fetch(self, uid: int, what: str) -> bytes:
        items = _checked(self._client.uid("FETCH", str(uid), what))
        return next((item[1] for item in items if isinstance(item, tuple)), b"")


def _log_in(client: imaplib.IMAP4, user: str, password: str) -> None:
    if "AUTH=PLAIN" in client.capabilities:  # unlike LOGIN, it takes any password
        client.authenticate("PLAIN", lambda _: f"\0{user}\0{password}".encode())
    else:
        client.login(user, password)


@contextmanager
def open_folder() -> Iterator[Folder]:
    """Opens the folder of ZONEWATCH_IMAP_URL. Raises MailboxError, also for a failure in the block."""
    server = settings.ZONEWATCH_IMAP
    assert server
    client: imaplib.IMAP4 | None = None
    try:
        if server.scheme == "imaps":
            client = imaplib.IMAP4_SSL(
                server.host, server.port, ssl_context=ssl.create_default_context(), timeout=TIMEOUT
            )
        else:
            client = imaplib.IMAP4(server.host, server.port, TIMEOUT)
        if server.scheme == "imap+starttls":
            client.starttls(ssl.create_default_context())
        _log_in(client, server.user, server.password)
        yield Folder(client, server.folder)
        client.logout()
    except (OSError, UnicodeError, imaplib.IMAP4.error) as error:
        raise MailboxError(clean(str(error), 200)) from error
    finally:
        if client:
            with suppress(OSError):
                client.shutdown()
