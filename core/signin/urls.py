"""The pages of allauth that are used. Those for signing up, e-mail and password resets are left out."""

from allauth.account import views as account_views
from allauth.socialaccount.providers.openid_connect.views import callback
from django.urls import include, path
from django.views.generic import RedirectView

from core.signin import oidc, second_factor

_PROVIDER = {"provider_id": oidc.PROVIDER_ID}

urlpatterns = [
    path("login/", RedirectView.as_view(pattern_name="admin:login", query_string=True), name="account_login"),
    path("inactive/", account_views.account_inactive, name="account_inactive"),
    path("logout/", account_views.logout, name="account_logout"),
    path("reauthenticate/", account_views.reauthenticate, name="account_reauthenticate"),
    path("2fa/totp/activate/", second_factor.set_up, name="mfa_activate_totp"),  # before allauth's, so it wins
    path("2fa/", include("allauth.mfa.urls")),
    path("oidc/login/", oidc.start, _PROVIDER, name="openid_connect_login"),
    path("oidc/callback/", callback, _PROVIDER, name="openid_connect_callback"),
]
