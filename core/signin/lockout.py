"""Slows down the guessing of passwords, without letting a guesser lock the real user out.

A browser that has signed in before carries a signed cookie, and its failures are counted apart. Other browsers are
counted by address, and also all together, since a guesser may have many addresses.
"""

import logging
import secrets
from datetime import timedelta

from allauth.core.internal import ratelimit
from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

log = logging.getLogger(__name__)

TRIES = 10
TRIES_OF_ALL_ADDRESSES = 100
MINUTES = 5

_RATES = {"one": f"{TRIES}/{MINUTES}m/key", "all": f"{TRIES_OF_ALL_ADDRESSES}/{MINUTES}m/key"}
_COOKIE = "known_browser"
_COOKIE_AGE = timedelta(days=365)


def remember_browser(response: HttpResponse, username: str) -> None:
    response.set_signed_cookie(
        _COOKIE,
        secrets.token_hex(16),
        salt=username,
        max_age=_COOKIE_AGE,
        path=reverse("admin:login"),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def count_attempt(request: HttpRequest, username: str) -> list[ratelimit.RateLimitUsage]:
    """Counts an attempt as failed, until the caller rolls it back. Raises ValidationError if there were too many."""
    address = ratelimit.get_ip(request)
    if browser := request.get_signed_cookie(_COOKIE, default=None, salt=username, max_age=_COOKIE_AGE):
        keys = {"one": f"{browser} {username}"}
    else:
        keys = {"one": f"{address} {username}", "all": username}
    counted = []
    for action, key in keys.items():
        usage = ratelimit.consume(request, app="zonewatch", action=action, config=_RATES, key=key)
        if not usage:
            log.warning("too many failed logins as %r from %s", username, address)
            raise ValidationError(f"Too many failed attempts. Try again in {MINUTES} minutes.", code="throttled")
        counted.append(usage)
    return counted
