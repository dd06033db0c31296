import socket
from urllib.parse import urlsplit

import pytest

from tests.support.site import Site

LARGE = 600_000_000


def status_after(site, headers, body=b""):
    """Sends only the start of a request, and gives the status line that comes without waiting for the rest."""
    address = urlsplit(site.url)
    with socket.create_connection((address.hostname, address.port), timeout=60) as connection:
        head = "\r\n".join(["POST /api/v1/imports HTTP/1.1", "Host: localhost", *headers, "", ""])
        connection.sendall(head.encode() + body)
        return connection.makefile().readline().strip()


def test_a_large_request_is_read_only_from_a_known_caller(installation):
    site = Site(installation)
    token = installation.run("token", "create", "admin", "--scopes", "import").stdout.strip()
    session = site.log_in().cookies["sessionid"]
    announced = [f"Content-Length: {LARGE}", "Expect: 100-continue"]

    for caller in ([], ["Authorization: Bearer zw_wrong"], [f"Cookie: sessionid={'a' * 32}"]):
        assert status_after(site, [*announced, *caller]) == "HTTP/1.1 401 Unauthorized"
    assert status_after(site, announced[:1]) == "HTTP/1.1 401 Unauthorized"
    chunk_size = f"{LARGE:x}\r\n".encode()
    start = chunk_size + bytes(2**19 - len(chunk_size))
    assert status_after(site, ["Transfer-Encoding: chunked"], start) == "HTTP/1.1 401 Unauthorized"
    for caller in (f"Authorization: Bearer {token}", f"Cookie: sessionid={session}"):
        assert status_after(site, [*announced, caller]) == "HTTP/1.1 100 Continue"


def test_a_paste_of_some_megabytes_is_read(api_client_of, add_domains):
    add_domains("shop.test")
    entries = [f"https://shop.test/{'a' * 300}"] * 10_000
    reply = api_client_of("admin").post("/api/v1/reports", {"entries": entries}, content_type="application/json")
    assert reply.status_code == 200


@pytest.mark.parametrize("through", ["admin", "api"])
def test_a_paste_past_the_limit_is_told_so(admin_client, api_client_of, settings, through):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    text = "shop.test\n" * 200_000
    if through == "admin":
        reply = admin_client.post("/admin/abuse/report/add/", {"text": text})
    else:
        reply = api_client_of("admin").post("/api/v1/reports", {"entries": [text]}, content_type="application/json")
    assert (reply.status_code, "larger than 1 MiB" in reply.text) == (413, True)
