"""Reads the settings of the mail server that notices go through, and of the mailbox that is read."""

import re
from dataclasses import dataclass, field
from email.utils import parseaddr
from urllib.parse import unquote, urlsplit

from crawlerproject import environment as env

_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
_IMAP_PORTS = {"imap": 143, "imap+starttls": 143, "imaps": 993}


@dataclass(frozen=True)
class MailServer:
    scheme: str
    host: str
    port: int
    user: str = ""
    password: str = field(default="", repr=False)


def server() -> MailServer | None:
    if not (url := env.text("SMTP_URL")):
        return None
    expected = "expected smtp://HOST:PORT, smtp+starttls://USER:PASSWORD@HOST:PORT or smtps://USER:PASSWORD@HOST:PORT"
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        env.refuse("SMTP_URL", expected)
    if parts.scheme not in _PORTS or not parts.hostname or parts.path.strip("/") or parts.query:
        env.refuse("SMTP_URL", expected)
    if parts.scheme == "smtp" and parts.username:
        env.refuse("SMTP_URL", "smtp:// would send the password unencrypted; use smtp+starttls:// or smtps://")
    user = unquote(parts.username or "")
    password = unquote(parts.password or "")
    return MailServer(parts.scheme, parts.hostname, port or _PORTS[parts.scheme], user, password)


def sender() -> str:
    text = env.text("MAIL_FROM")
    valid = text.isprintable() and re.fullmatch(r"[!-?A-~]+@[a-zA-Z0-9.-]+", parseaddr(text)[1])
    if not valid and (text or env.text("SMTP_URL")):
        env.refuse("MAIL_FROM", "expected the sender of notices, such as “Abuse desk <abuse@registry.example>”")
    return text


@dataclass(frozen=True)
class ImapServer(MailServer):
    folder: str = "INBOX"


def imap_server() -> ImapServer | None:
    url = env.text("IMAP_URL")
    return parse_imap_url(url) if url else None


def parse_imap_url(url: str) -> ImapServer:
    expected = "expected imaps://USER:PASSWORD@HOST:PORT/FOLDER or imap+starttls://…, with symbols percent-encoded"
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        env.refuse("IMAP_URL", expected)
    if parts.scheme not in _IMAP_PORTS or not (parts.hostname and parts.username and parts.password) or parts.query:
        env.refuse("IMAP_URL", expected)
    if parts.scheme == "imap" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        env.refuse("IMAP_URL", "imap:// would send the password unencrypted; use imaps:// or imap+starttls://")
    folder = unquote(parts.path.strip("/")) or "INBOX"
    if not re.fullmatch(r"[ !#-\[\]-~]+", folder):
        env.refuse("IMAP_URL", "expected a folder whose name is plain ASCII, without quotes or backslashes")
    user = unquote(parts.username)
    password = unquote(parts.password)
    return ImapServer(parts.scheme, parts.hostname, port or _IMAP_PORTS[parts.scheme], user, password, folder)
