"""Tells allauth how accounts and second factors work here."""

import time
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from django.contrib.auth.models import User
from django.http import HttpRequest

from core import encryption

_SIGNED_IN_AT = "signed_in_at"
_FRESH_SECONDS = 300


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def login(self, request: HttpRequest, user: User) -> None:
        super().login(request, user)
        request.session[_SIGNED_IN_AT] = time.time()

    def is_reauthentication_required(self, **kwargs: Any) -> bool:
        """Spares a user who has just signed in, and one who has neither a password nor a code to give."""
        is_fresh = time.time() - self.request.session.get(_SIGNED_IN_AT, 0) < _FRESH_SECONDS
        return not is_fresh and bool(self.get_reauthentication_methods(self.request.user))

    def add_message(self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **kw: Any) -> None:
        if message_template != "account/messages/logged_in.txt":  # the page's header says that
            super().add_message(request, level, message_template, *args, **kw)


class SecondFactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return encryption.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return encryption.decrypt(encrypted_text)
