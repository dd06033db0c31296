"""How a registrar gets in, and what it can do with its account."""

import pytest
from django.contrib.auth.models import Group, User
from django.core.cache import cache
from django.test import Client
from lxml import html

from core.models import AuditEntry, Membership, SignInPolicy, Token
from core.signin import lockout
from tests.core.signin.steps import GIVE_CODE, SET_UP, code, log_in, set_up_second_factor

pytestmark = [pytest.mark.django_db, pytest.mark.same_on_postgresql]
SWITCH = "/admin/core/registraraccess/"
PASSWORD = "a long enough password"


@pytest.fixture(autouse=True)
def no_earlier_attempts():
    yield
    cache.clear()


@pytest.fixture
def rita(admin_client, add_domains):
    """A user of Acme, whom an admin has added in one step."""
    add_domains("a.test", registrar="Acme")
    add_domains("b.test", registrar="Beta")
    form = {"username": "rita", "password1": PASSWORD, "password2": PASSWORD, "registrar": "Acme"}
    assert admin_client.post("/admin/auth/user/add/", form).status_code == 302
    return User.objects.get(username="rita")


@pytest.fixture
def signed_in(rita, admin_client):
    admin_client.post(SWITCH, {"enabled": "yes"})
    client = Client()
    log_in(client, PASSWORD, "rita")
    return client


def trail():
    return list(AuditEntry.objects.order_by("pk").values_list("action", "detail"))


def test_it_is_off_until_an_admin_turns_it_on(rita, admin_client, client_of):
    client = Client()
    assert not rita.is_staff and 'the registrar "Acme"' in dict(trail())["user added"]
    assert "turned off" in log_in(client, PASSWORD, "rita").text
    assert "turned off" not in log_in(client, "wrong", "rita").text
    assert client.get("/registrar/").status_code == 404
    assert "registrar" not in client.get("/about/").text
    assert client_of("abuse analyst", "core.view_registraraccess").post(SWITCH, {"enabled": "yes"}).status_code == 403

    admin_client.post(SWITCH, {"enabled": "yes"})
    assert ("registrars' access", "turned on") in trail()
    assert "What registrars see" in client.get("/about/").text
    assert client.get("/registrar/faults/").url == "/admin/login/?next=/registrar/faults/"
    assert log_in(client, PASSWORD, "rita", follow=True).redirect_chain[-1][0] == "/registrar/"
    assert admin_client.get("/registrar/").status_code == 403
    client.post("/accounts/logout/")
    assert client.get("/registrar/").status_code == 302


def test_someone_who_is_neither_staff_nor_a_registrars_stays_out(signed_in, rita):
    Membership.objects.all().delete()
    assert signed_in.get("/registrar/").status_code == 403
    assert "correct username and password" in log_in(Client(), PASSWORD, "rita").text


def test_guesses_are_locked_out(signed_in):
    guesser = Client()
    for _ in range(lockout.TRIES):
        log_in(guesser, "wrong", "rita")
    assert "Too many failed attempts" in log_in(guesser, PASSWORD, "rita").text


@pytest.mark.django_db(transaction=True)  # allauth reports a new factor once that is committed
def test_a_required_second_factor_guards_the_site(signed_in):
    SignInPolicy.objects.create(second_factor="password")
    assert signed_in.get("/registrar/faults.csv").url == signed_in.post("/registrar/tokens/").url == SET_UP
    assert 'action="/accounts/logout/"' in signed_in.get(SET_UP).text
    secret = set_up_second_factor(signed_in)
    assert signed_in.get("/registrar/").status_code == 200

    later = Client()
    assert log_in(later, PASSWORD, "rita").url == GIVE_CODE
    assert later.get("/registrar/").status_code == 302
    assert later.post(GIVE_CODE, {"code": code(secret, 30)}, follow=True).redirect_chain[-1][0] == "/registrar/"


def make_token(client):
    secret = html.fromstring(client.post("/registrar/tokens/", {"name": "ours"}).text).get_element_by_id("secret").text
    return Client(headers={"Authorization": f"Bearer {secret}"})


def test_it_makes_and_revokes_its_own_token(signed_in):
    assert "required" in signed_in.post("/registrar/tokens/", {}).text
    program = make_token(signed_in)
    assert [each["domain"] for each in program.get("/api/v1/registrar/domains").json()["items"]] == ["a.test"]
    assert program.get("/api/v1/registrar/cases").status_code == 200
    assert "/api/v1/registrar/" in program.get("/api/v1/domains").json()["detail"]
    signed_in.post(f"/registrar/tokens/{Token.objects.get().pk}/revoke/")
    assert program.get("/api/v1/registrar/domains").status_code == 401


def test_cases_need_their_scope(registrar_client):
    assert registrar_client("Acme", scopes=["read"]).get("/api/v1/registrar/cases").status_code == 403


def test_it_changes_its_password(signed_in):
    new = {"old_password": PASSWORD, "new_password1": "another long one", "new_password2": "another long one"}
    assert "is changed" in signed_in.post("/registrar/password/", new, follow=True).text
    assert ("password changed", "rita") in trail()
    assert log_in(Client(), "another long one", "rita").status_code == 302


def test_an_admin_moves_a_user_and_cannot_add_rights(signed_in, rita, admin_client):
    program = make_token(signed_in)
    url = f"/admin/auth/user/{rita.pk}/change/"
    assert '<option value="Acme" selected>' in admin_client.get(url).text
    form = {"username": "rita", "is_active": "on", "date_joined_0": "2026-01-01", "date_joined_1": "00:00"}
    for more in ({"is_staff": "on"}, {"groups": Group.objects.get(name="researcher").pk}):
        assert "cannot have staff status" in admin_client.post(url, form | {"registrar": "Acme"} | more).text
    assert "valid choice" in admin_client.post(url, form | {"registrar": "acme"}).text
    admin_client.post(url, form | {"registrar": "Acme"})
    assert program.get("/api/v1/registrar/domains").status_code == 200

    admin_client.post(url, form | {"registrar": "Beta"})
    assert trail()[-1] == ("user's rights changed", 'rita: gained the registrar "Beta"; lost the registrar "Acme"')
    assert program.get("/api/v1/registrar/domains").status_code == 401
    assert [signed_in.get(f"/registrar/domains/{name}.test/").status_code for name in "ab"] == [404, 200]
    assert "rita" in admin_client.get("/admin/auth/user/?q=beta").text
    admin_client.post(f"/admin/auth/user/{rita.pk}/delete/", {"post": "yes"})
    assert not User.objects.filter(username="rita").exists()
