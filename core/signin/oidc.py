"""Single sign-on through OpenID Connect. The provider's claim decides a user's groups or registrar at each sign-in."""

import hashlib
import logging
from datetime import timedelta
from typing import Any

import requests
from allauth.account.signals import user_logged_in
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from allauth.socialaccount.providers import registry
from allauth.socialaccount.providers.openid_connect import views
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from core import accounts
from core.models import RegistrarAccess
from core.registrars import set_registrar
from core.tokens import REGISTRARS_SHUT_OUT

log = logging.getLogger(__name__)

PROVIDER_ID = "oidc"
ACTOR = "single sign-on"
# We hear of a change at the provider only at the next sign-in.
SESSION_AGE = timedelta(hours=12)
_REGISTRAR = "registrar:"  # in a grant, before a registrar's name
_FAILED = "Single sign-on did not succeed. Try again, or ask an admin to look at the log."

# As an installed app, it would make every command import an HTTP client.
registry.register(OpenIDConnectProvider)


def _back_to_login(request: HttpRequest, message: str) -> HttpResponse:
    messages.error(request, message)
    return redirect("admin:login")


def _claim(claims: Any, name: str) -> Any:
    """Finds a claim by its name, or else by a path such as realm_access.roles."""
    if not isinstance(claims, dict):
        return None
    if name in claims:
        return claims[name]
    first, dot, rest = name.partition(".")
    return _claim(claims.get(first), rest) if dot else None


def _granted(login: SocialLogin) -> set[str]:
    provider = settings.ZONEWATCH_OIDC
    assert provider
    claimed: list[Any] = []
    for source in ("id_token", "userinfo"):  # providers differ in where they put it
        value = _claim(login.account.extra_data.get(source), provider.groups_claim)
        claimed += value if isinstance(value, list) else [value]
    return {grant.ours for grant in provider.grants if grant.theirs in claimed}


def _granted_registrars(login: SocialLogin) -> set[str]:
    return {name.removeprefix(_REGISTRAR).strip() for name in _granted(login) if name.startswith(_REGISTRAR)}


def _granted_registrar(login: SocialLogin) -> str | None:
    """Gives the user's registrar, unless the claim names none or several."""
    registrars = _granted_registrars(login) - {""}
    return registrars.pop() if len(registrars) == 1 else None


def _granted_groups(login: SocialLogin) -> list[Group]:
    if _granted_registrars(login):
        return []
    names = _granted(login)
    groups = list(Group.objects.filter(name__in=names))
    for name in names - {group.name for group in groups}:
        log.error("ZONEWATCH_OIDC_GROUPS names the group %r, which does not exist", name)
    return groups


class ProviderAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def list_apps(self, request: HttpRequest, provider: Any = None, client_id: Any = None) -> list[SocialApp]:
        if not (oidc := settings.ZONEWATCH_OIDC):
            return []
        app = SocialApp(
            provider=OpenIDConnectProvider.id,
            provider_id=PROVIDER_ID,
            name=ACTOR,
            client_id=oidc.client_id,
            secret=oidc.client_secret,
            settings={"server_url": oidc.issuer, "scope": list(oidc.scopes), "oauth_pkce_enabled": True},
        )
        return [app]

    def get_requests_session(self) -> requests.Session:
        session: requests.Session = super().get_requests_session()
        session.trust_env = False
        session.verify = settings.ZONEWATCH_CA_BUNDLE
        return session

    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: Any) -> Any:
        assert settings.ZONEWATCH_OIDC
        # A subject is unique only at its issuer. After a change of provider, it must not open someone else's account.
        identity = f"{settings.ZONEWATCH_OIDC.issuer} {sociallogin.account.uid}"
        sociallogin.account.uid = hashlib.sha256(identity.encode()).hexdigest()
        return super().populate_user(request, sociallogin, data)

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """Brings a known user's groups up to date, and turns away anyone who is granted none."""
        sociallogin.state["process"] = "login"  # never "connect", which would join it to a local account
        # The tokens have done their work, and would be stored with the session.
        sociallogin.state.pop("id_token", None)
        sociallogin.token = None
        sociallogin.email_addresses = []
        groups = _granted_groups(sociallogin)
        registrar = _granted_registrar(sociallogin)
        user = sociallogin.user
        if sociallogin.is_existing:
            with transaction.atomic(), accounts.auditing_user(ACTOR, user.pk):
                user.groups.set(groups)
                set_registrar(user, registrar, ACTOR)
                if registrar:
                    user.is_staff = user.is_superuser = False
                    user.save(update_fields=["is_staff", "is_superuser"])
        if len(_granted_registrars(sociallogin)) > 1:
            raise ImmediateHttpResponse(_back_to_login(request, "Your groups name more than one registrar."))
        if registrar and not RegistrarAccess.is_on():
            raise ImmediateHttpResponse(_back_to_login(request, REGISTRARS_SHUT_OUT))
        if not (groups or registrar):
            raise ImmediateHttpResponse(_back_to_login(request, "None of your groups gives access to zonewatch."))
        if sociallogin.is_existing and not (user.is_active and (user.is_staff or registrar)):
            raise ImmediateHttpResponse(_back_to_login(request, "An admin has turned your account off."))

    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return bool(_granted_groups(sociallogin) or _granted_registrar(sociallogin))

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: SocialLogin, form: Any = None) -> User:
        registrar = _granted_registrar(sociallogin)
        sociallogin.user.is_staff = not registrar
        user: User = super().save_user(request, sociallogin, form)
        user.groups.set(_granted_groups(sociallogin))
        set_registrar(user, registrar, ACTOR)
        accounts.audit_user(ACTOR, accounts.UserState(), user.pk)
        return user

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, extra_context: Any = None
    ) -> None:
        log.warning("single sign-on failed: %r", exception or request.GET.get("error", "an unknown or used state"))
        raise ImmediateHttpResponse(_back_to_login(request, _FAILED))


@require_POST
def start(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        response: HttpResponse = views.login(request, provider_id)
    except (requests.RequestException, KeyError) as error:
        log.error("cannot read the configuration of ZONEWATCH_OIDC_ISSUER: %r", error)
        return _back_to_login(request, _FAILED)
    return response


@receiver(user_logged_in)
def _shorten_session(request: HttpRequest, sociallogin: SocialLogin | None = None, **_: Any) -> None:
    if sociallogin:
        request.session.set_expiry(SESSION_AGE)
