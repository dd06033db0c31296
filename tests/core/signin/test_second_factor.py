import re

import pytest
from allauth.mfa.models import Authenticator
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.test import Client

from core.encryption import key_file
from core.models import AuditEntry, SignInPolicy
from tests.core.signin.steps import GIVE_CODE, SET_UP, code, is_inside, log_in, offered_secret, set_up_second_factor

# allauth announces a new second factor when its transaction commits.
pytestmark = pytest.mark.django_db(transaction=True)
POLICY = "/admin/core/signinpolicy/"


@pytest.fixture
def secret(client, admin_user):
    log_in(client)
    return set_up_second_factor(client)


def actions():
    return list(AuditEntry.objects.order_by("pk").values_list("action", flat=True))


def test_once_required_no_page_opens_until_it_is_set_up(client, admin_user):
    log_in(client)
    client.post(POLICY, {"second_factor": "password"})
    for path in ("/admin/", "/admin/scans/domain/?_csv", "/admin/password_change/", POLICY):
        assert client.get(path).url == SET_UP
    assert client.post(POLICY, {"second_factor": "nobody"}).url == SET_UP
    set_up_second_factor(client)
    assert is_inside(client)
    client.post("/accounts/2fa/totp/deactivate/")
    assert client.get("/admin/").url == SET_UP
    assert actions() == ["sign-in policy set", "second factor set up", "second factor removed"]


def test_seeing_the_policy_does_not_allow_changing_it(client_of):
    viewer = client_of("core.view_signinpolicy")
    assert viewer.get(POLICY).status_code == 200
    assert viewer.post(POLICY, {"second_factor": "everyone"}).status_code == 403


def test_the_password_alone_opens_nothing_and_a_code_works_once(secret):
    first, second, current = Client(), Client(), code(secret)
    assert log_in(first).url == log_in(second).url == GIVE_CODE
    assert not is_inside(first)
    assert "Incorrect code" in first.post(GIVE_CODE, {"code": "x"}).text
    assert first.post(GIVE_CODE, {"code": current}).url == "/admin/"
    assert is_inside(first)
    second.post(GIVE_CODE, {"code": current})
    assert not is_inside(second)


def test_guessing_codes_is_throttled(secret):
    log_in(other := Client())
    for _ in range(10):
        other.post(GIVE_CODE, {"code": "x"})
    assert "Too many" in other.post(GIVE_CODE, {"code": code(secret)}).text


def test_a_recovery_code_stands_in_for_the_app(client, secret):
    SignInPolicy.objects.create(second_factor="everyone")
    recovery_code = re.search(r"\d{8}", client.get("/accounts/2fa/recovery-codes/download/").text)[0]
    log_in(other := Client())
    other.post(GIVE_CODE, {"code": recovery_code})
    assert is_inside(other)


def test_a_session_that_gave_no_code_ends_when_another_sets_one_up(client, admin_user):
    SignInPolicy.objects.create(second_factor="password")
    log_in(other := Client())
    log_in(client)
    set_up_second_factor(client)
    assert other.get("/accounts/2fa/recovery-codes/").url.startswith("/admin/login/")
    assert not is_inside(other)


def test_an_older_session_must_give_its_password_to_set_one_up(admin_client):
    SignInPolicy.objects.create(second_factor="password")
    asked = admin_client.get(SET_UP).url
    assert asked.startswith("/accounts/reauthenticate/")
    assert admin_client.get(asked).status_code == 200
    admin_client.post(asked, {"password": "password"})
    set_up_second_factor(admin_client)
    assert is_inside(admin_client)


def test_the_secret_is_never_in_the_database_as_plain_text(client, admin_user):
    log_in(client)
    secret = offered_secret(client)
    assert secret not in str([session.get_decoded() for session in Session.objects.all()])
    client.post(SET_UP, {"code": code(secret)})
    app, recovery = (Authenticator.objects.get(type=kind).data for kind in ("totp", "recovery_codes"))
    assert app["secret"].startswith("fernet:") and recovery["seed"].startswith("fernet:")


def test_it_outlives_a_change_of_key(secret, settings):
    settings.ZONEWATCH_ENCRYPTION_KEYS = ["n" * 32, key_file().read_text()]
    call_command("secrets", "--rotate")
    settings.ZONEWATCH_ENCRYPTION_KEYS = ["n" * 32]
    log_in(other := Client())
    other.post(GIVE_CODE, {"code": code(secret)})
    assert is_inside(other)


def test_a_wrong_key_lets_nobody_past_the_code(secret, settings):
    settings.ZONEWATCH_ENCRYPTION_KEYS = ["w" * 32]
    log_in(other := Client())
    response = other.post(GIVE_CODE, {"code": code(secret)})
    assert (response.status_code, "ZONEWATCH_ENCRYPTION_KEY" in response.text) == (503, True)
    assert not is_inside(other)


@pytest.mark.parametrize("way", ["page", "command"])
def test_a_lost_one_is_reset(client, admin_user, secret, way):
    if way == "page":
        client.post("/admin/auth/user/", {"action": "reset_second_factor", "_selected_action": admin_user.pk})
    else:
        call_command("reset2fa", "admin")
    assert log_in(Client()).url == "/admin/"
    assert actions()[-1] == "second factor reset"
