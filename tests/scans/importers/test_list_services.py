"""Servers that limit downloads or need a login, as PhishTank and CZDS document them."""

import gzip
import json
import logging
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from abuse.models import Feed
from abuse.suspicious.feeds import fetch_due_feeds
from scans import list_services
from scans.importers import czds
from scans.importers.sources import import_due_sources
from scans.models import Domain, Source

pytestmark = pytest.mark.django_db

START = datetime(2030, 1, 7, 9, tzinfo=UTC)
USER, PASSWORD = "ops@registry.test", "SECRET pässword "


@pytest.fixture(autouse=True)
def clock(content_store):
    with time_machine.travel(START, tick=False) as traveller:
        yield traveller


def run_hourly(clock, hours):
    for _ in range(hours):
        fetch_due_feeds(use_network=True)
        import_due_sources(use_network=True)
        clock.shift(timedelta(hours=1))


def feed(address):
    return Feed.objects.create(name="feed", address=address, every_minutes=60)


@pytest.mark.parametrize("model", [Feed, Source])
@pytest.mark.parametrize(
    ("status", "headers", "hours"),
    [
        (429, {"Retry-After": "10800"}, 3),
        (503, {"Retry-After": "Wed, 09 Jan 2030 09:00:00 GMT"}, 48),
        (509, {"X-Request-Limit-Interval": "7200 Seconds"}, 2),
        (429, {"Retry-After": "soon"}, 1),
        (429, {"Retry-After": "9" * 30}, 7 * 24),
    ],
)
def test_a_server_is_left_alone_for_as_long_as_it_asks(list_server, clock, model, status, headers, hours):
    list_server.replies["/"] = (status, headers, b"")
    model.objects.create(name="list", address=f"{list_server.url}/", every_minutes=5)
    run_hourly(clock, 1)
    until = START + timedelta(hours=hours)
    assert model.objects.get().due_at == until
    clock.move_to(until - timedelta(seconds=1))
    run_hourly(clock, 1)
    assert len(list_server.requests) == 1
    run_hourly(clock, 1)
    assert len(list_server.requests) == 2


def test_the_admin_cannot_cut_the_wait_short_but_a_new_address_does(list_server, clock, admin_client):
    list_server.replies["/"] = (429, {"Retry-After": "36000"}, b"")
    made = feed(f"{list_server.url}/")
    run_hourly(clock, 1)
    page = admin_client.post("/admin/abuse/feed/", {"action": "fetch_now", "_selected_action": made.pk}, follow=True)
    assert "no download before 2030-01-07 19:00" in page.text and "will be fetched within" not in page.text
    form = {"name": "feed", "every_minutes": 5, "enabled": "on"}
    assert admin_client.post(f"/admin/abuse/feed/{made.pk}/change/", form).status_code == 302
    run_hourly(clock, 1)
    assert len(list_server.requests) == 1
    admin_client.post(f"/admin/abuse/feed/{made.pk}/change/", form | {"address": f"{list_server.url}/key"})
    run_hourly(clock, 1)
    assert len(list_server.requests) == 2


@pytest.mark.parametrize(
    ("path", "status", "downloads"),
    [("/data/online-valid.csv", 200, 4), ("/data/online-valid.csv", 500, 4), ("/data/KEY/online-valid.csv", 200, 24)],
)
def test_phishtank_is_asked_four_times_a_day_without_a_key(list_server, clock, monkeypatch, path, status, downloads):
    monkeypatch.setattr(list_services, "PHISHTANK_HOSTS", {"127.0.0.1"})
    list_server.replies[path] = (status, {}, b"phish_id,url\n1,http://a.test/\n")
    feed(list_server.url + path)
    run_hourly(clock, 24)
    assert len(list_server.requests) == downloads
    assert not Feed.objects.get().is_stale


