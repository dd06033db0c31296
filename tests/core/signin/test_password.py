import subprocess
import sys

import pytest
from django.test import Client

from core.signin import lockout
from tests.core.signin.steps import is_inside, log_in
from tests.support.site import Site

pytestmark = pytest.mark.django_db
LOCKED = "Too many failed attempts"


def guess(times, **options):
    return [log_in(Client(), "guess", **options).text for _ in range(times)]


def test_guessing_passwords_is_throttled(client, admin_user, time_machine):
    time_machine.move_to("2026-03-01")
    assert all("correct username" in page for page in guess(lockout.TRIES))
    assert LOCKED in log_in(client).text
    time_machine.shift(lockout.MINUTES * 60 + 1)
    assert log_in(client).status_code == 302


def test_good_logins_are_not_counted(admin_user):
    assert {log_in(Client()).status_code for _ in range(lockout.TRIES + 1)} == {302}


def test_a_known_browser_gets_in_when_the_proxy_hides_all_addresses(client, admin_user):
    log_in(client)
    client.post("/admin/logout/")
    assert LOCKED in guess(lockout.TRIES + 1)[-1]
    log_in(client)
    assert is_inside(client)


def test_a_known_browser_has_its_own_limit_and_is_known_for_one_name(client, admin_user):
    log_in(client)
    client.post("/admin/logout/")
    guess(lockout.TRIES, name="other")
    assert LOCKED in log_in(client, name="other").text
    pages = [log_in(client, "guess").text for _ in range(lockout.TRIES + 1)]
    assert LOCKED not in pages[-2] and LOCKED in pages[-1]


def test_many_addresses_do_not_give_endless_guesses(client, admin_user):
    for number in range(lockout.TRIES_OF_ALL_ADDRESSES):
        assert LOCKED not in log_in(client, "guess", REMOTE_ADDR=f"192.0.2.{number}").text
    assert LOCKED in log_in(client, REMOTE_ADDR="198.51.100.1").text


def test_behind_the_proxy_only_the_guessers_address_is_locked_out(installation):
    installation.env["ZONEWATCH_PUBLIC_URL"] = "https://crawler.test"
    site = Site(installation)

    def from_address(address):
        headers = {"Host": "crawler.test", "Origin": "https://crawler.test", "X-Forwarded-Proto": "https"}
        return headers | {"X-Forwarded-For": address}

    for number in range(lockout.TRIES):
        wrong = {"username": "admin", "password": "guess"}
        site.submit("/admin/login/", wrong, headers=from_address(f"10.0.0.{number}, 192.0.2.66"))
    assert LOCKED in site.log_in(headers=from_address("192.0.2.66")).text
    assert site.log_in(headers=from_address("192.0.2.1")).status_code == 302


@pytest.mark.parametrize(("wanted", "reached"), [("/admin/auth/user/", "/admin/auth/user/"), ("//a.test/", "/admin/")])
def test_a_login_leads_on_only_within_the_site(client, admin_user, wanted, reached):
    assert log_in(client, query_params={"next": wanted}).url == reached


def test_a_user_who_is_not_staff_is_refused(client, django_user_model):
    django_user_model.objects.create_user("robot", password="password")
    assert "correct username and password" in log_in(client, name="robot").text


@pytest.mark.parametrize("page", ["signup", "3rdparty/signup", "password/reset", "email", "oidc/login"])
def test_nobody_can_sign_up(client, page):
    assert client.post(f"/accounts/{page}/").status_code == 404


@pytest.mark.same_on_postgresql
def test_commands_start_without_the_sign_in_code(installation):
    code = "import django, sys; django.setup(); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code], env=installation.env, capture_output=True, text=True, check=True
    )
    assert not {"core.signin", "requests", "jwt", "oauthlib", "fido2", "qrcode"} & set(done.stdout.split())
