"""Refuses a large request from a stranger at once. Waitress would spool all of it to disk before Django saw it."""

import json
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.db import Error, connection
from django.http import parse_cookie
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error as HttpError

from core import tokens


class JsonError(HttpError):
    """An error in the shape that the API's document declares."""

    extra_headers: tuple[tuple[str, str], ...] = ()

    def to_response(self, ident: str | None = None) -> Any:
        headers = [("Content-Type", "application/json"), *self.extra_headers]
        return f"{self.code} {self.reason}", headers, json.dumps({"detail": self.body}).encode()


class Unauthorized(JsonError):
    code = 401
    reason = "Unauthorized"
    extra_headers = (("WWW-Authenticate", "Bearer"),)


class Unavailable(JsonError):
    code = 503
    reason = "Service Unavailable"


def _is_known_caller(headers: Mapping[str, str]) -> bool:
    scheme, _, secret = headers.get("AUTHORIZATION", "").partition(" ")
    if scheme.lower() == "bearer":
        return tokens.find_valid(secret) is not None
    session_key = parse_cookie(headers.get("COOKIE", "")).get(settings.SESSION_COOKIE_NAME, "")
    user_id = SessionStore(session_key).get(SESSION_KEY) if session_key.isalnum() else None
    return user_id is not None and User.objects.filter(pk=user_id, is_active=True, is_staff=True).exists()


def _refusal(headers: Mapping[str, str]) -> HttpError | None:
    try:
        if _is_known_caller(headers):
            return None
        return Unauthorized("Sign in, or send a valid token as `Authorization: Bearer TOKEN`.")
    except Error:
        return Unavailable("The database does not answer.")
    finally:
        connection.close()  # this is the server's own thread, where no request ends and closes it


class CallerCheckingParser(HTTPRequestParser):
    """Checks the caller as soon as the body is known to be too large for waitress's buffer in memory."""

    caller_checked = False

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        size = max(self.content_length, self.body_bytes_received)  # a chunked body announces no length
        if size >= self.adj.inbuf_overflow and not (self.caller_checked or self.error):
            self.caller_checked = True
            self.error = _refusal(self.headers)
        if self.error:
            self.completed = True
            self.expect_continue = False  # or waitress would ask for the body after all
        return consumed


class CallerCheckingChannel(HTTPChannel):
    parser_class = CallerCheckingParser
