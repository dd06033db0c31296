"""What a user does to sign in."""

import base64
import time

from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from lxml import html

SET_UP = "/accounts/2fa/totp/activate/"
GIVE_CODE = "/accounts/2fa/authenticate/"


def log_in(client, password="password", name="admin", **options):
    return client.post("/admin/login/", {"username": name, "password": password}, **options)


def is_inside(client):
    return client.get("/admin/").status_code == 200


def code(secret, seconds_ahead=0):
    """Gives what an authenticator app shows."""
    return TOTP(base64.b32decode(secret), 6, SHA1(), 30).generate(time.time() + seconds_ahead).decode()


def offered_secret(client):
    return html.fromstring(client.get(SET_UP).text).get_element_by_id("authenticator_secret").value


def set_up_second_factor(client):
    secret = offered_secret(client)
    assert client.post(SET_UP, {"code": code(secret)}).status_code == 302
    return secret
