"""The audit entries for users, groups and contacts."""

import pytest
from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command

from core.audit import shell_user
from core.models import AuditEntry
from scans.models import Domain

pytestmark = pytest.mark.django_db
PASSWORD = "a long enough password"
TWICE = {"password1": PASSWORD, "password2": PASSWORD, "usable_password": "true"}


def trail(actor="admin"):
    assert not AuditEntry.objects.exclude(actor=actor)
    return [f"{entry.action}: {entry.detail}" for entry in AuditEntry.objects.order_by("pk")]


def test_a_users_life_in_the_admin(admin_client):
    admin_client.post("/admin/auth/user/add/", {"username": "ada", **TWICE})
    url = f"/admin/auth/user/{User.objects.get(username='ada').pk}"
    form = {"username": "ada", "is_active": "on", "date_joined_0": "2026-01-01", "date_joined_1": "12:00"}
    admin_client.post(f"{url}/change/", form | {"is_superuser": "on", "groups": Group.objects.get(name="auditor").pk})
    admin_client.post(f"{url}/password/", TWICE | {"password2": "mistyped"})
    admin_client.post(f"{url}/password/", TWICE)
    admin_client.post(f"{url}/change/", form | {"username": "eve"})
    admin_client.post(f"{url}/delete/", {"post": "yes"})
    assert trail() == [
        "user added: ada: gained active status",
        'user\'s rights changed: ada: gained the group "auditor"',
        "superuser granted: ada",
        "password changed: ada",
        "user renamed: ada to eve",
        'user\'s rights changed: eve: lost the group "auditor"',
        "superuser withdrawn: eve",
        "user removed: eve",
    ]


def test_removing_several_users_at_once(admin_client):
    chosen = [User.objects.create(username=name).pk for name in ("ada", "eve")]
    admin_client.post("/admin/auth/user/", {"action": "delete_selected", "_selected_action": chosen, "post": "yes"})
    assert trail() == ["user removed: ada", "user removed: eve"]


def test_changing_ones_own_password(admin_client):
    form = {"old_password": "password", "new_password1": PASSWORD, "new_password2": PASSWORD}
    admin_client.post("/admin/password_change/", form)
    assert trail() == ["password changed: admin"]


def test_a_groups_life_in_the_admin(admin_client):
    right = Permission.objects.get(codename="view_contact")
    admin_client.post("/admin/auth/group/add/", {"name": "night", "permissions": right.pk})
    url = f"/admin/auth/group/{Group.objects.get(name='night').pk}"
    admin_client.post(f"{url}/change/", {"name": "day"})
    admin_client.post(f"{url}/delete/", {"post": "yes"})
    assert trail() == [
        "group added: night: gained scans.view_contact",
        "group renamed: night to day",
        "group's rights changed: day: lost scans.view_contact",
        "group removed: day",
    ]


def test_the_commands(monkeypatch):
    call_command("createsuperuser", "--noinput", "--username", "ada", "--email", "ada@registry.test")
    monkeypatch.setattr("getpass.getpass", lambda prompt: PASSWORD)
    call_command("changepassword", "ada")
    assert trail(shell_user()) == [
        "user added: ada: gained active status, staff status",
        "superuser granted: ada",
        "password changed: ada",
    ]


def test_editing_a_contact_does_not_quote_it(admin_client):
    domain = Domain.objects.create(name="shop.test", contact="old@holder.test")
    for _ in range(2):
        admin_client.post(f"/admin/scans/domain/{domain.pk}/edit/", {"contact": "new@holder.test"})
    assert trail() == ["contact edited: shop.test: contact"]


@pytest.mark.parametrize("page", ["mfa/authenticator", "socialaccount/socialapp", "socialaccount/socialaccount"])
def test_the_librarys_unaudited_pages_are_left_out(admin_client, page):
    assert admin_client.get(f"/admin/{page}/").status_code == 404
