"""Downloads a zone from ICANN's Centralized Zone Data Service, whose tokens last a day."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from io import BytesIO
from typing import IO, Annotated

import msgspec
from django.utils import timezone

from scans.importers.downloads import download
from scans.importers.rows import BadStatus, Unreadable

_TOKEN_LIFE = timedelta(hours=23)
_LOGIN_WINDOW = timedelta(minutes=5)  # ICANN allows only a few attempts in it, and one account may have many zones
_NEW_TERMS = "CZDS has new terms, which the account must accept on its web site."
_ADVICE = {
    401: "CZDS refused the token that its login gave.",
    403: "CZDS has not approved this account for this zone, or the approval has expired.",
    409: _NEW_TERMS,
    428: _NEW_TERMS,
}


@dataclass(frozen=True)
class Account:
    login_url: str
    user: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class _Login:
    at: datetime
    token: str = field(default="", repr=False)
    failure: Unreadable | None = None


class _Reply(msgspec.Struct, rename="camel"):
    access_token: Annotated[str, msgspec.Meta(pattern=r"\A[!-~]+\Z")]


_logins: dict[Account, _Login] = {}


def download_zone(url: str, account: Account, into: IO[bytes], *, max_bytes: int, seconds: float) -> None:
    """Writes the zone file to `into`. Raises Unreadable."""

    def fetch(token: str) -> None:
        download(url, f"Authorization: Bearer {token}", into, max_bytes=max_bytes, seconds=seconds, advice=_ADVICE)

    try:
        fetch(_token(account, _TOKEN_LIFE))
    except BadStatus as error:
        if error.status != 401:
            raise
        fetch(_token(account, _LOGIN_WINDOW))  # the token was withdrawn before its time


def _token(account: Account, max_age: timedelta) -> str:
    """Gives the account's token, and logs in unless the last login is recent enough."""
    now = timezone.now()
    login = _logins.get(account)
    if not login or not login.at <= now < login.at + (_LOGIN_WINDOW if login.failure else max_age):
        try:
            login = _Login(now, token=_log_in(account))
        except Unreadable as error:
            login = _Login(now, failure=error)
        _logins[account] = login
    if login.failure:
        raise login.failure
    return login.token


def _log_in(account: Account) -> str:
    reply = BytesIO()
    credentials = {"username": account.user, "password": account.password}
    try:
        download(account.login_url, "Accept: application/json", reply, max_bytes=2**20, seconds=60, post=credentials)
        return msgspec.json.decode(reply.getvalue(), type=_Reply).access_token
    except BadStatus as error:
        if error.status in (400, 401):
            raise Unreadable("ICANN refused the CZDS user name or password.") from None
        raise
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise Unreadable("ICANN's login gave no token.") from None
