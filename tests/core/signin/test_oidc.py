"""Signs in against an OpenID Connect provider that runs on loopback."""

import dataclasses
import os
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from django.contrib.auth.models import Group, User
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from oidc_provider_mock import run_server_in_thread

from core import tokens
from core.models import AuditEntry, SignInPolicy
from core.registrars import set_access
from crawlerproject import identity_provider
from tests.core.signin.steps import GIVE_CODE, SET_UP, code, is_inside, set_up_second_factor

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
VARIABLES = {
    "ZONEWATCH_OIDC_ISSUER": "https://login.registry.test",
    "ZONEWATCH_OIDC_CLIENT_ID": "zonewatch",
    "ZONEWATCH_OIDC_CLIENT_SECRET": "the client's secret",
    "ZONEWATCH_OIDC_GROUPS": "cn=desk,dc=registry=abuse analyst; labs=researcher",
}


class Provider:
    def __init__(self, url):
        self.url = url
        self.session = requests.Session()
        self.session.trust_env = False

    def authorize(self, client, claims, subject="u1", start="/accounts/oidc/login/"):
        """Logs in at the provider, and gives the URL to which it sends the browser back."""
        self.session.put(f"{self.url}/users/{subject}", json={"preferred_username": "ada"} | claims).raise_for_status()
        there = client.post(start).url
        assert parse_qs(urlsplit(there).query)["code_challenge_method"] == ["S256"]
        return self.session.post(there, {"sub": subject}, allow_redirects=False).headers["Location"]

    def sign_in(self, client, claims, **options):
        return client.get(self.authorize(client, claims, **options), follow=True)


@pytest.fixture(scope="module")
def server():
    with run_server_in_thread() as running:
        yield running


@pytest.fixture
def provider(server, settings, monkeypatch):
    url = f"http://localhost:{server.server_port}"
    for name, value in (VARIABLES | {"ZONEWATCH_OIDC_ISSUER": url, "AUTHLIB_INSECURE_TRANSPORT": "1"}).items():
        monkeypatch.setenv(name, value)
    settings.ZONEWATCH_OIDC = identity_provider.provider()
    made = Provider(url)
    with made.session:
        yield made


def groups_of(name):
    return set(Group.objects.filter(user__username=name).values_list("name", flat=True))


def test_the_claim_decides_the_groups_at_each_sign_in(client, provider):
    assert "single sign-on" in client.get("/admin/login/").text
    provider.sign_in(client, {"groups": ["cn=desk,dc=registry", "admin"], "email": "ada@registry.test"})
    assert is_inside(client) and groups_of("ada") == {"abuse analyst"}
    user = User.objects.get()
    assert not user.has_usable_password() and not user.is_superuser
    assert client.session.get_expiry_age() <= 12 * 3600

    provider.sign_in(Client(), {"groups": "labs"})
    assert groups_of("ada") == {"researcher"}

    last = Client()
    assert "None of your groups" in provider.sign_in(last, {"groups": []}).text
    assert not is_inside(last) and groups_of("ada") == set()
    assert list(AuditEntry.objects.order_by("pk").values_list("actor", "action")) == [
        ("single sign-on", action) for action in ("user added", "user's rights changed", "user's rights changed")
    ]


@pytest.mark.parametrize("claims", [{}, {"groups": ["admin"]}, {"groups": "labs2"}, {"groups": [{"labs": 1}]}])
def test_no_account_is_made_for_someone_without_a_mapped_group(client, provider, claims):
    assert "None of your groups" in provider.sign_in(client, claims).text
    assert not User.objects.exists()


def test_groups_may_lie_in_a_nested_claim(client, provider, settings):
    settings.ZONEWATCH_OIDC = dataclasses.replace(settings.ZONEWATCH_OIDC, groups_claim="realm_access.roles")
    provider.sign_in(client, {"realm_access": {"roles": ["labs"]}})
    assert groups_of("ada") == {"researcher"}


@pytest.mark.parametrize("start", ["/accounts/oidc/login/", "/accounts/oidc/login/?process=connect"])
def test_a_local_account_is_never_taken_over(admin_client, admin_user, provider, start):
    claims = {"groups": ["labs"], "preferred_username": "admin", "email": admin_user.email, "email_verified": True}
    user = provider.sign_in(admin_client, claims, start=start).wsgi_request.user
    assert user.is_authenticated and user != admin_user and not user.is_superuser


def test_the_same_subject_at_another_provider_is_another_user(provider, settings):
    provider.sign_in(Client(), {"groups": ["labs"]})
    with run_server_in_thread() as second:
        provider.url = f"http://localhost:{second.server_port}"
        settings.ZONEWATCH_OIDC = dataclasses.replace(settings.ZONEWATCH_OIDC, issuer=provider.url)
        provider.sign_in(Client(), {"groups": ["labs"]})
    assert User.objects.count() == 2


