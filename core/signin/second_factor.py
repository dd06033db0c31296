"""Enforces the sign-in policy, and records changes to second factors."""

from typing import Any

from allauth.account.signals import user_logged_in
from allauth.mfa import signals
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import SECRET_SESSION_KEY
from allauth.mfa.totp.views import activate_totp
from django.contrib import auth, messages
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.cache import never_cache

from core.audit import audit
from core.encryption import decrypt, encrypt
from core.models import SignInPolicy

# Session keys. The first holds the id of the user who gave a code.
_GAVE_CODE = "gave_code"
_THROUGH_PROVIDER = "through_provider"
_PENDING_SECRET = "pending_second_factor"

_GUARDED_PATHS = ("/admin/", "/accounts/", "/registrar/")
_ALWAYS_OPEN = {"admin:login", "admin:logout", "account_logout", "mfa_authenticate"}
_SETTING_UP = {"mfa_activate_totp", "account_reauthenticate"}


def _lacks_second_factor(request: HttpRequest) -> bool:
    if not request.user.is_authenticated or request.session.get(_GAVE_CODE) == request.user.pk:
        return False
    required = SignInPolicy.current().second_factor
    if required == SignInPolicy.Required.PASSWORD:
        return not request.session.get(_THROUGH_PROVIDER)
    return required == SignInPolicy.Required.EVERYONE


class SecondFactorMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        assert request.resolver_match
        view = request.resolver_match.view_name
        if not request.path_info.startswith(_GUARDED_PATHS) or view in _ALWAYS_OPEN:
            return None
        if not _lacks_second_factor(request):
            return None
        if Authenticator.objects.filter(user=request.user, type=Authenticator.Type.TOTP).exists():
            # It was set up in another session, and this one may belong to someone who only knows the password.
            auth.logout(request)
            return redirect_to_login(request.get_full_path())
        if view in _SETTING_UP:
            return None
        messages.info(request, "A second factor is required here. Set one up to go on.")
        return redirect("mfa_activate_totp")


@never_cache
def set_up(request: HttpRequest) -> HttpResponse:
    """Runs allauth's set-up page. That keeps the new secret in the session, which lies in the database too."""
    if pending := request.session.pop(_PENDING_SECRET, None):
        request.session[SECRET_SESSION_KEY] = decrypt(pending)
    try:
        response: HttpResponse = activate_totp(request)
    finally:
        if secret := request.session.pop(SECRET_SESSION_KEY, None):
            request.session[_PENDING_SECRET] = encrypt(secret)
    return response


@receiver(user_logged_in)
def _note_way_in(request: HttpRequest, sociallogin: Any = None, **_: Any) -> None:
    request.session[_THROUGH_PROVIDER] = sociallogin is not None


@receiver(signals.authenticator_used)
def _note_code(request: HttpRequest, user: User, **_: Any) -> None:
    request.session[_GAVE_CODE] = user.pk


@receiver(signals.authenticator_added)
def _note_added(request: HttpRequest, user: User, authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.TOTP:
        request.session[_GAVE_CODE] = user.pk
        audit(user.username, "second factor set up", user.username)


@receiver(signals.authenticator_removed)
def _note_removed(request: HttpRequest, user: User, authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.TOTP:
        request.session.pop(_GAVE_CODE, None)
        audit(user.username, "second factor removed", user.username)


@receiver(signals.authenticator_reset)
def _note_new_codes(user: User, **_: Any) -> None:
    audit(user.username, "recovery codes replaced", user.username)
