import io
import re
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from core.models import AuditEntry, Token


def status_with(secret):
    return Client(headers={"Authorization": f"Bearer {secret}"}).get("/api/v1/domains").status_code


def command(*arguments):
    out = io.StringIO()
    call_command("token", *arguments, stdout=out, stderr=io.StringIO())
    return out.getvalue().strip()


def test_a_token_from_the_admin_is_shown_once_and_can_be_revoked(client, staff):
    client.force_login(user := staff("researcher"))
    response = client.post("/admin/core/token/add/", {"name": "notebook", "user": user.pk, "scopes": ["read"]})
    secret = re.search(r"zw_[\w-]{43}", response.text)[0]
    assert "no-store" in response["Cache-Control"]
    assert status_with(secret) == 200
    stored = str([*Token.objects.values(), *AuditEntry.objects.values()])
    assert secret[9:] not in stored + client.get("/admin/core/token/").text
    client.post(f"/admin/core/token/{Token.objects.get().pk}/revoke/")
    assert status_with(secret) == 401


def test_a_user_handles_only_their_own_tokens(client_of, api_client_of):
    client, other = client_of("researcher"), api_client_of("admin").token
    client.post("/admin/core/token/add/", {"name": "x", "user": other.user.pk, "scopes": ["read"]})
    assert Token.objects.count() == 1
    assert other.prefix not in client.get("/admin/core/token/").text
    assert client.post(f"/admin/core/token/{other.pk}/revoke/").status_code == 404


def test_a_token_follows_its_user_and_expires(staff, time_machine):
    user = staff("researcher")
    secret = command("create", user.username, "--days", "2")
    assert status_with(secret) == 200
    user.groups.clear()
    assert status_with(secret) == 403
    time_machine.move_to(timezone.now() + timedelta(days=2))
    assert status_with(secret) == 401
    assert "expired" in command("list")


def test_a_closed_account_ends_its_tokens(staff):
    user = staff("admin")
    secret = command("create", user.username)
    user.is_active = False
    user.save()
    assert status_with(secret) == 401


def test_the_command_revokes_and_explains_mistakes(staff):
    name = staff("admin").username
    secret = command("create", name, "--scopes", "read,scan")
    command("revoke", command("list").split()[0])
    assert status_with(secret) == 401
    for arguments, message in [
        (["create", "nobody"], "no user"),
        (["create", name, "--scopes", "all"], "no scope 'all'"),
        (["create", name, "--days", "0"], "from 1 to"),
        (["revoke", "99999"], "no token"),
    ]:
        with pytest.raises(CommandError, match=message):
            command(*arguments)