@pytest.mark.parametrize("switch", ["is_active", "is_staff"])
def test_an_admin_can_turn_the_account_off(client, provider, switch):
    provider.sign_in(Client(), {"groups": ["labs"]})
    User.objects.update(**{switch: False})
    assert "turned your account off" in provider.sign_in(client, {"groups": ["labs"]}).text


def test_the_answer_works_only_in_the_browser_that_asked_and_with_its_code(client, provider):
    back = provider.authorize(client, {"groups": ["labs"]})
    assert "did not succeed" in Client().get(back, follow=True).text
    assert "did not succeed" in client.get(back.replace("code=", "code=x"), follow=True).text
    assert not User.objects.exists()


def test_a_provider_that_gives_no_configuration_is_explained(client, provider, settings):
    settings.ZONEWATCH_OIDC = dataclasses.replace(settings.ZONEWATCH_OIDC, issuer=f"{provider.url}/wrong")
    assert "did not succeed" in client.post("/accounts/oidc/login/", follow=True).text


def test_the_policy_says_whether_the_provider_is_enough(client, provider):
    SignInPolicy.objects.create(second_factor="password")
    provider.sign_in(client, {"groups": ["labs"]})
    assert is_inside(client)
    SignInPolicy.objects.update(second_factor="everyone")
    assert client.get("/admin/").url == SET_UP
    secret = set_up_second_factor(client)

    later = Client()
    assert provider.sign_in(later, {"groups": ["labs"]}).request["PATH_INFO"] == GIVE_CODE
    assert not is_inside(later)
    later.post(GIVE_CODE, {"code": code(secret)})
    assert is_inside(later) and later.session.get_expiry_age() <= 12 * 3600


@pytest.mark.parametrize(
    ("name", "value"),
    [("ISSUER", "http://login.registry.test"), ("ISSUER", ""), ("CLIENT_SECRET", ""), ("GROUPS", ""), ("GROUPS", "a")],
)
def test_bad_settings_stop_start_up(monkeypatch, name, value):
    monkeypatch.setattr(os, "environ", VARIABLES | {f"ZONEWATCH_OIDC_{name}": value})
    with pytest.raises(ImproperlyConfigured, match=f"ZONEWATCH_OIDC_{name}"):
        identity_provider.provider()


@pytest.mark.full
def test_single_sign_on_and_a_second_factor_in_a_browser(page, live_server, provider):
    SignInPolicy.objects.create(second_factor="everyone")
    provider.session.put(f"{provider.url}/users/u2", json={"preferred_username": "ada", "groups": ["labs"]})
    page.goto(f"{live_server.url}/admin/")
    page.click("text=Log in with single sign-on")
    page.fill("input[name=sub]:visible", "u2")
    page.press("input[name=sub]:visible", "Enter")
    page.wait_for_url(live_server.url + SET_UP)
    assert page.get_attribute("#content img", "src").startswith("data:image/svg")
    page.fill("#id_code", code(page.input_value("#authenticator_secret")))
    page.press("#id_code", "Enter")
    page.wait_for_url("**/recovery-codes/")
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("text=Home")
    page.wait_for_url(f"{live_server.url}/admin/")


@pytest.fixture
def registrar_grants(provider, monkeypatch, settings):
    monkeypatch.setenv("ZONEWATCH_OIDC_GROUPS", "labs=researcher; acme=registrar:Acme B.V.; beta=registrar: Beta")
    settings.ZONEWATCH_OIDC = identity_provider.provider()


def test_the_claim_may_name_a_registrar(client, provider, registrar_grants):
    assert "turned off access" in provider.sign_in(client, {"groups": ["acme"]}).text
    set_access(True, "test")
    assert "more than one registrar" in provider.sign_in(client, {"groups": ["acme", "beta"]}).text
    assert not User.objects.exists()

    assert "Acme B.V." in provider.sign_in(client, {"groups": ["acme", "labs"]}).text
    user = User.objects.get()
    assert not (user.is_staff or groups_of("ada") or is_inside(client))
    token, _ = tokens.issue(user, "ours", ["read"], "test")

    assert "None of your groups" in provider.sign_in(Client(), {"groups": []}).text
    token.refresh_from_db()
    assert (client.get("/registrar/").status_code, token.state) == (403, "revoked")


def test_staff_who_move_to_a_registrar_lose_their_rights(client, provider, registrar_grants):
    set_access(True, "test")
    provider.sign_in(client, {"groups": ["labs"]})
    assert provider.sign_in(Client(), {"groups": ["beta"]}).wsgi_request.registrar == "Beta"
    assert not (User.objects.get().is_staff or groups_of("ada") or is_inside(client))