class Czds:
    """Gives a token for a JSON login, and a zone for a token of the last 24 hours."""

    def __init__(self, server):
        self.server = server
        self.tokens = {}
        self.logins = 0
        server.replies["/api/authenticate"] = self.log_in

    def address(self, zone):
        self.server.replies[f"/czds/downloads/{zone}.zone"] = lambda handler: self.send_zone(handler, zone)
        return f"{self.server.url}/czds/downloads/{zone}.zone"

    def source(self, zone, password=PASSWORD):
        login = {"czds_user": USER, "czds_password": password}
        return Source.objects.create(name=zone, zone=zone, address=self.address(zone), every_minutes=60, **login)

    def reply(self, handler, status, body=b""):
        handler.send_response(status)
        handler.end_headers()
        handler.wfile.write(body)

    def log_in(self, handler):
        self.logins += 1
        given = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))
        if (handler.command, handler.headers["Content-Type"]) != ("POST", "application/json"):
            return self.reply(handler, 415)
        if given != {"username": USER, "password": PASSWORD}:
            return self.reply(handler, 401)
        token = f"SECRET.token.{self.logins}"
        self.tokens[f"Bearer {token}"] = timezone.now() + timedelta(days=1)
        return self.reply(handler, 200, json.dumps({"accessToken": token, "message": "Success"}).encode())

    def send_zone(self, handler, zone):
        if self.tokens.get(handler.headers["Authorization"], START) <= timezone.now():
            return self.reply(handler, 401)
        soa = f"{zone}.\t900\tin\tsoa\tns.{zone}. admin.{zone}. 1 1 1 1 1\n"
        return self.reply(handler, 200, gzip.compress(f"{soa}a.{zone}.\t900\tin\tns\tns.host.test.\n{soa}".encode()))


@pytest.fixture
def icann(list_server, monkeypatch):
    monkeypatch.setattr(list_services, "CZDS_LOGINS", {list_server.url: f"{list_server.url}/api/authenticate"})
    monkeypatch.setattr(czds, "_logins", {})
    return Czds(list_server)


def test_czds_zones_are_fetched_daily_with_one_login_a_day(icann, clock, caplog):
    caplog.set_level(logging.DEBUG)
    sources = [icann.source("test"), icann.source("example")]
    run_hourly(clock, 49)
    assert [source.imports.filter(state="done").count() for source in sources] == [3, 3]
    assert set(Domain.objects.values_list("name", flat=True)) == {"a.test", "a.example"}
    assert icann.logins == 3
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM scans_source")
        assert "SECRET" not in str(cursor.fetchall()) + caplog.text


def test_a_withdrawn_token_is_replaced(icann, clock):
    icann.source("test")
    run_hourly(clock, 1)
    icann.tokens.clear()
    later = icann.source("example")
    run_hourly(clock, 1)
    assert (later.imports.get().state, icann.logins) == ("done", 2)


def test_a_wrong_password_is_tried_once_for_all_zones(icann, clock):
    icann.source("test", "wrong")
    icann.source("example", "wrong")
    run_hourly(clock, 1)
    assert {source.error for source in Source.objects.all()} == {"ICANN refused the CZDS user name or password."}
    assert icann.logins == 1


@pytest.mark.parametrize(
    ("path", "reply", "cause"),
    [
        ("/api/authenticate", (307, {"Location": "/elsewhere"}, b""), "status 307"),
        ("/api/authenticate", b"<html>", "gave no token"),
        ("/api/authenticate", (429, {}, b""), "for now"),
        ("/czds/downloads/test.zone", (403, {}, b""), "not approved"),
    ],
)
def test_a_failure_at_czds_is_explained(icann, list_server, clock, path, reply, cause):
    def answer(handler):
        handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        status, headers, body = (200, {}, reply) if isinstance(reply, bytes) else reply
        handler.send_response(status)
        for name, value in headers.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(body)

    icann.source("test")
    list_server.replies[path] = answer
    run_hourly(clock, 1)
    assert cause in Source.objects.get().error
    assert list_server.requests[-1][0] == path


def test_the_form_takes_a_login_only_for_czds_and_never_shows_the_password(icann, admin_client):
    form = {"name": "zone", "address": icann.address("test"), "every_minutes": 60, "enabled": "on"}
    assert "CZDS needs the login" in admin_client.post("/admin/scans/source/add/", form).text
    form |= {"czds_user": USER, "czds_password": PASSWORD}
    refused = admin_client.post("/admin/scans/source/add/", form | {"address": "/srv/zone"}).text
    assert "only for an address at" in refused and "SECRET" not in refused
    assert "every 24 hours" in admin_client.post("/admin/scans/source/add/", form, follow=True).text

    page = f"/admin/scans/source/{Source.objects.get().pk}/change/"
    assert "SECRET" not in admin_client.get(page).text
    form |= {"address": "", "czds_password": ""}
    assert admin_client.post(page, form).status_code == 302
    assert Source.objects.get().czds_password == PASSWORD
    admin_client.post(page, form | {"address": "/srv/zone", "czds_user": ""})
    assert Source.objects.get().czds_password == ""


def test_the_registrys_database_may_have_failover_hosts(admin_client):
    form = {"name": "registry", "address": "postgresql://me:a,b@db1.test:5432,db2.test:5433/names", "every_minutes": 60}
    assert admin_client.post("/admin/scans/source/add/", form | {"query": "SELECT 1"}).status_code == 302
    assert Source.objects.get().place == "postgresql://db1.test/…"
